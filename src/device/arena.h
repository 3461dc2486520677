#pragma once

#include <cstddef>

namespace multibeam::device {

// Hands out consecutive parts of a device's memory. One that has no memory only counts, so
// the same code measures a layout and then makes it.
class Arena {
 public:
  explicit Arena(std::byte* memory = nullptr) : memory_{memory} {}

  template <class T>
  T* take(std::size_t count) {
    constexpr std::size_t alignment = 256;
    const std::size_t start = used_bytes_;
    used_bytes_ += (count * sizeof(T) + alignment - 1) / alignment * alignment;
    return memory_ != nullptr && count > 0 ? reinterpret_cast<T*>(memory_ + start) : nullptr;
  }

  [[nodiscard]] std::size_t used_bytes() const { return used_bytes_; }

 private:
  std::byte* memory_;
  std::size_t used_bytes_ = 0;
};

}  // namespace multibeam::device
