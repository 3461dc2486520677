#pragma once

#include "io/results/results.h"
#include "src/run/journal.h"
#include "src/run/search.h"

namespace multibeam::run {

// A run whose input is still arriving. Each step takes a search of a longer input, whose first
// tasks are those of the step before. The output is whole after every step.
class GrowingRun {
 public:
  // Throws io::InputError if the output of a search like `example` cannot be written.
  GrowingRun(Request request, const Search& example, const Observer& observer);

  // Runs the tasks up to `end`, and gives their rows. The record has the trials of the whole run.
  io::Result advance(const Search& search, std::int64_t end);
  // Writes all rows so far. After the last step, the observer finds them.
  Outcome write(const Search& search, bool is_last);

 private:
  Request request_;
  const Observer& observer_;
  Journal journal_{{}, {"growing"}, 0, Journal::Start::replace};
  std::int64_t done_ = 0;
  Outcome totals_;
  std::vector<io::Workload> workloads_;  // so far
};

}  // namespace multibeam::run
