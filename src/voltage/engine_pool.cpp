#include "src/voltage/engine_pool.h"

#include "src/device/side_by_side.h"

namespace multibeam::voltage {

EnginePool::EnginePool(int engines, const std::function<std::unique_ptr<engine::Engine>()>& make,
                       const PlanPointer& plan, bool timed)
    : timed_{timed}, members_(engines) {
  device::side_by_side(members_.size(), [&](std::size_t at) {
    members_[at] = {make(), plan};
    members_[at].engine->prepare(plan);
    free_.push(&members_[at]);
  });
}

std::shared_ptr<EnginePool::Member> EnginePool::take(const PlanPointer& plan) {
  Member* next = nullptr;
  free_.pop(next);
  std::shared_ptr<Member> member{next, [this](Member* used) { free_.push(used); }};
  if (std::exchange(member->plan, plan) != plan) member->engine->prepare(plan);
  return member;
}

engine::BlockOutcome EnginePool::search(const PlanPointer& plan,
                                        std::span<const kernels::Complex> samples,
                                        const engine::SearchCallbacks& callbacks) {
  const std::shared_ptr<Member> member = take(plan);
  engine::BlockOutcome outcome = member->engine->search(samples, callbacks);
  if (timed_) member->computes.push_back(outcome.compute);
  return outcome;
}

std::vector<engine::FoundInBlock> EnginePool::search_together(
    const PlanPointer& plan, std::span<const std::span<const kernels::Complex>> blocks) {
  const std::shared_ptr<Member> member = take(plan);
  std::vector<engine::FoundInBlock> found = member->engine->search_together(blocks);
  if (timed_ && !found.empty()) member->computes.push_back(found.back().outcome.compute);
  return found;
}

device::Profile EnginePool::profile(const std::vector<device::TimeSpan>& uploads) const {
  device::Profile total;
  std::vector<device::TimeSpan> computes;
  for (const Member& member : members_) {
    total.add(member.engine->profile());
    computes.insert(computes.end(), member.computes.begin(), member.computes.end());
  }
  total.add_uploads(uploads, std::move(computes));
  return total;
}

}  // namespace multibeam::voltage
