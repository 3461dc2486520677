#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "io/results/run_record.h"
#include "src/search/layout/schedule.h"
#include "src/search/output/block_report.h"

namespace multibeam::search {

// The record of a run, with all that is known before its blocks are searched.
io::RunRecord opening_record(const Request& request, const Schedule& schedule,
                             const std::string& device);

bool has_damage(const io::RunRecord& record);

// Adds to an input's record what its blocks did and did not search. Neighbouring parts are joined,
// so the lists stay short however many blocks there are.
class Coverage {
 public:
  Coverage(io::InputRecord& record, const Selection& selection)
      : record_{record}, selection_{selection} {}

  // In the schedule's order. `report` is the block's last.
  void add(const Block& block, const BlockReport& report);
  void finish() { close_band(); }

 private:
  using Stream = std::tuple<int, int, int>;

  void add_workload(const Block& block, const io::Region& region);
  void close_band();

  io::InputRecord& record_;
  const Selection& selection_;
  // The band that is being added up, subband by subband.
  std::optional<Block> band_;
  io::Region band_region_;
  bool band_searched_ = false;
  std::vector<io::Omission> band_omissions_;
  // Where each stream's latest entry is in the record.
  std::map<Stream, std::size_t> last_searched_, last_omitted_;
};

}  // namespace multibeam::search
