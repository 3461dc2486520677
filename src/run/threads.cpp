#include "src/run/threads.h"

#include <tbb/concurrent_queue.h>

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

Threads::Threads(const Search& search, std::vector<std::unique_ptr<Workers>> devices,
                 TaskQueue& queue, bool shared)
    : search_{search}, devices_{std::move(devices)}, queue_{queue} {
  for (const std::unique_ptr<Workers>& workers : devices_) {
    loaders_.emplace_back([this, &workers, shared] {
      guarded([&] { feed(*workers, shared); });
      const std::scoped_lock lock{mutex_};
      ++devices_done_;
      changed_.notify_all();
    });
  }
}

// The first error stops every thread, and is the one that is reported.
void Threads::guarded(const std::function<void()>& work) {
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

void Threads::do_task(std::int64_t task, Job job, int worker) {
  TaskReporter reporter{task, search_.task(task).weight, queue_, weight_in_progress_,
                        stop_.get_token()};
  reporter.progress(0);
  reporter.finish(std::exchange(job, nullptr)(worker, reporter));
}

void Threads::feed(Workers& workers, bool shared) {
  const std::stop_token stop = stop_.get_token();
  std::vector<std::int64_t> tasks = queue_.take(workers.count(), stop);
  if (tasks.empty()) return;
  workers.prepare(tasks.front());

  tbb::concurrent_bounded_queue<std::pair<std::int64_t, Job>> jobs;  // an empty job ends a worker
  std::int64_t unfinished = 0;
  const auto work = [&](int worker) {
    for (std::pair<std::int64_t, Job> next; jobs.pop(next), next.second;) {
      guarded([&] { do_task(next.first, std::move(next.second), worker); });
      const std::scoped_lock lock{mutex_};
      --unfinished;
      changed_.notify_all();
    }
  };
  std::vector<std::jthread> threads;
  guarded([&] {
    while (std::ssize(threads) < workers.count()) threads.emplace_back(work, threads.size());
    std::unique_lock lock{mutex_};
    if (!started_) started_ = device::Clock::now();
    while (!tasks.empty()) {
      unfinished += std::ssize(tasks);
      lock.unlock();
      std::vector<Job> loaded = workers.load(tasks, stop);
      for (std::size_t index = 0; index < tasks.size(); ++index) {
        jobs.emplace(tasks[index], std::move(loaded[index]));
      }
      const std::int64_t ahead = shared ? std::ssize(tasks) / 2 : std::ssize(tasks) + 1;
      lock.lock();
      changed_.wait(lock, stop, [&] { return unfinished < workers.count() + ahead; });
      if (stop.stop_requested()) throw Stopped{};
      lock.unlock();
      tasks = queue_.take(workers.count(), stop);
      lock.lock();
    }
  });
  for (std::size_t ended = 0; ended < threads.size(); ++ended) jobs.emplace();
}

bool Threads::wait_for(std::chrono::milliseconds time) {
  std::unique_lock lock{mutex_};
  const bool done = changed_.wait_for(lock, time, [&] { return devices_done_ == devices_.size(); });
  if (error_) std::rethrow_exception(error_);
  return done;
}

std::optional<device::Clock::time_point> Threads::started() const {
  const std::scoped_lock lock{mutex_};
  return started_;
}

device::Profile Threads::profile() const {
  device::Profile profile;
  for (const std::unique_ptr<Workers>& workers : devices_) profile.add(workers->profile());
  return profile;
}

}  // namespace multibeam::run
