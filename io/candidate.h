#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "detection.h"  // by its place beside this file, since both are installed

// A row that sift makes of detections. docs/sift.md describes its fields.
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
  // Its place in flag_names. There must be one.
  [[nodiscard]] std::size_t first() const { return std::countr_zero(bits_); }
  bool operator==(const Flags&) const = default;

  // "multibeam,dc"; empty if clean.
  [[nodiscard]] std::string text() const {
    std::string names;
    for (std::size_t index = 0; index < flag_names.size(); ++index) {
      if (contains(static_cast<Flag>(index)))
        names.append(names.empty() ? "" : ",").append(flag_names.at(index));
    }
    return names;
  }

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

}  // namespace multibeam::io
