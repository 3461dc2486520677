#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <future>
#include <numeric>

#include "io/text.h"
#include "kernels/cpu/power_array.h"
#include "kernels/cpu/spectra.h"
#include "src/bench/probe.h"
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
  return measure(runs, [&] {
    const double seconds = seconds_for([&] {
      for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
        work();
        asm volatile("" ::: "memory");  // or the compiler would do the work only once
      }
    });
    return seconds / static_cast<double>(repeats);
  });
}

// Only the transforms and the engine use several threads.
class CpuProbe final : public Probe {
 public:
  explicit CpuProbe(int threads) : threads_{threads} {}

  [[nodiscard]] std::string device_name() const override {
    return fmt::format("{}, {} thread{}, {}, {}", processor_name(), threads_,
                       threads_ == 1 ? "" : "s", vector_target(), fftw_version());
  }

  [[nodiscard]] std::optional<int> bus_width_bits() const override { return std::nullopt; }

  // Both ways use the same FFTW plan, and first copy the samples, as the chirp would.
  Spectra spectra(std::span<const Complex> samples, int length, bool fused, int runs) override {
    const auto count = static_cast<int>(samples.size() / length);
    FftShape shape = engine::cpu::step_shape({.fft_length = length, .spectra = count});
    shape.effort = FftEffort::measure;
    const Fft fft{shape};
    const std::size_t fft_samples = static_cast<std::size_t>(shape.batch) * length;
    const std::size_t step = fused ? fft_samples : samples.size();
    Buffer<Complex> in{step};
    Buffer<Complex> other{step};
    Buffer<Complex>& out = shape.in_place ? in : other;
    Buffer<float> power{step};
    std::vector<SumMax> totals(count);
    const auto pass = [&] {
      for (std::size_t start = 0; start < samples.size(); start += step) {
        std::ranges::copy(samples.subspan(start, step), in.begin());
        for (std::size_t done = 0; done < step; done += fft_samples) fft.run(&in[done], &out[done]);
        if (fused) {
          power_sum_max(out.data(), length, 0, power.data(), length,
                        std::span{totals}.subspan(start / length, shape.batch));
          continue;
        }
        power_spectrum(out, power.data());
        for (int row = 0; row < count; ++row) {
          totals[row] = sum_max(std::span{power}.subspan(row * length, length));
        }
      }
    };
    Spectra result{measure_repeated(runs, samples.size_bytes(), pass)};
    for (const SumMax total : totals) {
      result.sums.push_back(total.sum);
      result.maxima.push_back(total.max);
    }
    return result;
  }

  // FFTW at its best: with a measured plan, on one step's zeros that never leave the cache.
  Timing transforms(const engine::Plan& plan, const engine::LengthPlan& length, int runs) override {
    FftShape shape = engine::cpu::step_shape(length);
    if (shape.length <= 1 << 17) shape.effort = FftEffort::measure;
    const Fft fft{shape};
    const std::int64_t passes = std::max<std::int64_t>((1 << 24) / plan.shape.samples, 1);
    const auto work = [&] {
      Buffer<Complex> in(shape.batch * shape.length);
      Buffer<Complex> out(in.size());
      return seconds_for([&] {
        for (std::int64_t step = 0; step < passes * length.spectra / shape.batch; ++step) {
          fft.run(in.data(), shape.in_place ? in.data() : out.data());
        }
      });
    };
    return measure(runs, [&] {
      std::vector<std::future<double>> threads(threads_);
      for (auto& thread : threads) thread = std::async(std::launch::async, work);
      double passes_s = 0;
      for (auto& thread : threads) passes_s += static_cast<double>(passes) / thread.get();
      return 1 / passes_s;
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
