#include <algorithm>
#include <array>

#include "kernels/cuda/channelise.h"
#include "kernels/cuda/fft_plan.h"
#include "kernels/cuda/runtime.h"
#include "src/search/channeliser.h"

namespace multibeam::search {
namespace {

namespace gpu = kernels::gpu;
using kernels::Complex;

class GpuChanneliser final : public Channeliser {
 public:
  GpuChanneliser(const kernels::FilterBank& bank, int device)
      : device_{device}, branches_{bank.branches()}, taps_{std::span{bank.taps()}} {}

  void run(std::span<const Complex> input, std::int64_t output_samples,
           std::span<const int> subbands, std::span<Complex* const> outputs) override {
    if (subbands.empty() || output_samples == 0) return;
    gpu::check(cudaSetDevice(device_), "starting");
    const gpu::BankShape shape{branches_, static_cast<int>(output_samples)};
    make_room(input.size(), shape, subbands.size());
    gpu::copy(subbands.data(), subbands.size(), subbands_.data(), stream_);
    gpu::copy(input.data(), input.size(), input_.data(), stream_);
    gpu::filter_branches(shape, input_.data(), taps_.data(), sums_.data(), stream_);
    fft_->run(sums_.data(), CUFFT_FORWARD, fft_work_.data(), stream_);
    gpu::gather_subbands(shape, sums_.data(), subbands_.data(), static_cast<int>(subbands.size()),
                         gathered_.data(), stream_);
    download(output_samples, outputs);
  }

 private:
  // Allocates only for a chunk larger than any before it. A smaller one leaves rows of the FFT
  // unused, which is cheaper than planning again.
  void make_room(std::size_t inputs, const gpu::BankShape& shape, std::size_t subbands) {
    const std::size_t sums = static_cast<std::size_t>(shape.outputs) * shape.branches;
    if (sums > sums_.size()) {
      fft_ = std::make_unique<gpu::FftPlan>(shape.branches, shape.outputs);
      fft_work_.grow_to(fft_->work_bytes());
      sums_.grow_to(sums);
    }
    input_.grow_to(inputs);
    subbands_.grow_to(subbands);
    gathered_.grow_to(subbands * shape.outputs);
    landed_.grow_to(subbands * shape.outputs);
  }

  // In pieces, so that the host deals one out while the next crosses the bus.
  void download(std::size_t samples, std::span<Complex* const> outputs) {
    const auto first_of = [&](std::size_t piece) { return outputs.size() * piece / pieces; };
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      const std::size_t start = first_of(piece) * samples;
      gpu::copy(gathered_.data() + start, first_of(piece + 1) * samples - start,
                landed_.data() + start, stream_);
      arrived_[piece].record(stream_);
    }
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      arrived_[piece].finish();
      for (std::size_t listed = first_of(piece); listed < first_of(piece + 1); ++listed) {
        std::copy_n(landed_.data() + listed * samples, samples, outputs[listed]);
      }
    }
  }

  static constexpr std::size_t pieces = 4;

  int device_;
  int branches_;
  gpu::Stream stream_;
  std::array<gpu::Event, pieces> arrived_{};
  gpu::DeviceBuffer<float> taps_;
  gpu::DeviceBuffer<int> subbands_;
  gpu::DeviceBuffer<float2> input_;
  gpu::DeviceBuffer<float2> sums_;
  gpu::DeviceBuffer<float2> gathered_;
  gpu::DeviceBuffer<std::byte> fft_work_;
  gpu::PinnedBuffer<Complex> landed_;
  std::unique_ptr<gpu::FftPlan> fft_;
};

}  // namespace

std::unique_ptr<Channeliser> make_gpu_channeliser(const kernels::FilterBank& bank, int device) {
  gpu::check(cudaSetDevice(device), "starting");
  return std::make_unique<GpuChanneliser>(bank, device);
}

}  // namespace multibeam::search
