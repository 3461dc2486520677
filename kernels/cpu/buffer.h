#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace multibeam::kernels::cpu {

// A cache line, and the widest vector that the kernels and FFTW use.
inline constexpr std::size_t buffer_alignment_bytes = 64;

// Aligned host memory that starts as zeros. It converts to a std::span.
template <class T>
class Buffer {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : values_{static_cast<T*>(::operator new(size * sizeof(T), alignment))}, size_{size} {
    std::uninitialized_value_construct_n(values_.get(), size);
  }
  Buffer(Buffer&& other) noexcept
      : values_{std::move(other.values_)}, size_{std::exchange(other.size_, 0)} {}
  Buffer& operator=(Buffer&& other) noexcept {
    values_ = std::move(other.values_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  // Makes room for at least `size` values. Growing discards the contents.
  void reserve(std::size_t size) {
    if (size > size_) *this = Buffer{size};
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] T* data() { return values_.get(); }
  [[nodiscard]] const T* data() const { return values_.get(); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* end() const { return data() + size_; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

 private:
  static constexpr std::align_val_t alignment{buffer_alignment_bytes};
  struct Free {
    void operator()(T* values) const { ::operator delete(values, alignment); }
  };

  std::unique_ptr<T, Free> values_;
  std::size_t size_ = 0;
};

}  // namespace multibeam::kernels::cpu
