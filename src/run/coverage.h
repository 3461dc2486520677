#pragma once

#include <map>
#include <utility>
#include <vector>

#include "io/results/run_record.h"
#include "src/run/search.h"

namespace multibeam::run {

// The record of a run, with all that is known before its tasks are searched.
io::RunRecord opening_record(const Request& request, const Search& search);

bool has_damage(const io::RunRecord& record);

// Adds to an input's record what its tasks did and did not search. Neighbouring parts are joined,
// so the lists stay short however many tasks there are.
class Coverage {
 public:
  Coverage(const Search& search, io::InputRecord& record, const Selection& selection);

  // Each task's last report, in the order of the tasks.
  void add(const Report& report);
  void finish();

 private:
  void add_parts(const Report& report, const io::Region& kept);
  void join();

  const Search& search_;
  io::InputRecord& record_;
  const Selection& selection_;
  double rounding_hz_;
  // These wait here to be joined by sorting. Those that were searched have no reason.
  std::vector<io::Omission> searched_parts_, omitted_parts_;
  std::size_t joined_parts_ = 0;                       // how many the last joining left
  double start_s_ = 0;                                 // of the last task
  std::map<std::pair<int, int>, std::size_t> places_;  // of each beam and channel, among the tasks
};

}  // namespace multibeam::run
