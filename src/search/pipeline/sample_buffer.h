#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "kernels/portable.h"

namespace multibeam::search {

// Host memory for samples. Unlike a vector's, its pages cost nothing until they are written, so the
// threads that fill a large one share the cost.
class SampleBuffer {
 public:
  // The first `size` samples. Growing discards the contents. Throws std::bad_alloc.
  std::span<kernels::Complex> hold(std::size_t size, bool pinned = false);
  [[nodiscard]] std::span<kernels::Complex> samples() const { return {memory_.get(), size_}; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(kernels::Complex* memory) const;
  };

  std::unique_ptr<kernels::Complex, Unmap> memory_;
  std::shared_ptr<void> pin_;
  std::size_t size_ = 0;
};

}  // namespace multibeam::search
