#include "kernels/cuda/runtime.h"

#include <algorithm>
#include <string>

namespace multibeam::kernels::gpu {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that the next launch is not blamed for it
  const std::string message =
      std::string{"the GPU failed while "} + doing + ": " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw OutOfGpuMemory{message};
  throw GpuError{message};
}

bool is_on_device(const void* memory) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, memory), "locating memory");
  return attributes.type == cudaMemoryTypeDevice;
}

DeviceLimits DeviceLimits::query(std::size_t most_shared_bytes) {
  constexpr int static_shared_bytes = 1024;  // the most that any of our kernels declares
  const auto attribute = [](cudaDeviceAttr name) {
    int device = 0;
    int value = 0;
    check(cudaGetDevice(&device), "starting");
    check(cudaDeviceGetAttribute(&value, name, device), "describing itself");
    return value;
  };
  const std::size_t bytes =
      attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - static_shared_bytes;
  return {attribute(cudaDevAttrMultiProcessorCount),
          most_shared_bytes > 0 ? std::min(bytes, most_shared_bytes) : bytes};
}

Stream::Stream(Priority priority) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                     priority == Priority::high ? -1 : 0),
        "creating a stream");
  handle_.reset(stream);
}

// An error is left for the wait that follows.
bool Stream::is_busy() const {
  const bool busy = cudaStreamQuery(*this) == cudaErrorNotReady;
  if (busy) cudaGetLastError();  // so that the next launch is not blamed for it
  return busy;
}

Event::Event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  handle_.reset(event);
}

Graph::Graph(cudaStream_t stream, const std::function<void()>& queue_work) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "recording its work");
  cudaGraph_t graph = nullptr;
  try {
    queue_work();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "recording its work");
  cudaGraphExec_t ready = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&ready, graph, 0);
  cudaGraphDestroy(graph);
  check(status, "recording its work");
  handle_.reset(ready);
}

void Event::record(cudaStream_t stream) const {
  check(cudaEventRecord(handle_.get(), stream), "recording an event");
}

void Event::hold(cudaStream_t stream) const {
  check(cudaStreamWaitEvent(stream, handle_.get()), "ordering streams");
}

double Event::seconds_since(const Event& earlier) const {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, earlier.handle_.get(), handle_.get()), "timing");
  return milliseconds * 1e-3;
}

}  // namespace multibeam::kernels::gpu
