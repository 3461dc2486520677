#include "kernels/cuda/channelise.h"
#include "kernels/cuda/fft_plan.h"
#include "kernels/cuda/launch.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 256;
constexpr int tile = 32;
constexpr int taps_per_branch = FilterBank::taps_per_branch;
constexpr int outputs_per_thread = 8;

struct BankShape {
  int branches;
  int outputs;  // samples of each subband
};

struct Destination {
  float2* samples;
  int subband;
};

// A thread owns one branch of every fourth output sample of a tile. Four outputs later the input
// has moved by three whole taps, so they share nearly all of their reads.
__global__ void filter_kernel(BankShape shape, const float2* __restrict__ input,
                              const float* __restrict__ taps, float2* sums) {
  const std::size_t index = thread_in_grid();
  const int group = index / shape.branches;
  const int branch = index % shape.branches;
  const int first = group / 4 * 4 * outputs_per_thread + group % 4;
  if (first >= shape.outputs) return;
  const int outputs = min(outputs_per_thread, (shape.outputs - first + 3) / 4);
  input += std::size_t{1} * first * (shape.branches / 4 * 3) + branch;
  float weights[taps_per_branch];
#pragma unroll
  for (int tap = 0; tap < taps_per_branch; ++tap)
    weights[tap] = taps[tap * shape.branches + branch];
  float2 sum[outputs_per_thread]{};
#pragma unroll
  for (int row = 0; row < taps_per_branch + 3 * (outputs_per_thread - 1); ++row) {
    const bool is_there = row < taps_per_branch + 3 * (outputs - 1);
    const float2 sample = is_there ? input[row * shape.branches] : float2{};
#pragma unroll
    for (int output = 0; output < outputs_per_thread; ++output) {
      const int tap = row - 3 * output;
      if (tap < 0 || tap >= taps_per_branch) continue;
      sum[output] = {fmaf(weights[tap], sample.x, sum[output].x),
                     fmaf(weights[tap], sample.y, sum[output].y)};
    }
  }
#pragma unroll
  for (int output = 0; output < outputs_per_thread; ++output) {
    const std::size_t row = first + 4 * output;
    if (output < outputs) sums[row * shape.branches + branch] = sum[output];
  }
}

__device__ float2 times_power_of_i(float2 value, unsigned exponent) {
  if (exponent & 1) value = {-value.y, value.x};
  return exponent & 2 ? float2{-value.x, -value.y} : value;
}

// A block transposes one tile, so that both its reads and its writes are in runs.
__global__ void gather_kernel(BankShape shape, const float2* bins, const Destination* destinations,
                              int count) {
  auto* values = dynamic_shared<float2[tile + 1]>();
  const int lane = threadIdx.x % tile;
  const int first_output = blockIdx.x * tile;
  const int first_listed = blockIdx.y * tile;
  for (int row = threadIdx.x / tile; row < tile; row += threads / tile) {
    const int output = first_output + row;
    if (output >= shape.outputs || first_listed + lane >= count) continue;
    const int subband = destinations[first_listed + lane].subband;
    const int bin = (subband % shape.branches + shape.branches) % shape.branches;
    values[row][lane] = times_power_of_i(bins[std::size_t{1} * output * shape.branches + bin],
                                         static_cast<unsigned>(subband) * output);
  }
  __syncthreads();
  for (int row = threadIdx.x / tile; row < tile; row += threads / tile) {
    if (first_output + lane >= shape.outputs || first_listed + row >= count) continue;
    destinations[first_listed + row].samples[first_output + lane] = values[lane][row];
  }
}

class GpuChanneliser final : public Channeliser {
 public:
  GpuChanneliser(const FilterBank& bank, Queue& queue)
      : queue_{queue}, branches_{bank.branches()}, taps_{std::span{bank.taps()}} {}

  void run(std::span<const Complex> input, std::int64_t output_samples,
           std::span<const int> subbands, std::span<Complex* const> outputs) override {
    if (subbands.empty() || output_samples == 0) return;
    const BankShape shape{branches_, static_cast<int>(output_samples)};
    make_room(shape);
    std::vector<Destination> destinations;
    for (std::size_t index = 0; index < subbands.size(); ++index) {
      destinations.push_back({reinterpret_cast<float2*>(outputs[index]), subbands[index]});
    }
    const Destination* listed = queue_.send<Destination>(destinations, destinations_);
    const std::size_t groups = 4 * blocks_for(shape.outputs, 4 * outputs_per_thread);
    launch(filter_kernel, {blocks_for(groups * branches_, threads), threads}, queue_, shape,
           reinterpret_cast<const float2*>(input.data()), taps_.data(), sums_.data());
    fft_->run(sums_.data(), CUFFT_FORWARD, fft_work_.data(), queue_);
    const dim3 tiles(blocks_for(shape.outputs, tile), blocks_for(subbands.size(), tile));
    launch(gather_kernel, {tiles, threads, tile * (tile + 1) * sizeof(float2)}, queue_, shape,
           sums_.data(), listed, static_cast<int>(subbands.size()));
  }

 private:
  // Allocates only for a chunk larger than any before it. A smaller one leaves rows of the FFT
  // unused, which is cheaper than planning again.
  void make_room(const BankShape& shape) {
    const std::size_t sums = static_cast<std::size_t>(shape.outputs) * shape.branches;
    if (sums <= sums_.size()) return;
    queue_.select();
    sums_.grow_to(sums);
    fft_ = std::make_unique<FftPlan>(shape.branches, shape.outputs);
    fft_work_.grow_to(fft_->work_bytes());
  }

  Queue& queue_;
  int branches_;
  DeviceBuffer<float> taps_;
  DeviceBuffer<Destination> destinations_;
  DeviceBuffer<float2> sums_;  // [output sample][branch]
  DeviceBuffer<std::byte> fft_work_;
  std::unique_ptr<FftPlan> fft_;
};

}  // namespace

std::unique_ptr<Channeliser> make_channeliser(const FilterBank& bank, Queue& queue) {
  queue.select();
  return std::make_unique<GpuChanneliser>(bank, queue);
}

}  // namespace multibeam::kernels::gpu
