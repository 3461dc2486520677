#pragma once

#include <functional>
#include <span>

#include "src/sift/row_store.h"
#include "src/sift/verdicts.h"

// From signals to ranked rows.
namespace multibeam::sift {

// By rank, a bounded number at a time. Their fluxes and barycentric frequencies are left to `take`,
// which is given each one's C/N0. Without `knows_trials`, false_alarms is empty.
using TakeCandidates =
    std::function<void(std::span<io::Candidate>, std::span<const double> cn0_hz)>;
void hand_over_candidates(const Signals& signals, const Verdicts& verdicts, const RowStore& rows,
                          bool knows_trials, const TakeCandidates& take);

// The lines that stand out from noise and that only OFF scans show. They have no rank.
void hand_over_off_lines(const Signals& signals, const RowStore& rows,
                         const std::function<void(const io::Candidate&)>& take);

}  // namespace multibeam::sift
