#include "src/search/pipeline/sample_buffer.h"

#include <sys/mman.h>

#include <new>

#include "src/device/survey.h"

namespace multibeam::search {

void SampleBuffer::Unmap::operator()(kernels::Complex* memory) const { ::munmap(memory, bytes); }

std::span<kernels::Complex> SampleBuffer::hold(std::size_t size, bool pinned) {
  const std::size_t bytes = size * sizeof(kernels::Complex);
  if (!memory_ || bytes > memory_.get_deleter().bytes) {
    pin_.reset();
    memory_.reset();
    void* memory =
        ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc{};
    ::madvise(memory, bytes, MADV_HUGEPAGE);  // only a hint: far fewer page faults where it works
    memory_ = {static_cast<kernels::Complex*>(memory), {bytes}};
    if (pinned) pin_ = device::pin_for_gpu({memory_.get(), size});
  }
  size_ = size;
  return samples();
}

}  // namespace multibeam::search
