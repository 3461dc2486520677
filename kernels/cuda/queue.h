#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <vector>

#include "kernels/cuda/runtime.h"

namespace multibeam::kernels::gpu {

// A stream for short steps that the host waits on, and the count of what it has put over the bus.
// Its kernels go before an engine's.
class Queue {
 public:
  Queue(int device, std::size_t shared_bytes)
      : device_{device},
        stream_{(select(), Stream::Priority::high)},
        limits_{DeviceLimits::query(shared_bytes)} {}

  [[nodiscard]] const DeviceLimits& limits() const { return limits_; }

  // Any thread may be the next to use it.
  void select() const { check(cudaSetDevice(device_), "starting"); }
  operator cudaStream_t() const {
    select();
    return stream_;
  }
  void wait() const { stream_.finish(); }

  // At least `count` values. Freeing memory stops the whole card, so it grows in large steps.
  template <class T, Place place>
  T* room(Buffer<T, place>& buffer, std::size_t count) const {
    select();
    if (count > buffer.size()) buffer.grow_to(std::max<std::size_t>(std::bit_ceil(count), 4096));
    return buffer.data();
  }

  // The values are not needed once this returns.
  template <class T, class Stored>
  const Stored* send(std::span<const T> values, DeviceBuffer<Stored>& buffer) {
    if (values.empty()) return nullptr;
    copy(values.data(), values.size(), room(buffer, values.size()), *this);
    uploaded_bytes += values.size_bytes();
    return buffer.data();
  }

  // Host memory for a kernel to write its results to, which saves a copy. Other steps reuse it.
  template <class T>
  T* landing(std::size_t count) {
    return reinterpret_cast<T*>(room(landed_, count * sizeof(T)));
  }

  // What was written there. Waits for all that is queued.
  template <class T>
  std::vector<T> landed(std::size_t count) {
    wait();
    downloaded_bytes += count * sizeof(T);
    const T* values = landing<T>(count);
    return {values, values + count};
  }

  template <class T, class Stored = T>
  std::vector<T> receive(const Stored* values, std::size_t count) {
    if (count == 0) return {};
    copy(values, count, landing<T>(count), *this);
    return landed<T>(count);
  }

  std::size_t uploaded_bytes = 0;
  std::size_t downloaded_bytes = 0;

 private:
  int device_;
  Stream stream_;
  DeviceLimits limits_;
  PinnedBuffer<std::byte> landed_{1 << 16};
};

}  // namespace multibeam::kernels::gpu
