#pragma once

#include <map>

#include "src/sift/coverage.h"
#include "src/sift/signals.h"

// The steps that join the signals of one observation, in their order. docs/sameness.md has the
// model.
namespace multibeam::sift {

// In one beam, for as long as it stays on one target.
void join_in_time(Signals& signals);

// The folds and the teeth of each pulse train. Notes its best fold.
void join_trains(Signals& signals);

// What several beams show at once. Sets `multibeam`.
void join_beams(Signals& signals);

// Over gaps, and from scan to scan. Notes the other scans that show a signal.
void join_scans(Signals& signals);

// Where one scan cannot tell a wide line's drift from zero, several may.
void clear_zero_drifts(Signals& signals);

// For the rows that the search found in several scans together.
void note_joint_scans(Signals& signals, const Coverage& coverage);

// A row that stands for many lines.
struct CombRow {
  std::int64_t lines = 0;
  double spacing_hz = 0;
};

// The teeth of each comb. `comb_rows` goes by Trace::row.
void join_combs(Signals& signals, const std::map<std::uint32_t, CombRow>& comb_rows);

// The products of one clock. Notes the lines that belong to another's family.
void join_related_lines(Signals& signals);

// Sets `alias`, `iq_image` and `broadband`, for what other rows show to be a copy or a part.
void flag_copies(Signals& signals);

}  // namespace multibeam::sift
