#include "src/voltage/engine_pool.h"

#include <future>

namespace multibeam::voltage {

EnginePool::EnginePool(int engines, const std::function<std::unique_ptr<engine::Engine>()>& make,
                       const PlanPointer& plan, bool timed)
    : timed_{timed}, members_(engines) {
  std::vector<std::future<void>> preparing;
  for (Member& member : members_) {
    free_.push(&member);
    preparing.push_back(std::async(std::launch::async, [&] {
      member = {make(), plan};
      member.engine->prepare(plan);
    }));
  }
  for (std::future<void>& member : preparing) member.get();
}

engine::BlockOutcome EnginePool::search(const PlanPointer& plan,
                                        std::span<const kernels::Complex> samples,
                                        const engine::SearchCallbacks& callbacks) {
  Member* next = nullptr;
  free_.pop(next);
  const auto give_back = [this](Member* used) { free_.push(used); };
  const std::unique_ptr<Member, decltype(give_back)> member{next, give_back};
  if (std::exchange(member->plan, plan) != plan) member->engine->prepare(plan);
  engine::BlockOutcome outcome = member->engine->search(samples, callbacks);
  if (timed_) member->computes.push_back(outcome.compute);
  return outcome;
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
