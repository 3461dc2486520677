#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>

namespace multibeam::kernels::cpu {

// Zeros. Unlike a vector's, these pages cost nothing until they are written, so the threads that
// fill a large array share the cost.
inline std::shared_ptr<std::byte> map_pages(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc{};
  ::madvise(memory, bytes, MADV_HUGEPAGE);  // only a hint: far fewer page faults where it works
  return {static_cast<std::byte*>(memory), [bytes](std::byte* pages) { ::munmap(pages, bytes); }};
}

}  // namespace multibeam::kernels::cpu
