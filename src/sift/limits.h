#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/candidate.h"
#include "io/frequency_mask.h"
#include "io/results/run_record.h"
#include "src/sift/calibration.h"

// What a search covered, and the weakest tone that it would have found.
namespace multibeam::sift {

// The sky frequencies that were searched, or all of the input's if its record does not say.
std::vector<io::FrequencyRange> bands_of(const io::InputRecord& input);

std::set<int> searched_beams(const io::InputRecord& input);

// Of all ON scans.
io::FrequencyMask searched_band(const io::RunRecord& record);

// Of all ON scans. A time that several recordings or beams share counts once, and one at
// which all of a filterbank's searched band is missing does not count.
double searched_time_s(const io::RunRecord& record);

double width_hz(const io::FrequencyMask& band);

// The share of `whole` that `part` covers.
double share_in(const io::FrequencyMask& part, const io::FrequencyMask& whole);

// Of the ON scans' band and time, as far as it was selected.
double share_lost(const io::RunRecord& record);

// Adds up the band that lies under flagged candidates which noise would not give.
class FlaggedBand {
 public:
  explicit FlaggedBand(const io::RunRecord& record) : record_{record} {}

  void add(const io::Candidate& row);
  [[nodiscard]] double share() const;

 private:
  const io::RunRecord& record_;
  std::vector<io::FrequencyRange> ranges_;
};

double fastest_drift_hz_s(const io::RunRecord& record);

// The C/N0 at which half of all steady tones of this drift are detected, in the least sensitive ON
// scan. A filterbank's missing pixels count as if they were spread evenly over what was searched.
// Unset if the record does not say, or no carriers were sought.
std::optional<double> limit_cn0_hz(const io::RunRecord& record, double drift_hz_s);

// The C/N0 of a carrier or a spike, from its row alone. NaN for other kinds.
double cn0_hz_of(const io::Detection& row, const io::InputRecord& input);

// For each target of the ON scans.
std::vector<io::Limit> limits_of(const io::RunRecord& record, const Calibrations& calibrations);

// A sentence on limit_cn0_hz(), at no drift and at the fastest. Empty if it is not known.
std::string limit_text(const io::RunRecord& record, const Calibration& calibration);

}  // namespace multibeam::sift
