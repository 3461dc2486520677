#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/candidate.h"
#include "io/results/run_record.h"
#include "io/results/table.h"

// Files of candidates, and what is read off a row and its input.
namespace multibeam::io {

// Throws InputError for a name that is no flag.
Flags flags_from_text(std::string_view text);

// For a candidate's `source_name` and `file`.
std::string source_name_of(const InputRecord& input);
std::string file_name_of(const InputRecord& input);

// What a beam looks at: the source of its recording, or the one that an array's recipe names.
std::string target_of(const InputRecord& input, int beam);

// The longest stretch that the search took at once. 0 if the record does not say.
double block_duration_s(const InputRecord& input);

// The rate of the samples in a block. 0 if the record does not say.
double searched_rate_hz(const InputRecord& input);

// How long a candidate's strongest detection lasted, at most.
double strongest_duration_s(const Detection& row, const InputRecord& input);

// The excess over the noise, in the noise's standard deviations, whether or not the row has an snr.
double snr_of(const Detection& row, const InputRecord& input);

// Where a frequency of the row lies, in the terms of turboSETI and seticore.
struct ChannelPlace {
  double coarse = 0;
  double fine = 0;  // within that
};
ChannelPlace place_of(double frequency_hz, const Detection& row, const InputRecord& input);

// For create_table() and open_table(), whose rows are then Candidates.
const TableLayout& candidate_layout();
// That, or else the layout of detections.
const TableLayout& layout_named(std::string_view name);

struct CandidateList {
  RunRecord record;
  std::vector<Candidate> candidates;
};

bool holds_candidates(const std::filesystem::path& path);

// Throws InputError, also for a file of detections.
std::unique_ptr<TableReader> open_candidates(const std::filesystem::path& path);

}  // namespace multibeam::io
