#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <numeric>

#include "io/text.h"
#include "kernels/cpu/power_array.h"
#include "kernels/cpu/spectra.h"
#include "src/bench/fftw.h"
#include "src/bench/probe.h"
#include "src/device/side_by_side.h"
#include "src/engine/cpu/prepared_plan.h"

namespace multibeam::bench {
namespace {

using namespace kernels::cpu;
using engine::Complex;

std::string processor_name() {
  std::ifstream facts{"/proc/cpuinfo"};
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("model name"))
      return std::string{io::trim(line.substr(line.find(':') + 1))};
  }
  return "CPU";
}

// Repeats `work` until it is long enough to time, and gives the time of one.
template <class Work>
Timing measure_repeated(int runs, std::size_t bytes, const Work& work) {
  const std::size_t repeats = std::max<std::size_t>((std::size_t{1} << 25) / bytes, 1);
  const Timing all = time_work(runs, [&] {
    for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
      work();
      asm volatile("" ::: "memory");  // or the compiler would do the work only once
    }
  });
  return all.times(1 / static_cast<double>(repeats));
}

Timing time_fused(ChirpedSamples block, int length, std::span<SumMax> totals, int runs) {
  const std::size_t batch = engine::cpu::step_spectra(length, static_cast<int>(totals.size()));
  const PowerSpectra spectra{length};
  Buffer<Complex> work{spectra.work_values(batch)};
  Buffer<float> power{batch * length};
  return measure_repeated(runs, totals.size() * length * sizeof(Complex), [&] {
    for (std::size_t row = 0; row < totals.size(); row += batch) {
      block.first = row * length;
      spectra.run(block, 0, power.data(), length, totals.subspan(row, batch), work.data());
    }
  });
}

// Around FFTW, each stage through the whole block.
Timing time_chain(const ChirpedSamples& block, int length, std::span<SumMax> totals, int runs) {
  const int batch = engine::cpu::step_spectra(length, static_cast<int>(totals.size()));
  const FftwPlan fft{length, batch};
  Buffer<Complex> samples{totals.size() * length};
  Buffer<Complex> spare{samples.size()};
  Buffer<float> power{samples.size()};
  return measure_repeated(runs, samples.size() * sizeof(Complex), [&] {
    dechirp(block.real, block.imag, block.factor, 0, samples);
    const Complex* spectra = nullptr;
    for (std::size_t row = 0; row < totals.size(); row += batch) {
      spectra = fft.run(&samples[row * length], &spare[row * length]) - row * length;
    }
    power_spectrum({spectra, samples.size()}, power.data());
    for (std::size_t row = 0; row < totals.size(); ++row) {
      totals[row] = sum_max(std::span{power}.subspan(row * length, length));
    }
  });
}

// Only the transforms and the engine use several threads.
class CpuProbe final : public Probe {
 public:
  explicit CpuProbe(int threads) : threads_{threads} {}

  [[nodiscard]] std::string device_name() const override {
    const std::string fftw = FftwPlan::version();
    return fmt::format("{}, {} thread{}, {}, {}", processor_name(), threads_,
                       threads_ == 1 ? "" : "s", vector_target(), fftw.empty() ? "no FFTW" : fftw);
  }

  [[nodiscard]] std::optional<int> bus_width_bits() const override { return std::nullopt; }

  // Both ways include the chirp, as they do in a search, here with a drift of zero.
  Spectra spectra(std::span<const Complex> samples, int length, bool fused, int runs) override {
    std::vector<float> real(samples.size());
    std::vector<float> imag(samples.size());
    std::ranges::transform(samples, real.begin(), [](Complex value) { return value.real(); });
    std::ranges::transform(samples, imag.begin(), [](Complex value) { return value.imag(); });
    std::vector<SumMax> totals(samples.size() / length);
    const ChirpedSamples block{real.data(), imag.data(), 0, 0};
    Spectra result{fused ? time_fused(block, length, totals, runs)
                         : time_chain(block, length, totals, runs)};
    for (const SumMax total : totals) {
      result.sums.push_back(total.sum);
      result.maxima.push_back(total.max);
    }
    return result;
  }

  // On one step's zeros, which never leave the cache.
  Timing transforms(const engine::Plan& plan, const engine::LengthPlan& length, int runs) override {
    const int batch = engine::cpu::step_spectra(length.fft_length, length.spectra);
    const FftwPlan fft{length.fft_length, batch};
    const std::int64_t passes = std::max<std::int64_t>((1 << 24) / plan.shape.samples, 1);
    const auto work = [&] {
      Buffer<Complex> samples{static_cast<std::size_t>(batch) * length.fft_length};
      Buffer<Complex> spare{samples.size()};
      return seconds_for([&] {
        for (std::int64_t step = 0; step < passes * length.spectra / batch; ++step) {
          fft.run(samples.data(), spare.data());
        }
      });
    };
    return measure(runs, [&] {
      std::vector<double> passes_s(threads_);
      device::side_by_side(
          threads_, [&](std::size_t at) { passes_s[at] = static_cast<double>(passes) / work(); });
      return 1 / std::reduce(passes_s.begin(), passes_s.end());
    });
  }

  std::vector<Reduction> reductions(std::span<const float> values, int runs) override {
    const auto time = [&](const char* name, const auto& reduce) {
      SumMax total;
      const Timing timing =
          measure_repeated(runs, values.size_bytes(), [&] { total = reduce(values); });
      return Reduction{name, timing, total.sum, total.max};
    };
    const auto standard = [](std::span<const float> all) {
      const auto larger = [](float one, float other) { return std::max(one, other); };
      return SumMax{static_cast<float>(std::reduce(all.begin(), all.end(), 0.0)),
                    std::reduce(all.begin(), all.end(), 0.0F, larger)};
    };
    return {time("multibeam", sum_max), time("std::reduce", standard)};
  }

  Transfer copy(std::size_t bytes, int runs) override {
    const Buffer<char> from{bytes};
    Buffer<char> to{bytes};
    return {measure_repeated(runs, bytes, [&] { std::memcpy(to.data(), from.data(), bytes); }),
            2.0 * static_cast<double>(bytes)};
  }

  // Goes down a column of cache lines several times, as overlapping windows do.
  Transfer strided_read(std::size_t stride_bytes, int runs) override {
    constexpr std::size_t rows = 256;
    const std::size_t pitch = stride_bytes / sizeof(std::uint64_t);
    words_.reserve(rows * std::max(pitch, std::size_t{1} << 17) + rows * 16);
    std::uint64_t total = 0;
    const Timing timing = measure_repeated(runs, rows * buffer_alignment_bytes, [&] {
      std::uint64_t sum = 0;
      for (std::size_t row = 0; row < rows; ++row) sum += words_[row * pitch];
      total = sum;
    });
    words_[0] = total;
    return {timing, rows * buffer_alignment_bytes};
  }

  std::optional<Timing> upload(std::size_t /*bytes*/, int /*runs*/) override { return {}; }

  std::unique_ptr<kernels::Device> make_device() override { return kernels::cpu::make_device(); }

  std::unique_ptr<engine::Engine> make_engine() override {
    return engine::make_cpu_engine({.threads = threads_});
  }

 private:
  int threads_;
  Buffer<std::uint64_t> words_;
};

}  // namespace

std::unique_ptr<Probe> make_cpu_probe(int threads) {
  return std::make_unique<CpuProbe>(std::max(threads, 1));
}

}  // namespace multibeam::bench
