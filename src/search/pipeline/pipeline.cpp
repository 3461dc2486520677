#include "src/search/pipeline/pipeline.h"

#include <algorithm>

namespace multibeam::search {

Pipeline::Pipeline(const Schedule& schedule, const io::RecordingOverrides& overrides,
                   const Allotment& allotment, Desk& desk, bool shares_desk)
    : schedule_{schedule},
      allotment_{allotment},
      desk_{desk},
      lanes_{allotment},
      buffers_{Pool<SampleBuffer>{allotment.block_buffers},
               Pool<SampleBuffer>{allotment.chunk_buffers}},
      loader_{schedule, overrides, buffers_, lanes_, jobs_, allotment.on_gpu(), stop_.get_token()} {
  for (int index = 0; index < allotment.workers; ++index) {
    workers_.push_back(
        std::make_unique<Worker>(lanes_, desk, allotment.on_gpu(), stop_.get_token()));
  }
  reader_ = std::jthread{[this, shares_desk] {
    std::vector<std::jthread> threads;
    guarded([&] {
      for (const auto& worker : workers_) {
        threads.emplace_back([&] { guarded([&] { jobs_.serve(*worker, stop_.get_token()); }); });
      }
      feed(shares_desk);
    });
    stop_.request_stop();
    threads.clear();
    const std::scoped_lock lock{mutex_};
    done_ = true;
    ended_.notify_all();
  }};
}

Pipeline::~Pipeline() { stop_.request_stop(); }

// The first error stops every thread, and is the one that is reported.
void Pipeline::guarded(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    {
      const std::scoped_lock lock{mutex_};
      if (!error_) error_ = std::current_exception();
    }
    stop_.request_stop();
  }
}

void Pipeline::prepare(const Block& first) {
  const Lanes::PlanPointer plan = loader_.plan_for(first.recipe());
  lanes_.prepare(plan, loader_.bank_for(first.layout->subbands), stop_.get_token());
  for (const auto& worker : workers_) worker->prepare(first.recipe(), plan);
  const std::scoped_lock lock{mutex_};
  started_ = Clock::now();
}

void Pipeline::feed(bool shares_desk) {
  const std::stop_token stop = stop_.get_token();
  const Appetite appetite{allotment_.group, allotment_.workers};
  std::vector<std::int64_t> ids = desk_.take(appetite, stop);
  if (!ids.empty()) prepare(schedule_.at(ids.front()));
  for (; !ids.empty(); ids = desk_.take(appetite, stop)) {
    loader_.load(ids);
    if (shares_desk) jobs_.wait_until_slack(allotment_.workers - 1, stop);
  }
  jobs_.wait_until_slack(0, stop);
}

bool Pipeline::wait_for(std::chrono::milliseconds time) {
  std::unique_lock lock{mutex_};
  ended_.wait_for(lock, time, [this] { return done_; });
  if (error_) std::rethrow_exception(error_);
  return done_;
}

std::optional<Clock::time_point> Pipeline::started() const {
  const std::scoped_lock lock{mutex_};
  return started_;
}

double Pipeline::weight_in_progress() const {
  double weight = 0;
  for (const auto& worker : workers_) weight += worker->weight_in_progress();
  return weight;
}

device::Profile Pipeline::profile() const {
  device::Profile profile = loader_.profile();
  for (const auto& worker : workers_) profile.add(worker->profile());
  // Stages are listed in the order in which samples meet them.
  const auto merge = std::ranges::find(profile.stages, "merge", &device::StageTime::name);
  const device::Profile after{{merge, profile.stages.end()}};
  profile.stages.erase(merge, profile.stages.end());
  profile.add(lanes_.profile());
  profile.add(after);
  return profile;
}

}  // namespace multibeam::search
