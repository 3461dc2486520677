// A frame of many tones is one inverse FFT. Each tone is spread over a few bins as a Gaussian,
// which makes it a tone under a Gaussian envelope; the middle half of the frame is kept, and
// divided by that envelope. This is the non-uniform FFT, and it is right to 10^-5 of a line's
// amplitude.
#include "src/simulate/lines.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <optional>

#include "kernels/cpu/fft.h"
#include "kernels/noise.h"

namespace multibeam::simulate {
namespace {

namespace cpu = kernels::cpu;

constexpr double variance_bins = 1.2;
constexpr int reach_bins = 6;

// A line's frequency is constant within a frame, whose ends must stay within 10^-4 turn of true.
int frame_samples(const Signal& lines, double sample_rate_hz) {
  const double longest = 2 * std::sqrt(2e-4 / std::abs(lines.drift_hz_s)) * sample_rate_hz;
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(longest, 2.0, 16384.0))));
}

class FrameMaker {
 public:
  explicit FrameMaker(int samples)
      : samples_{samples},
        fft_{{.length = 2 * samples, .direction = cpu::FftDirection::inverse}},
        bins_(2 * static_cast<std::size_t>(samples)),
        wave_(bins_.size()) {
    for (int i = 0; i < samples; ++i) {
      const double from_middle = (i - samples / 2.0) / (2.0 * samples);
      gains_.push_back(
          static_cast<float>(std::exp(turn * turn * variance_bins * from_middle * from_middle / 2) /
                             std::sqrt(turn * variance_bins)));
    }
  }

  [[nodiscard]] int samples() const { return samples_; }

  void clear() { std::fill_n(bins_.data(), bins_.size(), io::Sample{}); }

  // `middle` is the tone's value in the middle of the frame.
  void add(double turns_per_sample, io::Sample middle) {
    const double place = turns_per_sample * 2 * samples_;
    const auto below = static_cast<std::int64_t>(std::floor(place));
    for (std::int64_t bin = below - reach_bins + 1; bin <= below + reach_bins; ++bin) {
      const auto distance = static_cast<float>(static_cast<double>(bin) - place);
      bins_[wrapped(bin)] +=
          middle * std::exp(distance * distance * static_cast<float>(-0.5 / variance_bins));
    }
  }

  void transform() { fft_.run(bins_.data(), wave_.data()); }

  [[nodiscard]] io::Sample at(std::int64_t sample) const {
    return wave_[wrapped(sample - samples_ / 2)] * gains_[sample];
  }

 private:
  [[nodiscard]] std::size_t wrapped(std::int64_t index) const {
    return static_cast<std::size_t>(index) & (bins_.size() - 1);
  }

  int samples_;
  cpu::Fft fft_;
  cpu::Buffer<io::Sample> bins_;
  cpu::Buffer<io::Sample> wave_;
  std::vector<float> gains_;
};

}  // namespace

Line line_of(const Signal& lines, std::uint64_t signal_seed, std::int64_t index) {
  const double place = static_cast<double>(index) + kernels::random_share(signal_seed, 2 * index);
  return {lines.offset_hz + lines.span_hz * place / static_cast<double>(lines.count),
          lines.drift_hz_s * (2 * kernels::random_share(signal_seed, 2 * index + 1) - 1)};
}

void draw_lines(const Signal& lines, const Canvas& canvas, float amplitude, std::int64_t begin,
                std::int64_t end) {
  const double rate_hz = canvas.sample_rate_hz;
  const double lowest_hz = canvas.real_valued ? 0 : -rate_hz / 2;
  const int length = frame_samples(lines, rate_hz);
  thread_local std::optional<FrameMaker> kept;  // planning costs more than a canvas does
  FrameMaker& frame = kept && kept->samples() == length ? *kept : kept.emplace(length);
  const auto index_near = [&](double frequency_hz) {
    const auto count = static_cast<double>(lines.count);
    const double share = (frequency_hz + canvas.center_offset_hz - lines.offset_hz) / lines.span_hz;
    return static_cast<std::int64_t>(std::clamp(share * count, 0.0, count - 1));
  };
  // Frames lie on a grid that is fixed at the segment's start, so that no read changes a sample.
  for (std::int64_t start = begin / length * length; start < end; start += length) {
    const double time_s =
        canvas.segment_time_s + (static_cast<double>(start) + length / 2.0) / rate_hz;
    const double strayed_hz = std::abs(lines.drift_hz_s) * time_s;
    const std::int64_t last = index_near(rate_hz / 2 + strayed_hz);
    frame.clear();
    for (std::int64_t index = index_near(lowest_hz - strayed_hz); index <= last; ++index) {
      const Line line = line_of(lines, canvas.signal_seed, index);
      const double offset_hz = line.offset_hz - canvas.center_offset_hz;
      const double frequency_hz = offset_hz + line.drift_hz_s * time_s;
      if (frequency_hz < lowest_hz || frequency_hz >= rate_hz / 2) continue;
      const double turns = kernels::random_share(canvas.stream_seed, index) +
                           time_s * (offset_hz + line.drift_hz_s * time_s / 2);
      frame.add(frequency_hz / rate_hz,
                std::polar(amplitude, static_cast<float>(turn * (turns - std::floor(turns)))));
    }
    frame.transform();
    const std::int64_t stop = std::min(start + length, end);
    for (std::int64_t sample = std::max(start, begin); sample < stop; ++sample) {
      canvas.samples[sample - canvas.first] += as_stored(canvas, frame.at(sample - start));
    }
  }
}

}  // namespace multibeam::simulate
