#include "src/voltage/block_store.h"

#include "src/run/search.h"

namespace multibeam::voltage {
namespace {

using kernels::Complex;
using Place = kernels::Device::Place;

}  // namespace

BlockStore::BlockStore(kernels::Device& device, const run::ResourcePlan& plan)
    : plan_{plan},
      slot_samples_{plan.slot_bytes / std::int64_t{sizeof(Complex)}},
      on_gpu_{device.allocate<Complex>(plan.gpu_slots * slot_samples_, Place::device)},
      on_host_{device.allocate<Complex>(plan.host_slots * slot_samples_, Place::host)} {
  for (std::int64_t index = 0; index < plan.slots(); ++index) free_.insert(index);
  if (plan.scratch_slots == 0) return;
  scratch_.emplace(plan.limits.scratch, "raise `memory`, or give `scratch` another folder");
}

std::shared_ptr<const BlockStore::Slot> BlockStore::take(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  if (!freed_.wait(lock, stop, [this] { return !free_.empty(); })) throw run::Stopped{};
  Slot slot{free_.extract(free_.begin()).value()};
  lock.unlock();
  slot.on_gpu = slot.index < plan_.gpu_slots;
  if (slot.on_gpu) {
    slot.samples = on_gpu_.get() + slot.index * slot_samples_;
  } else if (const std::int64_t past = slot.index - plan_.gpu_slots; past < plan_.host_slots) {
    slot.samples = on_host_.get() + past * slot_samples_;
  }
  return {new Slot{slot}, [this](const Slot* used) {
            const std::scoped_lock held{mutex_};
            const std::unique_ptr<const Slot> owned{used};
            free_.insert(owned->index);
            freed_.notify_one();
          }};
}

std::int64_t BlockStore::scratch_offset(const Slot& slot, std::int64_t first) const {
  const std::int64_t place = slot.index - plan_.gpu_slots - plan_.host_slots;
  return (place * slot_samples_ + first) * std::int64_t{sizeof(Complex)};
}

void BlockStore::write(const Slot& slot, std::int64_t first,
                       std::span<const Complex> samples) const {
  scratch_.value().write(scratch_offset(slot, first), std::as_bytes(samples));
}

void BlockStore::read(const Slot& slot, std::span<Complex> samples) const {
  scratch_.value().read(scratch_offset(slot, 0), std::as_writable_bytes(samples));
}

}  // namespace multibeam::voltage
