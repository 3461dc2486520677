#pragma once

#include <map>
#include <tuple>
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
  Coverage(const Search& search, io::InputRecord& record, const Selection& selection)
      : search_{search}, record_{record}, selection_{selection} {}

  // Each task's last report, in the order of the tasks.
  void add(const Report& report);
  void finish();

 private:
  using Stream = std::tuple<int, int, int>;

  void close_band();
  void add_of_filterbank(const Report& report, const io::Region& kept, double rounding_hz);
  void join_bands(double rounding_hz);

  const Search& search_;
  io::InputRecord& record_;
  const Selection& selection_;
  // The band that is being added up, task by task.
  io::Region band_region_;
  bool band_searched_ = false;
  std::vector<io::Omission> band_omissions_;
  // Where each stream's latest entry is in the record.
  std::map<Stream, std::size_t> last_searched_, last_omitted_;

  // A filterbank's parts have bands of their own, and wait here to be joined by sorting. Those that
  // were searched have no reason.
  std::vector<io::Omission> searched_parts_, omitted_parts_;
  std::size_t joined_parts_ = 0;  // how many the last joining left
};

}  // namespace multibeam::run
