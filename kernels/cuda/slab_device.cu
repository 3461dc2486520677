#include <cstring>

#include "kernels/cuda/lanes.cuh"
#include "kernels/cuda/slab_device.h"

// clang-format off
#include "kernels/slab/bodies-inl.h"
// clang-format on

namespace multibeam::kernels::slab {
namespace {

constexpr int threads = team_size * lane_count;

template <class Each>
__global__ void __launch_bounds__(threads)
    jobs_kernel(const __grid_constant__ Each kernel, int jobs) {
  const int job = Each::by_team ? blockIdx.x : blockIdx.x * team_size + cuda::first_share();
  if (job < jobs) cuda::run_job(kernel, job);
}

// All that crosses the bus goes through two small pinned buffers in turn. So a file is read into
// the processor's cache while the last piece is on its way, and little memory has to be pinned.
class GpuDevice final : public Device {
 public:
  std::byte* reserve(std::size_t bytes) override {
    stream_.finish();
    memory_.grow_to(bytes);
    return memory_.data();
  }

  void write_rows(const Rows& rows, const Writer& writer) override {
    const std::size_t row_bytes = rows.width * sizeof(float);
    auto* room = reinterpret_cast<float*>(room_for(rows.count * row_bytes));
    writer({room, static_cast<std::size_t>(rows.count) * rows.width}, rows.width);
    gpu::check(cudaMemcpy2DAsync(rows.values, rows.stride * sizeof(float), room, row_bytes,
                                 row_bytes, rows.count, cudaMemcpyHostToDevice, stream_),
               "uploading");
    uploaded_bytes += static_cast<std::int64_t>(rows.count * row_bytes);
  }

  void fill_missing(const Rows& rows) override {
    gpu::check(cudaMemset2DAsync(rows.values, rows.stride * sizeof(float), 0xFF,
                                 rows.width * sizeof(float), rows.count, stream_),
               "clearing memory");
  }

  void run(const Kernel& kernel) override {
    std::visit(
        [&]<class Each>(const Each& each) {
          const int jobs = each.jobs();
          if (jobs == 0) return;
          gpu::launch(jobs_kernel<Each>,
                      {dim3(gpu::blocks_for(jobs, Each::by_team ? 1 : team_size)), threads},
                      stream_, each, jobs);
        },
        kernel);
  }

  void finish() override {
    done_.record(stream_);
    done_.finish();
    used_bytes_ = 0;
  }

 private:
  static constexpr std::size_t buffer_bytes = usual_piece_pixels * sizeof(float);

  // That no copy is still reading.
  std::byte* room_for(std::size_t bytes) {
    if (2 * bytes > pinned_.size()) {
      finish();
      pinned_.grow_to(2 * std::max((bytes + 255) / 256 * 256, buffer_bytes));
    }
    const std::size_t half_bytes = pinned_.size() / 2;
    if (used_bytes_ + bytes > half_bytes) {
      left_[half_].record(stream_);
      half_ = 1 - half_;
      left_[half_].finish();
      used_bytes_ = 0;
    }
    std::byte* room = pinned_.data() + half_ * half_bytes + used_bytes_;
    used_bytes_ += (bytes + 255) / 256 * 256;
    return room;
  }

  void put_bytes(std::span<const std::byte> from, void* to) override {
    for (std::size_t done = 0; done < from.size(); done += buffer_bytes) {
      const std::size_t bytes = std::min(buffer_bytes, from.size() - done);
      std::byte* room = room_for(bytes);
      std::memcpy(room, from.data() + done, bytes);
      gpu::copy(room, bytes, static_cast<std::byte*>(to) + done, stream_);
    }
    uploaded_bytes += std::ssize(from);
  }

  void get_bytes(const void* from, std::span<std::byte> to) override {
    for (std::size_t done = 0; done < to.size(); done += buffer_bytes) {
      const std::size_t bytes = std::min(buffer_bytes, to.size() - done);
      std::byte* room = room_for(bytes);
      gpu::copy(static_cast<const std::byte*>(from) + done, bytes, room, stream_);
      finish();
      std::memcpy(to.data() + done, room, bytes);
    }
    downloaded_bytes += std::ssize(to);
  }

  gpu::Stream stream_;
  // The thread sleeps on these, and leaves its core to the others' reading.
  static constexpr unsigned sleeping = cudaEventBlockingSync | cudaEventDisableTiming;
  gpu::Event done_{sleeping};
  std::array<gpu::Event, 2> left_{gpu::Event{sleeping}, gpu::Event{sleeping}};
  gpu::PinnedBuffer<std::byte> pinned_;
  int half_ = 0;
  std::size_t used_bytes_ = 0;
  gpu::DeviceBuffer<std::byte> memory_;
};

}  // namespace

std::unique_ptr<Device> make_gpu_device(int gpu_index) {
  gpu::check(cudaSetDevice(gpu_index), "starting");
  return std::make_unique<GpuDevice>();
}

}  // namespace multibeam::kernels::slab
