#pragma once

// One owning type for each CUDA resource. A failed call throws.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <type_traits>

namespace multibeam::kernels::gpu {

struct GpuError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The device still works, and a smaller request may succeed.
struct OutOfGpuMemory : GpuError {
  using GpuError::GpuError;
};

// `doing` completes "the GPU failed while …".
void check(cudaError_t status, const char* doing);

// Whether the kernels were compiled for a card of this compute capability.
bool is_built_for(int major, int minor);

bool is_on_device(const void* memory);

// Of the calling thread's device.
struct DeviceLimits {
  int multiprocessors = 0;
  std::size_t shared_bytes = 0;  // dynamic shared memory that one thread block may have

  // As if it had no more shared memory than this, unless that is 0.
  static DeviceLimits query(std::size_t most_shared_bytes = 0);
};

class Stream {
 public:
  enum class Priority { usual, high };

  Stream() : Stream{Priority::usual} {}
  explicit Stream(Priority priority);
  operator cudaStream_t() const { return handle_.get(); }
  [[nodiscard]] bool is_busy() const;
  void finish() const { check(cudaStreamSynchronize(*this), "computing"); }

 private:
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> handle_{nullptr, cudaStreamDestroy};
};

class Event {
 public:
  Event() : Event{cudaEventDefault} {}
  explicit Event(unsigned flags);
  void record(cudaStream_t stream) const;
  // Later work on `stream` waits for the recorded point. The host does not.
  void hold(cudaStream_t stream) const;
  void finish() const { check(cudaEventSynchronize(handle_.get()), "computing"); }
  // Both must have passed.
  [[nodiscard]] double seconds_since(const Event& earlier) const;

 private:
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> handle_{nullptr, cudaEventDestroy};
};

// Work that is recorded once, and then queued by one call.
class Graph {
 public:
  // `queue_work` may use other streams too, if they wait for this one and it then waits for them.
  Graph(cudaStream_t stream, const std::function<void()>& queue_work);
  void launch(cudaStream_t stream) const {
    check(cudaGraphLaunch(handle_.get(), stream), "starting");
  }

 private:
  std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)> handle_{nullptr,
                                                                           cudaGraphExecDestroy};
};

enum class Place { device, pinned_host };

template <class T, Place place>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { grow_to(size); }
  explicit Buffer(std::span<const T> values) : Buffer{values.size()} {
    check(cudaMemcpy(data(), values.data(), values.size_bytes(), cudaMemcpyDefault), "uploading");
    // A copy from pageable memory may still be on its way, and our streams do not wait for it.
    check(cudaStreamSynchronize(nullptr), "uploading");
  }

  // The contents are lost if it has to grow.
  void grow_to(std::size_t size) {
    if (size <= size_) return;
    memory_.reset();
    size_ = 0;
    void* memory = nullptr;
    check(place == Place::device ? cudaMalloc(&memory, size * sizeof(T))
                                 : cudaMallocHost(&memory, size * sizeof(T)),
          "allocating memory");
    memory_.reset(memory);
    size_ = size;
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::unique_ptr<void, decltype(&cudaFree)> memory_{
      nullptr, place == Place::device ? cudaFree : cudaFreeHost};
  std::size_t size_ = 0;
};

template <class T>
using DeviceBuffer = Buffer<T, Place::device>;

template <class T>
using PinnedBuffer = Buffer<T, Place::pinned_host>;

// Queues a copy in any direction.
template <class From, class To>
void copy(const From* from, std::size_t count, To* to, cudaStream_t stream) {
  static_assert(sizeof(From) == sizeof(To) && std::is_trivially_copyable_v<To>);
  check(cudaMemcpyAsync(to, from, count * sizeof(To), cudaMemcpyDefault, stream), "copying");
}

template <class T>
void clear(T* memory, std::size_t count, cudaStream_t stream) {
  check(cudaMemsetAsync(memory, 0, count * sizeof(T), stream), "clearing memory");
}

}  // namespace multibeam::kernels::gpu
