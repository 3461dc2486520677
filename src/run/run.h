#pragma once

#include "io/results/results.h"
#include "src/run/destination.h"
#include "src/run/remote_queue.h"
#include "src/run/threads.h"

// Runs any search: threads, journal, resuming, shards, ranks, progress and the output.
namespace multibeam::run {

// Of the tasks that `to_do` picks. The observer is warned of the inputs' flaws, and of a long run.
Forecast forecast_for(const Request& request, const Search& search, const Observer& observer,
                      const std::function<bool(std::int64_t)>& to_do);
// Of all the tasks of the request's shard.
Forecast forecast_search(const OpenSearch& open, const Request& request, const Observer& observer);

// `finish` writes whatever else the run owes, once the observer has found all rows. The run can be
// resumed until it returns.
using Finish = std::function<void(const Outcome&)>;
Outcome run_search(const OpenSearch& open, const Request& asked, const Observer& observer,
                   const Finish& finish = {});

// A search on its way from tasks to the output, on rank 0. Its workers last as long as it does, so
// an input that is still arriving only adds tasks. It borrows the search and the observer.
class Run {
 public:
  // `record` is the opening one. With no `journal` path the run cannot be resumed. Throws
  // io::InputError if the output cannot be written, or the journal is another search's.
  Run(const Search& search, Request request, const Observer& observer, const ShardTasks& tasks,
      const io::RunRecord& record, const std::filesystem::path& journal);

  // Says what is left to do.
  void announce() const;
  // Adds the tasks up to `end`, once the search has been extended.
  void add_tasks(std::int64_t end);
  // Returns when all tasks so far are in the journal.
  void finish_tasks();
  // Once no more will come, so that their memory is free for the writing.
  void dismiss_workers();
  // The rows of some finished tasks, and `record` with what those searched.
  [[nodiscard]] io::Result result_of(const ShardTasks& some, io::RunRecord record) const;
  // Writes all rows so far, in place of what it wrote before, and gives them to `found`.
  Outcome write(io::RunRecord record, const Observer::Rows& found);
  // Once all that the run owes is written.
  void discard_journal() { journal_.discard(); }

 private:
  [[nodiscard]] Progress progress() const;

  const Search& search_;
  Request request_;
  const Observer& observer_;
  ShardTasks tasks_;
  std::optional<Destination> destination_;  // none between one writing and the next
  Journal journal_;
  JournalQueue queue_;
  std::optional<QueueServer> server_;
  std::optional<Threads> threads_;
  device::Profile profile_;  // of workers that were dismissed
  double busy_s_ = 0;
};

}  // namespace multibeam::run
