#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/detection.h"
#include "io/results/run_record.h"
#include "io/results/table.h"

// Candidates: the rows that sift makes of detections, and what is read off a row and its input.
namespace multibeam::io {

// Why a candidate looks like interference.
enum class Flag : std::uint8_t {
  multibeam,
  off_source,
  zero_drift,
  dc,
  iq_image,
  masked,
  broadband,
  alias,
  family,
  incoherent,
  crossing,
  crowded
};

inline constexpr std::array<std::string_view, 12> flag_names{
    "multibeam", "off_source", "zero_drift", "dc",         "iq_image", "masked",
    "broadband", "alias",      "family",     "incoherent", "crossing", "crowded"};

class Flags {
 public:
  void erase(Flag flag) { bits_ &= ~bit(flag); }
  void insert(Flag flag) { bits_ |= bit(flag); }
  void insert(Flags flags) { bits_ |= flags.bits_; }
  [[nodiscard]] bool contains(Flag flag) const { return (bits_ & bit(flag)) != 0; }
  [[nodiscard]] bool empty() const { return bits_ == 0; }
  bool operator==(const Flags&) const = default;

  [[nodiscard]] std::string text() const;  // "multibeam,dc"; empty if clean
  // Throws InputError for a name that is no flag.
  static Flags from_text(std::string_view text);

 private:
  static unsigned bit(Flag flag) { return 1U << static_cast<unsigned>(flag); }
  std::uint16_t bits_ = 0;
};

inline constexpr double significant_false_alarms = 0.01;
inline constexpr std::size_t longest_reason_bytes = 112;

// The detections of one signal: the strongest of them, with duration_s widened to span them all.
struct Candidate : Detection {
  std::int64_t rank = 0;        // from 1; clean candidates come first
  std::int32_t beams = 1;       // how many beams saw it
  std::int64_t detections = 1;  // how many were joined
  double false_alarms = 0;      // how many as strong noise alone would give in the whole search
  double significance = 0;      // -log10(false_alarms), which goes on where that underflows
  Flags flags;
  std::int32_t on_scans = 1;                         // how many ON scans show it
  double barycentric_frequency_hz = not_applicable;  // at time_s
  double barycentric_drift_hz_s = not_applicable;
  double flux_w_m2 = not_applicable;
  double eirp_w = not_applicable;
  double coherent_ratio = not_applicable;  // the beam's excess power over the incoherent sum's
  double off_scans = not_applicable;       // how many show it, if any could be checked
  double false_events = not_applicable;    // how many as good the interference would give
  std::string id;
  std::string source_name;
  std::string file;
  std::string reason;  // the evidence for each flag, and what could not be checked

  // Neither interference nor, most likely, noise.
  [[nodiscard]] bool stands_out() const {
    return flags.empty() && false_alarms < significant_false_alarms;
  }
};

// For a candidate's `source_name` and `file`.
std::string source_name_of(const InputRecord& input);
std::string file_name_of(const InputRecord& input);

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
