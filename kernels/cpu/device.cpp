#include "kernels/device.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <optional>

#include "kernels/cpu/beam_sum.h"
#include "kernels/cpu/fft.h"
#include "kernels/cpu/levels.h"
#include "kernels/cpu/pages.h"
#include "kernels/cpu/polyphase.h"
#include "kernels/cpu/track_power.h"
#include "kernels/cpu/waterfall.h"
#include "kernels/median.h"

namespace multibeam::kernels::cpu {
namespace {

double power_of(Complex sample) { return std::norm(std::complex<double>{sample}); }

// Half a turn is exactly -1, so that real samples stay real when they are mirrored.
std::complex<double> exact_phasor(Turns phase) {
  const std::complex<double> turn =
      std::polar(1.0, std::numbers::pi * std::ldexp(static_cast<double>(phase << 1), -64));
  return phase >> 63 != 0 ? -turn : turn;
}

double wild_power(std::span<const Complex> samples) {
  std::vector<double> powers;
  for (std::size_t at = 0; at < samples.size(); at += samples.size() / wild_probes + 1) {
    const double power = power_of(samples[at]);
    if (power > 0 && std::isfinite(power)) powers.push_back(power);
  }
  if (powers.empty()) return std::numeric_limits<double>::max();
  return wild_power_ratio * median_of(powers);
}

std::vector<Interval> constant_runs(std::span<const Complex> samples, std::int64_t shortest_run) {
  std::vector<Interval> runs;
  const std::int64_t size = std::ssize(samples);
  // A long enough run must hold one of these probes and the sample after it.
  const std::int64_t stride = std::max<std::int64_t>(shortest_run - 1, 1);
  for (std::int64_t probe = 0; probe + 1 < size; probe += stride) {
    if (samples[probe] != samples[probe + 1]) continue;
    Interval run{probe, probe + 1};
    while (run.begin > 0 && samples[run.begin - 1] == samples[probe]) --run.begin;
    while (run.end < size && samples[run.end] == samples[probe]) ++run.end;
    if (run.end - run.begin < shortest_run) continue;
    runs.push_back(run);
    probe = run.end - stride;
  }
  return runs;
}

class CpuDevice final : public Device {
 public:
  [[nodiscard]] bool is_cpu() const override { return true; }

  std::shared_ptr<std::byte> allocate(std::size_t bytes, Place /*place*/) override {
    return map_pages(bytes);
  }

  void copy(const void* from, std::size_t bytes, void* to) override {
    if (from != to) std::memcpy(to, from, bytes);
  }

  void wait() override {}

  void fill(std::span<Complex> samples, Complex value) override {
    std::ranges::fill(samples, value);
  }

  void unpack(const Packing& packing, const std::byte* stored, std::span<Complex> out) override {
    kernels::unpack(packing, stored, out);
  }

  void mix(const Complex* samples, std::span<const MixedPart> parts, Complex* out) override {
    for (const MixedPart& part : parts) {
      const std::complex<double> step = exact_phasor(part.step);
      std::complex<double> turn = exact_phasor(part.phase);
      for (std::int64_t at = part.samples.begin; at < part.samples.end; ++at, turn *= step) {
        *out++ = samples[at] * Complex{turn};
      }
    }
  }

  Screening screen(std::span<Complex> samples, std::int64_t shortest_run) override {
    Screening found{.constant = constant_runs(samples, shortest_run)};
    const double most_power = wild_power(samples);
    if (energy_of(samples) <= most_power) return found;
    for (std::size_t at = 0; at < samples.size(); ++at) {
      if (power_of(samples[at]) <= most_power) continue;
      samples[at] = 0;
      found.wild.resize((samples.size() + 31) / 32);
      found.wild[at / 32] |= 1U << at % 32;
    }
    return found;
  }

  std::unique_ptr<Channeliser> make_channeliser(const FilterBank& bank) override {
    return std::make_unique<Polyphase>(bank);
  }

  void transform(std::span<Complex> rows, int length) override {
    if (!fft_ || fft_->shape().length != length) fft_ = Fft{{.length = length, .in_place = true}};
    for (std::size_t at = 0; at < rows.size(); at += length) fft_->run(&rows[at], &rows[at]);
  }

  void form_beams(const BeamSum& sum) override { cpu::form_beams(sum); }

  std::vector<double> energies(Parts parts) override {
    std::vector<double> sums(parts.size());
    std::ranges::transform(parts, sums.begin(), energy_of);
    return sums;
  }

  std::complex<double> total(std::span<const Complex> samples) override {
    return total_of(samples);
  }

  double mean_magnitude(std::span<const Complex> samples) override {
    return mean_magnitude_of(samples);
  }

  void scale(Parts parts, std::span<const double> factors) override {
    for (std::size_t at = 0; at < parts.size(); ++at) {
      copy_scaled(parts[at], factors[at], parts[at].data());
    }
  }

  void add(std::span<Complex> samples, Complex offset) override {
    for (Complex& sample : samples) sample += offset;
  }

  void bend(std::span<const Complex> samples, double turns, Complex* out) override {
    for (double place = -0.5 * static_cast<double>(samples.size());
         const Complex sample : samples) {
      const double phase = turns * place * place * place;
      *out++ =
          sample *
          std::polar(1.0F, static_cast<float>(-2 * std::numbers::pi * (phase - std::floor(phase))));
      ++place;
    }
  }

  void mute(Parts parts, float most_power) override {
    const auto is_loud = [=](Complex sample) { return std::norm(sample) > most_power; };
    for (const std::span<Complex> part : parts) std::ranges::replace_if(part, is_loud, 0);
  }

  void fill_noise(std::span<Complex> samples, std::uint64_t seed) override {
    kernels::fill_noise(seed, 0, 1, samples);
  }

  std::vector<Complex> gather(const Complex* samples, std::span<const Interval> parts) override {
    std::vector<Complex> values;
    for (const Interval& part : parts) {
      values.insert(values.end(), samples + part.begin, samples + part.end);
    }
    return values;
  }

  void scatter(Complex* samples, std::span<const Interval> parts,
               std::span<const Complex> values) override {
    const Complex* next = values.data();
    for (const Interval& part : parts) {
      for (std::int64_t at = part.begin; at < part.end; ++at) {
        samples[at] = values.empty() ? 0 : *next++;
      }
    }
  }

  std::unique_ptr<Waterfall> make_waterfall(int length, std::int64_t samples) override {
    return cpu::make_waterfall(length, samples);
  }

  std::vector<double> track_powers(const Complex* samples, std::int64_t length,
                                   std::span<const Chirp> tracks) override {
    std::vector<double> powers;
    for (const Chirp& track : tracks) {
      powers.push_back(track_power({samples + track.first, samples + track.first + length},
                                   {track.turns_per_sample, track.turns_per_sample_squared}));
    }
    return powers;
  }

 private:
  std::optional<Fft> fft_;
};

}  // namespace

std::unique_ptr<Device> make_device() { return std::make_unique<CpuDevice>(); }

}  // namespace multibeam::kernels::cpu
