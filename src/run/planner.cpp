#include "src/run/planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/error.h"

namespace multibeam::run {
namespace {

constexpr std::int64_t cuda_host_bytes = 256 << 20;  // that the driver takes

// These two are all but the slots.
std::int64_t host_bytes(const ResourcePlan& plan, const Needs& needs) {
  const Limits& limits = plan.limits;
  const std::int64_t engine = needs.engine.host + plan.engine_threads * needs.engine_thread_bytes;
  return needs.process_bytes + limits.input_bytes + (limits.on_gpu() ? cuda_host_bytes : 0) +
         limits.devices() * (needs.device_bytes + plan.workers * needs.worker.host +
                             plan.readers * needs.reader.host + plan.engines * engine);
}

std::int64_t gpu_bytes(const ResourcePlan& plan, const Needs& needs, std::int64_t engine_bytes) {
  return plan.workers * needs.worker.gpu + plan.readers * needs.reader.gpu +
         plan.engines * engine_bytes;
}

// Takes one thread away, if there is more than one of a kind.
bool shrink(ResourcePlan& plan) {
  if (plan.readers > 1 && plan.readers >= plan.workers) {
    --plan.readers;
  } else if (plan.workers > 1) {
    plan.engines = std::min(plan.engines, --plan.workers);
    if (!plan.limits.on_gpu()) plan.engine_threads = plan.limits.threads / plan.workers;
  } else if (plan.engine_threads > 1) {
    --plan.engine_threads;
  } else {
    return false;
  }
  return true;
}

[[noreturn]] void refuse_memory(std::int64_t least_bytes, const char* what, const char* option,
                                const char* otherwise) {
  throw io::InputError{fmt::format("this search needs at least {} MiB of {}; raise `{}`, or {}",
                                   ((least_bytes - 1) >> 20) + 1, what, option, otherwise)};
}

void fit_host(ResourcePlan& plan, const Needs& needs) {
  const std::int64_t one_slot = plan.limits.devices() * plan.slot_bytes;
  const double share = 1 - plan.limits.kept_share;
  while (host_bytes(plan, needs) + one_slot > plan.limits.share_bytes(share)) {
    if (shrink(plan)) continue;
    refuse_memory(
        std::llround(std::ceil(static_cast<double>(host_bytes(plan, needs) + one_slot) / share)),
        "memory", "memory", "lower block_s");
  }
}

// Engines get up to a third of the card, and twice what they usually need. If blocks wait, all
// threads get up to a half.
void fit_gpu(ResourcePlan& plan, const Needs& needs) {
  const std::int64_t limit = plan.limits.gpu_memory_bytes;
  const auto taken = [&] { return gpu_bytes(plan, needs, plan.engine_gpu_bytes); };
  do {
    const std::int64_t for_engines = std::min({limit / 3, limit - gpu_bytes(plan, needs, 0),
                                               2 * plan.engines * needs.usual_engine_gpu_bytes});
    plan.engine_gpu_bytes = std::max(for_engines / std::max(plan.engines, 1), needs.engine.gpu);
  } while (taken() > (plan.slot_bytes > 0 ? limit / 2 : limit) && shrink(plan));
  if (taken() > limit) {
    refuse_memory(cuda_bytes + taken() * plan.limits.most_uses_of_a_gpu(), "GPU memory",
                  "gpu_memory", "use `device=cpu`");
  }
  plan.gpu_memory_bytes =
      cuda_bytes +
      gpu_bytes(plan, needs, std::min(plan.engine_gpu_bytes, needs.usual_engine_gpu_bytes));
}

// Blocks wait in the fastest place that has room.
void place_slots(ResourcePlan& plan, const Needs& needs) {
  const Limits& limits = plan.limits;
  const SlotNeeds& slots = needs.slots;
  const std::int64_t on_all_devices = limits.devices() * slots.bytes;
  if (limits.on_gpu()) {
    const auto free = limits.gpu_memory_bytes - gpu_bytes(plan, needs, plan.engine_gpu_bytes);
    plan.gpu_slots = std::min(free / slots.bytes, slots.wanted);
    plan.gpu_memory_bytes += plan.gpu_slots * slots.bytes;
  }
  plan.host_slots = std::clamp<std::int64_t>(
      (limits.on_gpu() ? slots.read_once : slots.wanted) - plan.gpu_slots, 0,
      (limits.share_bytes(1 - limits.kept_share) - plan.memory_bytes) / on_all_devices);
  plan.memory_bytes += plan.host_slots * on_all_devices;

  // The input is read again, where it can be, rather than fill half of the disk.
  if (const std::int64_t held = plan.slots(); held < slots.read_once) {
    std::error_code unknown;
    const auto disk = std::filesystem::space(limits.scratch, unknown).available / 2;
    const auto room = static_cast<std::int64_t>(disk / on_all_devices);
    plan.scratch_slots = std::max(std::min(slots.read_once - held, room), slots.least - held);
  }
}

}  // namespace

ResourcePlan plan_resources(Limits limits, const Needs& needs) {
  ResourcePlan plan{needs.threads, std::move(limits)};
  plan.slot_bytes = needs.slots.bytes;
  fit_host(plan, needs);
  if (plan.limits.on_gpu()) fit_gpu(plan, needs);
  plan.memory_bytes = host_bytes(plan, needs);
  if (plan.slot_bytes > 0) place_slots(plan, needs);
  return plan;
}

}  // namespace multibeam::run
