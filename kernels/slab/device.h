#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernels/slab/kernels.h"

namespace multibeam::kernels::slab {

// What write_rows() is best given at once: it stays in the processor's cache.
inline constexpr int usual_piece_pixels = 1 << 18;

// Rows of floats in a device's memory.
struct Rows {
  float* values = nullptr;
  int count = 0;
  int width = 0;
  std::int64_t stride = 0;
};

// Runs the kernels of a filterbank's search in order, for the thread that made it.
class Device {
 public:
  // Is given room for the rows on the host, and the distance between them.
  using Writer = std::function<void(std::span<float>, std::int64_t)>;

  virtual ~Device() = default;

  // One block of memory, aligned for any kernel. It takes the place of the last.
  virtual std::byte* reserve(std::size_t bytes) = 0;
  virtual void write_rows(const Rows& rows, const Writer& writer) = 0;
  virtual void fill_missing(const Rows& rows) = 0;
  virtual void run(const Kernel& kernel) = 0;
  virtual void finish() = 0;

  template <class Value>
  void put(const std::vector<Value>& from, Value* to) {
    put_bytes(std::as_bytes(std::span{from}), to);
  }
  // Waits for the kernels before it.
  template <class Value>
  std::vector<Value> get(const Value* from, std::size_t count) {
    std::vector<Value> values(count);
    get_bytes(from, std::as_writable_bytes(std::span{values}));
    return values;
  }

  // Over the bus, where there is one.
  std::int64_t uploaded_bytes = 0;
  std::int64_t downloaded_bytes = 0;

 private:
  virtual void put_bytes(std::span<const std::byte> from, void* to) = 0;
  virtual void get_bytes(const void* from, std::span<std::byte> to) = 0;
};

std::unique_ptr<Device> make_cpu_device();

}  // namespace multibeam::kernels::slab
