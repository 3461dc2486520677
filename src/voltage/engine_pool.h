#pragma once

#include <tbb/concurrent_queue.h>

#include <functional>

#include "src/engine/engine.h"

namespace multibeam::voltage {

using PlanPointer = std::shared_ptr<const engine::Plan>;

// The engines that the workers of one device share. On a GPU each has its own stream.
class EnginePool {
 public:
  // Makes them ready for `plan`, side by side.
  EnginePool(int engines, const std::function<std::unique_ptr<engine::Engine>()>& make,
             const PlanPointer& plan, bool timed);

  [[nodiscard]] std::size_t most_blocks(const engine::Plan& plan) const {
    return members_.front().engine->most_blocks(plan);
  }

  // Both wait for a free engine.
  engine::BlockOutcome search(const PlanPointer& plan, std::span<const kernels::Complex> samples,
                              const engine::SearchCallbacks& callbacks);
  std::vector<engine::FoundInBlock> search_together(
      const PlanPointer& plan, std::span<const std::span<const kernels::Complex>> blocks);

  // Once the workers have ended. It counts how much of the `uploads` the engines' work hid.
  [[nodiscard]] device::Profile profile(const std::vector<device::TimeSpan>& uploads) const;

 private:
  struct Member {
    std::unique_ptr<engine::Engine> engine;
    PlanPointer plan;
    std::vector<device::TimeSpan> computes;  // only if timed
  };

  // It is free again when this ends.
  std::shared_ptr<Member> take(const PlanPointer& plan);

  bool timed_;
  std::vector<Member> members_;
  tbb::concurrent_bounded_queue<Member*> free_;
};

}  // namespace multibeam::voltage
