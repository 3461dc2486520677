#include "src/voltage/workers.h"

#include <future>

#include "src/device/survey.h"
#include "src/voltage/chain.h"

namespace multibeam::voltage {
namespace {

class VoltageWorkers final : public run::Workers {
 public:
  VoltageWorkers(const run::Request& request, const Schedule& schedule, const Budget& budget,
                 std::optional<int> gpu)
      : request_{request}, schedule_{schedule}, budget_{budget}, gpu_{gpu} {}

  [[nodiscard]] int count() const override { return budget_.workers; }

  void prepare(std::int64_t task) override {
    const Recipe& recipe = schedule_.at(task).recipe();
    const PlanPointer plan = plan_for(recipe);
    const bool timed = gpu_ && request_.resources.profile;
    const auto make = [this] { return make_engine(); };
    auto engines = std::async(std::launch::async,
                              [&] { engines_.emplace(budget_.engines, make, plan, timed); });
    store_.emplace(*device::open(gpu_), budget_);
    loader_.emplace(schedule_, *store_, budget_.readers, gpu_, timed);
    engines.get();
    while (std::ssize(chains_) < budget_.workers) {
      chains_.emplace_back(device::open(gpu_), *store_, engines_.value()).prepare(recipe, plan);
    }
  }

  std::vector<run::Job> load(std::span<const std::int64_t> tasks,
                             const std::stop_token& stop) override {
    const PlanPointer plan = plan_for(schedule_.at(tasks.front()).recipe());
    std::vector<run::Job> jobs;
    for (LoadedBlock& block : loader_.value().load(tasks, stop)) {
      jobs.emplace_back(
          [this, plan, loaded = std::move(block)](int worker, run::Reporter& reporter) mutable {
            chains_[worker].prepare(loaded.block.recipe(), plan);
            return chains_[worker].search(std::move(loaded), reporter);
          });
    }
    return jobs;
  }

  // Stages are listed in the order in which samples meet them.
  [[nodiscard]] device::Profile profile() const override {
    device::Profile profile;
    if (chains_.empty()) return profile;
    profile = loader_.value().profile();
    for (const Chain& chain : chains_) profile.add(chain.before_engine());
    profile.add(engines_.value().profile(loader_.value().uploads()));
    for (const Chain& chain : chains_) profile.add(chain.after_engine());
    return profile;
  }

 private:
  [[nodiscard]] std::unique_ptr<engine::Engine> make_engine() const {
    const run::Resources& asked = request_.resources;
    if (!gpu_) return engine::make_cpu_engine({budget_.engine_threads, asked.profile, asked.fused});
    return engine::make_gpu_engine(
        {.device = *gpu_,
         .profile = asked.profile,
         .fused = asked.fused,
         .engines_on_card = budget_.engines,
         .memory_bytes = static_cast<std::size_t>(budget_.engine_bytes)});
  }

  // The latest few are kept, since a recording's last block may have a plan of its own.
  PlanPointer plan_for(const Recipe& recipe) {
    constexpr std::size_t most_kept = 3;
    for (const auto& [known, plan] : plans_) {
      if (known->shape == recipe.shape && known->settings == recipe.settings) return plan;
    }
    if (plans_.size() == most_kept) plans_.pop_front();
    auto plan = std::make_shared<engine::Plan>(engine::make_plan(recipe.settings, recipe.shape));
    return plans_.emplace_back(&recipe, std::move(plan)).second;
  }

  const run::Request& request_;
  const Schedule& schedule_;
  const Budget& budget_;
  std::optional<int> gpu_;
  std::deque<std::pair<const Recipe*, PlanPointer>> plans_;
  std::optional<BlockStore> store_;
  std::optional<Loader> loader_;
  std::optional<EnginePool> engines_;
  std::deque<Chain> chains_;
};

}  // namespace

std::unique_ptr<run::Workers> make_workers(const run::Request& request, const Schedule& schedule,
                                           const Budget& budget, std::optional<int> gpu) {
  return std::make_unique<VoltageWorkers>(request, schedule, budget, gpu);
}

}  // namespace multibeam::voltage
