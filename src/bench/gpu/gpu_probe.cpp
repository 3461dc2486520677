#include <algorithm>
#include <numeric>

#include "kernels/cuda/yardsticks.h"
#include "kernels/noise.h"
#include "src/bench/probe.h"
#include "src/device/survey.h"
#include "src/engine/gpu/transform.h"

namespace multibeam::bench {
namespace {

namespace gpu = kernels::gpu;
using engine::Complex;

// Enough to fill the card, and more than its cache holds.
constexpr std::size_t batch_samples = std::size_t{1} << 26;
constexpr std::size_t strided_bytes = std::size_t{1} << 29;
constexpr int longest_reduced_spectrum = 1 << 19;

class GpuProbe final : public Probe {
 public:
  explicit GpuProbe(device::Gpu device) : device_{std::move(device)} {}

  [[nodiscard]] std::string device_name() const override { return device_.name; }
  [[nodiscard]] std::optional<int> bus_width_bits() const override {
    return device_.bus_width_bits;
  }

  // Both ways include the chirp, as they do in a search, here with a drift of zero.
  Spectra spectra(std::span<const Complex> samples, int length, bool fused, int runs) override {
    const int passes = passes_per_batch(samples.size());
    const int spectra = static_cast<int>(samples.size()) / length;
    engine::Transform transform{{length, spectra, fused}, gpu::DeviceLimits::query()};
    transform.plan(passes);
    device::Arena counter;
    static_cast<void>(transform.lay_out(counter, passes));
    memory_.grow_to(counter.used_bytes());
    device::Arena arena{memory_.data()};
    const engine::Transform::Buffers buffers = transform.lay_out(arena, passes);

    const std::vector<gpu::BatchPass> still(passes);
    const gpu::DeviceBuffer<gpu::BatchPass> on_device{std::span{still}};
    const gpu::DeviceBuffer<Complex> block{samples};
    const gpu::Batch batch{on_device.data(), passes, 1, length, spectra, 0};
    engine::StageTimer untimed{false};
    Spectra found{.pass = time_each(passes, runs, [&] {
                    transform.run(batch, reinterpret_cast<const float2*>(block.data()), buffers,
                                  untimed, stream_);
                  })};
    for (const gpu::SumMax& totals : fetch(buffers.sum_max + (passes - 1) * spectra, spectra)) {
      found.sums.push_back(totals.sum);
      found.maxima.push_back(totals.peak);
    }
    return found;
  }

  Timing transforms(const engine::Plan& plan, const engine::LengthPlan& length, int runs) override {
    const int passes = passes_per_batch(plan.shape.samples);
    const gpu::FftPlan fft{length.fft_length, std::int64_t{passes} * length.spectra};
    const gpu::DeviceBuffer<std::byte> work{fft.work_bytes()};
    std::vector<Complex> noise(plan.shape.samples);
    kernels::fill_noise(1, 0, 1, noise);
    const gpu::DeviceBuffer<Complex> block{std::span<const Complex>{noise}};
    memory_.grow_to(passes * noise.size() * sizeof(Complex));
    auto* values = reinterpret_cast<float2*>(memory_.data());
    return measure(runs, [&] {
      for (int pass = 0; pass < passes; ++pass) {
        gpu::copy(block.data(), noise.size(), values + pass * noise.size(), stream_);
      }
      return seconds_of([&] { fft.run(values, CUFFT_FORWARD, work.data(), stream_); }) / passes;
    });
  }

  std::vector<Reduction> reductions(std::span<const float> values, int runs) override {
    const gpu::DeviceBuffer<float> on_device{values};
    std::vector<Reduction> found{our_reduction(on_device, runs)};
    const gpu::DeviceBuffer<float2> result{1};
    memory_.grow_to(gpu::library_reduction_bytes(values.size()));
    for (const auto& library :
         {std::pair{"Thrust", &gpu::thrust_sum_max}, std::pair{"CUB", &gpu::cub_sum_max}}) {
      const Timing timing = time_each(1, runs, [&] {
        library.second(on_device.data(), values.size(), result.data(), memory_.data(), stream_);
      });
      const float2 totals = fetch(result.data(), 1).front();
      found.push_back({library.first, timing, totals.x, totals.y});
    }
    return found;
  }

  Transfer copy(std::size_t bytes, int runs) override {
    memory_.grow_to(2 * bytes);
    return {time_each(1, runs,
                      [&] { gpu::copy(memory_.data(), bytes, memory_.data() + bytes, stream_); }),
            2.0 * static_cast<double>(bytes)};
  }

  Transfer strided_read(std::size_t stride_bytes, int runs) override {
    memory_.grow_to(strided_bytes);
    gpu::clear(memory_.data(), strided_bytes, stream_);
    auto* values = reinterpret_cast<float*>(memory_.data());
    const std::size_t rows = strided_bytes / stride_bytes;
    return {time_each(1, runs,
                      [&] {
                        gpu::read_columns(values, rows, stride_bytes / sizeof(float), values,
                                          stream_);
                      }),
            static_cast<double>(rows * stride_bytes)};
  }

  std::optional<Timing> upload(std::size_t bytes, int runs) override {
    const gpu::PinnedBuffer<std::byte> host{bytes};
    memory_.grow_to(bytes);
    return time_each(1, runs, [&] { gpu::copy(host.data(), bytes, memory_.data(), stream_); });
  }

  std::unique_ptr<kernels::Device> make_device() override {
    return gpu::make_device(device_.index);
  }

  std::unique_ptr<engine::Engine> make_engine() override {
    return engine::make_gpu_engine({.device = device_.index});
  }

 private:
  static int passes_per_batch(std::size_t samples) {
    return static_cast<int>(std::clamp<std::size_t>(batch_samples / samples, 1, 4096));
  }

  template <class Work>
  double seconds_of(const Work& work) const {
    start_.record(stream_);
    work();
    end_.record(stream_);
    stream_.finish();
    return end_.seconds_since(start_);
  }

  // The time of one of the `count` equal things that `work` does.
  template <class Work>
  Timing time_each(int count, int runs, const Work& work) const {
    return measure(runs, [&] { return seconds_of(work) / count; });
  }

  template <class T>
  std::vector<T> fetch(const T* on_device, std::size_t count) const {
    std::vector<T> values(count);
    gpu::copy(on_device, count, values.data(), stream_);
    stream_.finish();
    return values;
  }

  // The array is cut into spectra, whose totals are merged in their turn.
  Reduction our_reduction(const gpu::DeviceBuffer<float>& values, int runs) {
    const auto length =
        static_cast<int>(std::gcd<std::size_t>(values.size(), longest_reduced_spectrum));
    const gpu::Batch batch{nullptr, 1, 1, length, static_cast<int>(values.size() / length), 0};
    const gpu::DeviceBuffer<gpu::SumMax> parts{batch.all_spectra() * gpu::chain_parts(length)};
    const gpu::DeviceBuffer<gpu::SumMax> spectra{batch.all_spectra()};
    const gpu::DeviceBuffer<gpu::SumMax> whole{1};
    const Timing timing = time_each(1, runs, [&] {
      const gpu::SumMaxParts out{parts.data(), gpu::chain_parts(length)};
      gpu::sum_max(batch, values.data(), out, stream_);
      gpu::merge_parts(out, batch.spectra, spectra.data(), stream_);
      gpu::merge_parts({spectra.data(), batch.spectra}, 1, whole.data(), stream_);
    });
    const gpu::SumMax totals = fetch(whole.data(), 1).front();
    return {"ours", timing, totals.sum, totals.peak};
  }

  device::Gpu device_;
  gpu::Stream stream_;
  gpu::Event start_;
  gpu::Event end_;
  gpu::DeviceBuffer<std::byte> memory_;
};

}  // namespace

std::unique_ptr<Probe> make_gpu_probe(int device) {
  return std::make_unique<GpuProbe>(device::select_gpu(device));
}

}  // namespace multibeam::bench
