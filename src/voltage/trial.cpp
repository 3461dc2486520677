#include "src/voltage/trial.h"

#include <algorithm>
#include <atomic>

#include "src/device/side_by_side.h"
#include "src/voltage/workers.h"

namespace multibeam::voltage {
namespace {

constexpr double trial_s = 0.25;
constexpr double most_tried_blocks = 400;
constexpr std::int64_t most_blocks_at_once = 128;
constexpr double longest_tried_block_s = 3;
// Reading and searching overlap, but for this share of the shorter, in which both want the card.
constexpr double contended_share = 0.3;

class DeafReporter final : public run::Reporter {
 public:
  void add(io::Detection /*row*/) override {}
  void progress(double /*share*/) override {}
};

// Worker n does job n first, so that each of them has started before the next round is timed.
double seconds_for(std::vector<run::Job> jobs, std::size_t workers) {
  const device::Clock::time_point start = device::Clock::now();
  std::atomic<std::size_t> next = workers;
  device::side_by_side(std::min(workers, jobs.size()), [&](std::size_t worker) {
    DeafReporter reporter;
    for (std::size_t job = worker; job < jobs.size(); job = next++) {
      jobs[job].run(static_cast<int>(worker),
                    std::vector<run::Reporter*>(jobs[job].tasks, &reporter));
    }
  });
  return device::seconds_since(start);
}

Pace time_searching(const std::function<std::vector<run::Job>(int count)>& make_jobs, int workers,
                    int blocks, int at_once) {
  const int first = std::min(blocks, at_once);
  const double first_s = seconds_for(make_jobs(first), workers);
  double all_s = 0;
  for (int left = blocks; left > 0; left -= at_once) {
    all_s += seconds_for(make_jobs(std::min(left, at_once)), workers);
  }
  const double block_s = all_s / blocks;
  return {std::max(first_s - block_s * first, 0.0), block_s};
}

// Blocks that have one plan.
struct Alike {
  std::int64_t first = 0;
  const PlanInputs* inputs = nullptr;
  double blocks = 0;  // one of a plan that is not timed counts by its weight
};

struct ToDo {
  std::vector<Alike> plans;
  std::vector<std::int64_t> first_batch;
  double weight = 0, samples = 0;
};

// A recording's last blocks are often short, and cost more than their weight says.
ToDo list_to_do(const Schedule& schedule, std::int64_t slots,
                const std::function<bool(std::int64_t)>& to_do) {
  constexpr std::size_t most_plans = 2;
  ToDo work;
  for (std::int64_t id = 0, batch_end = 0; id < schedule.size(); ++id) {
    if (!to_do(id)) continue;
    if (work.first_batch.empty()) batch_end = schedule.batch_end(id, slots);
    if (id < batch_end) work.first_batch.push_back(id);
    const PlanInputs& inputs = schedule.at(id).plan_inputs();
    work.weight += inputs.cost.weight;
    work.samples += inputs.cost.samples;
    const auto alike = std::ranges::find_if(work.plans, [&](const Alike& each) {
      return each.inputs == &inputs ||
             (each.inputs->shape == inputs.shape && each.inputs->settings == inputs.settings);
    });
    if (alike != work.plans.end()) {
      ++alike->blocks;
    } else if (work.plans.size() < most_plans) {
      work.plans.push_back({id, &inputs, 1});
    } else {
      work.plans.front().blocks += inputs.cost.weight / work.plans.front().inputs->cost.weight;
    }
  }
  return work;
}

}  // namespace

std::optional<double> time_trial(const run::Resources& asked, const Schedule& schedule,
                                 const run::ResourcePlan& plan,
                                 const std::function<bool(std::int64_t)>& to_do, double rough_s) {
  if (!plan.limits.on_gpu()) return {};
  const ToDo work = list_to_do(schedule, plan.slots(), to_do);
  const auto rough_block_s = [&](const Alike& alike) {
    return rough_s * alike.inputs->cost.weight / work.weight;
  };
  const auto is_too_long = [&](const Alike& alike) {
    return rough_block_s(alike) > longest_tried_block_s;
  };
  if (work.plans.empty() || std::ranges::any_of(work.plans, is_too_long)) return {};
  const auto blocks_to_try = [&](const Alike& alike) {
    return static_cast<int>(
        std::clamp(trial_s / rough_block_s(alike), 1.0, std::min(alike.blocks, most_tried_blocks)));
  };

  const Alike& first = work.plans.front();
  run::ResourcePlan small = plan;
  const auto at_once = static_cast<int>(std::clamp<std::int64_t>(
      std::min(plan.gpu_slots, most_blocks_at_once), 1, blocks_to_try(first)));
  small.workers = std::min(plan.workers, at_once);
  small.engines = std::min(plan.engines, small.workers);
  // A worker that searches in the slots needs no room of its own, which pays for one more.
  small.gpu_slots = plan.gpu_slots > 0 ? at_once + 1 : 0;
  small.host_slots = at_once + 1 - small.gpu_slots;
  small.scratch_slots = 0;
  const device::Gpu& gpu = plan.limits.gpus.front();
  const std::unique_ptr<Workers> workers = make_workers(asked, schedule, small, gpu.index);
  workers->prepare(first.first);
  // A pipe's samples have not come yet, and those in memory cost little.
  const bool is_file = !schedule.sources()[schedule.at(first.first).input].input.is_open();
  const Pace load = is_file ? workers->time_loading(work.first_batch) : Pace{};

  const double share = gpu.peak_flop_s > 0 ? gpu.peak_flop_s / plan.limits.peak_flop_s() : 1;
  double start_s = load.start_s + load.each_s, searches_s = 0;
  for (const Alike& alike : work.plans) {
    const int blocks = blocks_to_try(alike);
    // A block that holds the whole band has the interference of all the others.
    const bool is_typical =
        is_file && &alike == &first && !schedule.at(first.first).layout->subbands.cut();
    const auto make_jobs = [&](int count) {
      return workers->trial_jobs(alike.first, count, !is_typical);
    };
    const Pace search = time_searching(make_jobs, std::min(small.workers, blocks), blocks, at_once);
    start_s += search.start_s;
    searches_s += share * search.each_s * alike.blocks;
  }
  const auto in_batch = static_cast<double>(work.first_batch.size());
  const double batches = work.samples / first.inputs->cost.samples / in_batch;
  const double later_loads_s = load.each_s * std::max(share * batches - 1, 0.0);
  // A batch is read only once it has its slots, which the batch before it may hold.
  const double waiting_share =
      std::clamp(2 - static_cast<double>(plan.slots()) / in_batch, contended_share, 1.0);
  return start_s + std::max(later_loads_s, searches_s) +
         waiting_share * std::min(later_loads_s, searches_s);
}

}  // namespace multibeam::voltage
