#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "io/detection.h"
#include "io/results/run_record.h"

namespace multibeam::sift {

// Numbers the beams of all inputs, and knows which look at the same sky. A pointing is one beam of
// one recording; a recording that was searched in several runs still has each pointing once.
class Pointings {
 public:
  explicit Pointings(const io::RunRecord& record);

  // The row's input must be in the record.
  std::uint32_t add(const io::Detection& row);
  std::uint32_t add(int input, int beam) { return add({.input = input, .beam = beam}); }

  [[nodiscard]] std::size_t size() const { return pointings_.size(); }
  [[nodiscard]] const io::InputRecord& input(std::uint32_t pointing) const {
    return record_.inputs[pointings_[pointing].input];
  }
  [[nodiscard]] std::size_t input_index(std::uint32_t pointing) const {
    return pointings_[pointing].input;
  }

  [[nodiscard]] int beam(std::uint32_t pointing) const { return pointings_[pointing].beam; }
  // On one clock. An input with no start time is put far from all others.
  [[nodiscard]] double start_s(std::uint32_t pointing) const {
    return starts_s_[pointings_[pointing].input];
  }
  // If any input has no start time, the gaps between scans are unknown. Less this, all scans start
  // together. It is 0 otherwise.
  [[nodiscard]] double unknown_start_s(std::uint32_t pointing) const {
    return first_untimed_ != nullptr ? start_s(pointing) : 0;
  }
  [[nodiscard]] const io::InputRecord* first_untimed() const { return first_untimed_; }
  [[nodiscard]] double band_hz(std::uint32_t pointing) const;
  [[nodiscard]] double separation_deg(std::uint32_t a, std::uint32_t b) const;  // NaN if unknown

  // Whether they are known to share no sky, even if the telescope moved for `within_s`.
  [[nodiscard]] bool point_apart(std::uint32_t a, std::uint32_t b, double within_s) const;

  // One pointing, or the same beam in two scans of one target.
  [[nodiscard]] bool same_target(std::uint32_t a, std::uint32_t b) const;

  // Whether one source on the sky cannot have lit all these pointings within `within_s`.
  [[nodiscard]] bool rule_out_sky(std::span<const std::uint32_t> pointings, double within_s) const;

 private:
  struct Pointing {
    std::size_t input;
    std::int32_t beam;
    double ra_deg, dec_deg;  // NaN if unknown
  };

  // Between the edges of two beams: negative if they overlap, nothing if it is not known.
  [[nodiscard]] std::optional<double> clearance_deg(std::uint32_t a, std::uint32_t b) const;

  const io::RunRecord& record_;
  std::vector<std::size_t> first_use_;  // of each input's recording
  std::vector<double> starts_s_;        // by input
  const io::InputRecord* first_untimed_ = nullptr;
  std::map<std::pair<std::size_t, std::int32_t>, std::uint32_t> numbers_;
  std::vector<Pointing> pointings_;
};

}  // namespace multibeam::sift
