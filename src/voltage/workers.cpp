#include "src/voltage/workers.h"

#include <future>

#include "src/device/survey.h"
#include "src/voltage/chain.h"

namespace multibeam::voltage {
namespace {

class VoltageWorkers final : public Workers {
 public:
  VoltageWorkers(const run::Resources& asked, const Schedule& schedule,
                 const run::ResourcePlan& resources, std::optional<int> gpu)
      : asked_{asked}, schedule_{schedule}, resources_{resources}, gpu_{gpu} {}

  void prepare(std::int64_t task) override {
    const PlanInputs& inputs = schedule_.at(task).plan_inputs();
    const PlanPointer plan = plan_for(inputs);
    const bool timed = gpu_ && asked_.profile;
    const auto make = [this] { return make_engine(); };
    auto engines = std::async(std::launch::async,
                              [&] { engines_.emplace(resources_.engines, make, plan, timed); });
    store_.emplace(*device::open(gpu_), resources_);
    loader_.emplace(schedule_, *store_, resources_.readers, gpu_, timed);
    engines.get();
    const int threads = std::max(resources_.limits.threads_of_a_device() / resources_.workers, 1);
    while (std::ssize(chains_) < resources_.workers) {
      chains_
          .emplace_back(device::open(gpu_, asked_.shared_memory_bytes), *store_, engines_.value(),
                        threads)
          .prepare(inputs, plan);
    }
  }

  std::vector<run::Job> load(std::span<const std::int64_t> tasks,
                             const std::stop_token& stop) override {
    return jobs_for(loader_.value().load(tasks, stop));
  }

  Pace time_loading(std::span<const std::int64_t> tasks) override {
    trial_slot_ = store_.value().take({});
    return loader_.value().time_loading(tasks, trial_slot_);
  }

  std::vector<run::Job> trial_jobs(std::int64_t task, int count, bool on_noise) override {
    const Block block = schedule_.at(task);
    const std::size_t values =
        block.plan_inputs().shape.samples * block.plan_inputs().shape.polarizations;
    const auto device = device::open(gpu_);
    std::vector<LoadedBlock> blocks;
    while (std::ssize(blocks) < count) {
      blocks.push_back({block, store_.value().take({}), std::make_shared<Flaws>()});
      const std::span samples{blocks.back().slot->samples, values};
      on_noise ? device->fill_noise(samples, 1)
               : device->copy(trial_slot_->samples, samples.size_bytes(), samples.data());
    }
    device->wait();
    return jobs_for(std::move(blocks));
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
  // The blocks have one plan.
  std::vector<run::Job> jobs_for(std::vector<LoadedBlock> blocks) {
    const PlanInputs* inputs = &blocks.front().block.plan_inputs();
    const PlanPointer plan = plan_for(*inputs);
    std::vector<run::Job> jobs;
    const std::size_t most = engines_.value().most_blocks(*plan);
    for (std::span left{blocks}; !left.empty(); left = left.subspan(jobs.back().tasks)) {
      const std::size_t count = std::min(most, left.size());
      std::vector<LoadedBlock> batch(count);
      std::ranges::move(left.first(count), batch.begin());
      jobs.push_back({[=, this, batch = std::move(batch)](int worker, auto reporters) mutable {
                        chains_[worker].prepare(*inputs, plan);
                        return chains_[worker].search(std::move(batch), reporters);
                      },
                      count});
    }
    return jobs;
  }

  [[nodiscard]] std::unique_ptr<engine::Engine> make_engine() const {
    if (!gpu_)
      return engine::make_cpu_engine({resources_.engine_threads, asked_.profile, asked_.fused});
    return engine::make_gpu_engine(
        {.device = *gpu_,
         .profile = asked_.profile,
         .fused = asked_.fused,
         .engines_on_card = resources_.engines,
         .batches_blocks = true,
         .shared_memory_bytes = asked_.shared_memory_bytes,
         .memory_bytes = static_cast<std::size_t>(resources_.engine_gpu_bytes)});
  }

  // The latest few are kept, since a recording's last block may have a plan of its own.
  PlanPointer plan_for(const PlanInputs& inputs) {
    constexpr std::size_t most_kept = 3;
    for (const auto& [settings, plan] : plans_) {
      if (plan->shape == inputs.shape && settings == inputs.settings) return plan;
    }
    if (plans_.size() == most_kept) plans_.pop_front();
    auto plan = std::make_shared<engine::Plan>(engine::make_plan(inputs.settings, inputs.shape));
    return plans_.emplace_back(inputs.settings, std::move(plan)).second;
  }

  const run::Resources& asked_;
  const Schedule& schedule_;
  const run::ResourcePlan& resources_;
  std::optional<int> gpu_;
  std::deque<std::pair<io::Settings, PlanPointer>> plans_;
  std::optional<BlockStore> store_;
  std::shared_ptr<const BlockStore::Slot> trial_slot_;
  std::optional<Loader> loader_;
  std::optional<EnginePool> engines_;
  std::deque<Chain> chains_;
};

}  // namespace

std::unique_ptr<Workers> make_workers(const run::Resources& asked, const Schedule& schedule,
                                      const run::ResourcePlan& resources, std::optional<int> gpu) {
  return std::make_unique<VoltageWorkers>(asked, schedule, resources, gpu);
}

}  // namespace multibeam::voltage
