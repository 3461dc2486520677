#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "io/recording.h"
#include "io/settings/plan_rules.h"
#include "io/settings/settings.h"
#include "io/spectra/filterbank.h"

// The record of a run, which every result carries: its inputs, settings and trials.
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
  double share = 1;      // of the region's pixels, not counting those that other omissions hold
  bool operator==(const Omission&) const = default;
};

// The reason for what a selection left out.
inline constexpr std::string_view not_selected = "not selected";

// Whether the region leaves out a part of a filterbank's band.
bool is_part_of_band(const Region& region, const FilterbankInfo& filterbank);

// Independent chances that noise had to pass one threshold.
struct Trials {
  Kind kind{};
  double log_chance = 0;  // of each
  double count = 0;
  bool operator==(const Trials&) const = default;
};

// The chance of a Gaussian's fit must be sampled, which is left to those who need it.
struct GaussianTrials {
  int points = 0;
  int spectra_per_point = 0;
  int half_width = 0;
  double sigma = 0;
  double power_threshold = 0;
  double peak_threshold = 0;
  double chisqr_threshold = 0;
  double null_chisqr_threshold = 0;
  double count = 0;
  bool operator==(const GaussianTrials&) const = default;
};

// The trials in one block at one FFT length, and what the tails of its rows depend on.
struct LengthTrials {
  std::int64_t fft_length = 0;
  double window_spectra = 0;
  double triplet_threshold = 0;
  std::vector<Trials> trials;
  std::optional<GaussianTrials> gaussians;
  std::optional<Trials> followed;  // carriers that reach their coherent_power
  double limit_cn0_hz = 0;         // half of all steady tones are found at it; 0 with no carriers
  bool operator==(const LengthTrials&) const = default;
};

// The blocks that were searched under one plan, which can be made again from this.
struct Workload {
  Settings settings;  // as chosen for these blocks
  std::int64_t block_samples = 0;
  double sample_rate_hz = 0;  // of a block, so of a subband if the band was cut
  int polarizations = 1;
  double angle_range_deg = 0;
  std::optional<double> beam_width_deg;
  PlanRules rules;
  // Summed over times, beams, channels and subbands, but not polarisations. A block counts by the
  // share of its time and band whose detections were kept.
  double blocks = 0;
  std::vector<LengthTrials> lengths;  // none in results from before they were recorded
  bool operator==(const Workload&) const = default;
};

bool same_plan(const Workload& a, const Workload& b);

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
  // Of a filterbank, whose `info` gives only its band, its span and its one beam.
  std::optional<FilterbankInfo> filterbank;
  // For a search that leaves no workloads: how many independent chances noise had to make a
  // carrier. The `score` of each is then -ln of the chance that one trial reaches it.
  double carrier_trials = 0;
  std::string fingerprint;  // see fingerprint.h; empty in results from before it was recorded
};

// The record of a filterbank of which nothing has been searched yet.
InputRecord input_record_of(const FilterbankInfo& filterbank, const RecordingOverrides& overrides);

// The format of an input that is known only from another program's table of hits. Its band is made
// up, so the filterbank that it came from is known by its start and its pixels.
inline constexpr std::string_view hit_table_format = "turboSETI hits";
bool is_scan_of_hit_table(const InputRecord& input, const Filterbank* filterbank);

struct Shard {
  int index = 0;
  int count = 1;
  bool operator==(const Shard&) const = default;
};

// Half of all steady tones from one target are found at this strength, in its least sensitive scan.
// What is not known is unset.
struct Limit {
  std::string target;
  std::optional<double> ra_deg, dec_deg;
  std::optional<double> sefd_jy, distance_pc;
  std::optional<double> cn0_hz, flux_w_m2, eirp_w;  // with no drift
  std::optional<double> fast_cn0_hz;                // at the fastest that was searched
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
  bool overflowed = false;                   // a work unit stopped at max_signals
  std::vector<std::filesystem::path> masks;  // that sift used, as absolute paths
  std::vector<Limit> limits;                 // that sift worked out, for each target
};

std::string to_json_text(const RunRecord& record);
// Only what differs from the defaults, so that a later release with more keys gives the same text.
std::string departures_text(const Settings& settings);
std::string departures_text(const InputRecord& input);
// Only those that are set.
nlohmann::ordered_json to_json(const RecordingOverrides& overrides);
RecordingOverrides overrides_from(const nlohmann::ordered_json& json);
// `file` is named in errors.
RunRecord run_record_from_json(const std::string& text, const std::string& file);
RunRecord run_record_from(const nlohmann::ordered_json& json, const std::string& file);

}  // namespace multibeam::io
