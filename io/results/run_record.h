#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/recording.h"
#include "io/settings/settings.h"

namespace multibeam::io {

inline constexpr int all_streams = -1;

// A part of a recording.
struct Region {
  int beam = all_streams;
  int polarization = all_streams;
  int channel = all_streams;
  double start_s = 0;
  double end_s = 0;
  double low_hz = 0;  // sky frequencies
  double high_hz = 0;
  bool operator==(const Region&) const = default;
};

struct Omission {
  Region region;
  std::string reason;
  bool damaged = false;  // as opposed to a gap, a dead beam or a part that was not selected
  bool operator==(const Omission&) const = default;
};

// The blocks that were searched under one plan. The plan can be made again from this, which is how
// sifting knows the number of chances that noise had.
struct Workload {
  Settings settings;  // as chosen for these blocks
  std::int64_t block_samples = 0;
  double sample_rate_hz = 0;  // of a block, so of a subband if the band was cut
  int polarizations = 1;
  double angle_range_deg = 0;
  std::optional<double> beam_width_deg;
  bool work_unit_rules = false;
  // Summed over times, beams, channels and subbands, but not polarisations. A block counts by the
  // share of its time and band whose detections were kept.
  double blocks = 0;
  bool operator==(const Workload&) const = default;
};

// What Detection::input points at.
struct InputRecord {
  // Its path is absolute. An input that could not be opened has a path and nothing else.
  RecordingInfo info;
  RecordingOverrides overrides;
  std::vector<Workload> workloads;
  std::vector<Region> searched;
  std::vector<Omission> not_searched;
  std::vector<std::string> notes;  // what was scaled to the recording, and which kinds are off
  bool off_source = false;         // among candidates: an OFF scan
};

struct Shard {
  int index = 0;
  int count = 1;
  bool operator==(const Shard&) const = default;
};

// All that is needed to judge a result and to repeat the run.
struct RunRecord {
  std::string program_version;
  std::string command;  // as typed; may be empty
  std::string device;
  std::string preset;  // empty under a work unit's own header
  Settings settings;   // as asked
  std::vector<InputRecord> inputs;
  std::vector<std::string> notes;
  Shard shard;
  bool overflowed = false;  // a work unit stopped at max_signals
};

std::string to_json_text(const RunRecord& record);
// `origin` names the text's file in errors.
RunRecord run_record_from_json(const std::string& text, const std::string& origin);

}  // namespace multibeam::io
