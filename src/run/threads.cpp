#include "src/run/threads.h"

#include <tbb/concurrent_queue.h>

#include <algorithm>
#include <utility>

namespace multibeam::run {
namespace {

constexpr std::size_t most_rows_in_report = 8192;

class TaskReporter final : public Reporter {
 public:
  TaskReporter(std::int64_t task, double weight, TaskQueue& queue, std::atomic<double>& in_progress,
               std::stop_token stop)
      : part_{.head = {.task = task}},
        weight_{weight},
        queue_{queue},
        in_progress_{in_progress},
        stop_{std::move(stop)} {}

  void add(io::Detection row) override {
    if (stop_.stop_requested()) throw Stopped{};
    part_.rows.push_back(std::move(row));
    if (part_.rows.size() < most_rows_in_report) return;
    queue_.hand_in(encode({part_.head, std::exchange(part_.rows, {})}), stop_);
    ++part_.head.part;
  }

  void progress(double share) override {
    if (stop_.stop_requested()) throw Stopped{};
    in_progress_ += weight_ * (share - std::exchange(share_, share));
  }

  void finish(Report last) {
    for (io::Detection& row : last.rows) add(std::move(row));
    last.rows = std::move(part_.rows);
    last.head.task = part_.head.task;
    last.head.part = part_.head.part;
    last.head.last = true;
    in_progress_ -= weight_ * share_;
    queue_.hand_in(encode(std::move(last)), stop_);
  }

 private:
  Report part_;
  double weight_;
  double share_ = 0;
  TaskQueue& queue_;
  std::atomic<double>& in_progress_;
  std::stop_token stop_;
};

}  // namespace

Threads::Threads(const Search& search, TaskQueue& queue, bool shared)
    : search_{search}, queue_{queue} {
  for (const device::Gpu& gpu : search.plan().limits.gpus) {
    devices_.push_back({search.make_workers(gpu.index)});
  }
  if (devices_.empty()) devices_.push_back({search.make_workers(std::nullopt)});
  for (Device& device : devices_) {
    loaders_.emplace_back([this, &device, shared] { feed(device, shared); });
  }
}

void Threads::change(const std::function<void()>& state) {
  const std::scoped_lock lock{mutex_};
  state();
  changed_.notify_all();
}

// The first error stops every thread, and is the one that is reported.
void Threads::guarded(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    change([&] { error_ = error_ ? error_ : std::current_exception(); });
    stop_.request_stop();
  }
}

void Threads::do_job(Job job, std::span<const std::int64_t> tasks, int worker) {
  std::deque<TaskReporter> reporters;
  std::vector<Reporter*> lent;
  for (const std::int64_t task : tasks) {
    lent.push_back(&reporters.emplace_back(task, search_.task(task).weight, queue_,
                                           weight_in_progress_, stop_.get_token()));
    reporters.back().progress(0);
  }
  std::vector<Report> reports = std::exchange(job.run, nullptr)(worker, lent);
  for (std::size_t at = 0; at < tasks.size(); ++at) reporters[at].finish(std::move(reports[at]));
}

std::vector<std::int64_t> Threads::await_batch(Device& device, std::int64_t most_unfinished) {
  const std::stop_token stop = stop_.get_token();
  for (;;) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, stop,
                  [&] { return device.wakings > 0 && device.unfinished <= most_unfinished; });
    if (stop.stop_requested()) throw Stopped{};
    lock.unlock();
    std::vector<std::int64_t> tasks = queue_.take(search_.plan().workers, stop);
    change([&] {
      device.unfinished += std::ssize(tasks);
      if (tasks.empty()) --device.wakings;
    });
    if (!tasks.empty()) return tasks;
  }
}

void Threads::feed(Device& device, bool shared) {
  using Work = std::pair<Job, std::vector<std::int64_t>>;  // one with no tasks ends a worker
  tbb::concurrent_bounded_queue<Work> jobs;
  const auto work = [&](int worker) {
    for (Work next; jobs.pop(next), !next.second.empty();) {
      guarded([&] { do_job(std::move(next.first), next.second, worker); });
      change([&] { device.unfinished -= std::ssize(next.second); });
    }
  };
  const int workers = search_.plan().workers;
  std::vector<std::jthread> threads;
  guarded([&] {
    std::vector<std::int64_t> tasks = await_batch(device, 0);
    device.workers->prepare(tasks.front());
    while (std::ssize(threads) < workers) threads.emplace_back(work, threads.size());
    change([&] { started_ = started_.value_or(device::Clock::now()); });
    for (;;) {
      auto first = tasks.begin();
      for (Job& job : device.workers->load(tasks, stop_.get_token())) {
        const auto end = first + static_cast<std::ptrdiff_t>(job.tasks);
        jobs.emplace(std::move(job), std::vector(std::exchange(first, end), end));
      }
      const std::int64_t ahead = shared ? std::ssize(tasks) / 2 - 1 : std::ssize(tasks);
      tasks = await_batch(device, workers + ahead);
    }
  });
  for (std::size_t ended = 0; ended < threads.size(); ++ended) jobs.emplace();
}

void Threads::wake() {
  change([&] {
    for (Device& device : devices_) ++device.wakings;
  });
}

bool Threads::wait_for(std::chrono::milliseconds time) {
  const auto is_idle = [](const Device& each) { return each.wakings == 0 && each.unfinished == 0; };
  std::unique_lock lock{mutex_};
  const bool done = changed_.wait_for(
      lock, time, [&] { return error_ || std::ranges::all_of(devices_, is_idle); });
  if (error_) std::rethrow_exception(error_);
  return done;
}

std::optional<device::Clock::time_point> Threads::started() const {
  const std::scoped_lock lock{mutex_};
  return started_;
}

device::Profile Threads::profile() const {
  device::Profile profile;
  for (const Device& device : devices_) profile.add(device.workers->profile());
  return profile;
}

}  // namespace multibeam::run
