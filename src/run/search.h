#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <stop_token>
#include <vector>

#include "src/run/planner.h"
#include "src/run/report.h"
#include "src/run/request.h"
#include "src/run/sources.h"

// All that the runner asks of a kind of search: what identifies it, which tasks it has, and workers
// that turn a task into a report.
namespace multibeam::run {

// Unwinds a thread whose run has been asked to stop.
struct Stopped : std::exception {};

// One piece of a search. Its rows must not depend on which other tasks are run, or where.
struct Task {
  int input = 0;
  io::Region region;   // what it answers for; the regions of an input's tasks do not overlap
  double weight = 0;   // its cost, in any unit
  double samples = 0;  // of the recording
};

// Where a worker sends what it has so far. Both may throw Stopped.
class Reporter {
 public:
  virtual ~Reporter() = default;
  virtual void add(io::Detection row) = 0;
  virtual void progress(double share) = 0;
};

struct Job {
  // On the thread of worker number `worker`. Returns the rest of each task's report.
  std::function<std::vector<Report>(int worker, std::span<Reporter* const> reporters)> run;
  std::size_t tasks = 1;
};

// The workers of one device, as many as the plan has. The runner gives each a thread, and has one
// more for load().
class Workers {
 public:
  virtual ~Workers() = default;
  // Allocates and plans for tasks like this one, before the clock starts.
  virtual void prepare(std::int64_t task) = 0;
  // Reads what the tasks of one batch share, while earlier jobs run, and gives jobs for them in
  // their order. It may wait for earlier jobs to free memory, and throw Stopped.
  virtual std::vector<Job> load(std::span<const std::int64_t> tasks,
                                const std::stop_token& stop) = 0;
  // While no job runs.
  [[nodiscard]] virtual device::Profile profile() const = 0;
};

// Tasks are numbered from 0 in the order of the output, so by input first.
class Search {
 public:
  virtual ~Search() = default;

  // With the request's selection, these identify the search.
  [[nodiscard]] virtual const std::vector<Source>& sources() const = 0;

  [[nodiscard]] virtual std::int64_t tasks() const = 0;  // at least one
  [[nodiscard]] virtual Task task(std::int64_t id) const = 0;
  // One past the last task that is best read together with this one.
  [[nodiscard]] virtual std::int64_t batch_end(std::int64_t id) const { return id + 1; }
  // Earlier tasks that may find the same signals. A shard runs those of its own tasks too.
  [[nodiscard]] virtual std::vector<std::int64_t> neighbours(std::int64_t /*id*/) const {
    return {};
  }
  // A test for the rows of a task that repeat one of `earlier`, its neighbours' rows.
  [[nodiscard]] virtual std::function<bool(const io::Detection&)> repeats(
      std::int64_t /*id*/, std::vector<io::Detection>&& /*earlier*/) const {
    return [](const io::Detection& /*row*/) { return false; };
  }
  // Adds to the record the chances that noise had in the `kept` part of a task's region.
  virtual void add_trials(std::int64_t id, const io::Region& kept,
                          io::InputRecord& record) const = 0;

  [[nodiscard]] virtual const ResourcePlan& plan() const = 0;
  // What one process would do for the tasks that `to_do` picks. The runner adds what the plan says.
  [[nodiscard]] virtual Forecast forecast(const std::function<bool(std::int64_t)>& to_do) const = 0;
  // Better seconds for that, from running a little of the work. It may take a second or two.
  [[nodiscard]] virtual double timed_seconds(const std::function<bool(std::int64_t)>& to_do) const {
    return forecast(to_do).seconds;
  }
  // For that GPU, or the CPU.
  [[nodiscard]] virtual std::unique_ptr<Workers> make_workers(std::optional<int> gpu) const = 0;

  // Takes up more of an input that is still arriving, while no task is in hand. The tasks that were
  // done stay as they were, and so do the plan and the workers.
  virtual void extend(const Request& /*longer*/) {
    throw std::logic_error{"this kind of search needs all of its input"};
  }
};

// Opens the inputs and plans their search. Throws io::InputError.
using OpenSearch = std::function<std::unique_ptr<Search>(const Request&, const Observer&)>;

}  // namespace multibeam::run
