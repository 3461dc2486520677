#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "io/detection.h"
#include "io/results/run_record.h"

namespace multibeam::scans {

// The inputs that start together, and are all ON or all OFF.
struct Scan {
  double start_s = 0;
  bool is_off = false;
  std::size_t visit = 0;  // shared by scans of one target that follow one another
  std::vector<int> inputs;
};

// Numbers the scans and the beams of all inputs, and knows which look at the same sky. A pointing
// is one beam of one recording; a recording that was searched in several runs still has each
// pointing once.
class Pointings {
 public:
  explicit Pointings(const io::RunRecord& record);

  // The row's input must be in the record.
  std::uint32_t add(const io::Detection& row);
  std::uint32_t add(int input, int beam) { return add({.input = input, .beam = beam}); }

  [[nodiscard]] const io::RunRecord& record() const { return record_; }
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
  // In the order of time, without the inputs that could not be opened.
  [[nodiscard]] std::span<const Scan> scans() const { return scans_; }
  [[nodiscard]] std::uint32_t scan(std::uint32_t pointing) const {
    return scan_of_input_[pointings_[pointing].input];
  }
  [[nodiscard]] std::size_t visit(std::uint32_t pointing) const {
    return scans_[scan(pointing)].visit;
  }
  [[nodiscard]] bool has_off_scans() const { return has_off_scans_; }
  // Even if none could be opened.
  [[nodiscard]] bool has_off_inputs() const { return has_off_inputs_; }
  [[nodiscard]] bool is_off(std::uint32_t pointing) const { return input(pointing).off_source; }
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

  // One pointing, or the same beam in scans of one target with no other between them.
  [[nodiscard]] bool continues(std::uint32_t a, std::uint32_t b) const {
    return a == b || (visit(a) == visit(b) && same_target(a, b));
  }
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

  void list_scans();
  // Between the edges of two beams: negative if they overlap, nothing if it is not known.
  [[nodiscard]] std::optional<double> clearance_deg(std::uint32_t a, std::uint32_t b) const;

  const io::RunRecord& record_;
  std::vector<std::size_t> first_use_;  // of each input's recording
  std::vector<double> starts_s_;        // by input
  const io::InputRecord* first_untimed_ = nullptr;
  std::map<std::pair<std::size_t, std::int32_t>, std::uint32_t> numbers_;
  std::vector<Pointing> pointings_;
  std::vector<Scan> scans_;
  bool has_off_scans_ = false;
  bool has_off_inputs_ = false;
  std::vector<std::uint32_t> scan_of_input_;
};

inline bool was_opened(const io::InputRecord& input) { return input.info.sample_rate_hz > 0; }

}  // namespace multibeam::scans
