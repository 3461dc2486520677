#include <algorithm>

#include "kernels/cpu/pages.h"
#include "kernels/slab/device.h"
#include "kernels/slab/scalars.h"

// clang-format off
#include "kernels/cpu/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/slab_device.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
#include "kernels/cpu/lanes-inl.h"
#include "kernels/slab/bodies-inl.h"
// clang-format on

namespace multibeam::kernels::slab::HWY_NAMESPACE {

struct JobRunner {
  template <class Each>
  HWY_NOINLINE void operator()(const Each& kernel) const {
    const int jobs = kernel.jobs();
    for (int job = 0; job < jobs; ++job) run_job(kernel, job);
  }
};

void run_jobs(const Kernel& kernel) { std::visit(JobRunner{}, kernel); }

}  // namespace multibeam::kernels::slab::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::slab {
namespace {

HWY_EXPORT(run_jobs);

class CpuDevice final : public Device {
 public:
  std::byte* reserve(std::size_t bytes) override {
    memory_.reset();  // so that the two are never held together
    memory_ = cpu::map_pages(bytes);
    return memory_.get();
  }

  void write_rows(const Rows& rows, const Writer& writer) override {
    writer({rows.values, rows.values + (rows.count - 1) * rows.stride + rows.width}, rows.stride);
  }

  void fill_missing(const Rows& rows) override {
    for (int row = 0; row < rows.count; ++row) {
      std::fill_n(rows.values + row * rows.stride, rows.width, missing());
    }
  }

  void run(const Kernel& kernel) override { HWY_DYNAMIC_DISPATCH(run_jobs)(kernel); }
  void finish() override {}

 private:
  void put_bytes(std::span<const std::byte> from, void* to) override {
    std::ranges::copy(from, static_cast<std::byte*>(to));
  }

  void get_bytes(const void* from, std::span<std::byte> to) override {
    std::copy_n(static_cast<const std::byte*>(from), to.size(), to.begin());
  }

  std::shared_ptr<std::byte> memory_;
};

}  // namespace

std::unique_ptr<Device> make_cpu_device() { return std::make_unique<CpuDevice>(); }

}  // namespace multibeam::kernels::slab
#endif
