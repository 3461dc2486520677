#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "io/detection.h"
#include "io/results/run_record.h"
#include "src/statistics/tails.h"

namespace multibeam::sift {

// How often noise alone would give a detection in a whole search, worked out from the trials that
// the search recorded. OFF scans are not counted. docs/sift.md gives the method.
class NoiseModel {
 public:
  explicit NoiseModel(const io::RunRecord& record);

  // False if the record does not say what was searched. A search is then taken to be one trial.
  [[nodiscard]] bool knows_trials() const { return knows_trials_; }

  // How many candidates of this kind noise would give in all.
  [[nodiscard]] double expected(io::Kind kind) const;

  // -log10 of the number of candidates, of any kind, that noise would make as strong as this.
  [[nodiscard]] double significance(const io::Detection& row) const;

 private:
  // What the tails of one FFT length depend on, beyond a row's own columns.
  struct Length {
    std::int64_t fft_length = 0;
    double bin_hz = 0;
    int polarizations = 1;
    double window_spectra = 0;
    double triplet_threshold = 0;
    std::optional<statistics::GaussianTail> gaussians;
  };

  // Independent trials that share a threshold.
  struct Trials {
    double log_chance = 0;  // of passing it
    double count = 0;
    double count_from_here = 0;  // with all that have a lower threshold
    double expected_before = 0;  // detections from all that have a higher one
  };

  struct Input {
    std::vector<std::size_t> plans;
    bool scored = false;  // each row's score is -ln of its chance
  };

  // Each kind has its own trials, and so have the carriers that were followed up.
  static constexpr std::size_t followed = io::all_kinds.size();

  void add_trials(std::size_t sort, double log_chance, double count);
  void add_plan(const io::Workload& workload, double blocks);
  [[nodiscard]] const Length* length_of(const io::Detection& row) const;
  [[nodiscard]] double log_chance(const io::Detection& row) const;
  [[nodiscard]] double log_expected(std::size_t sort, double log_chance) const;
  [[nodiscard]] double significance(std::size_t sort, double log_chance) const;

  std::vector<std::vector<Length>> plans_;
  std::vector<Input> inputs_;
  std::array<std::vector<Trials>, followed + 1> trials_;  // by rising log_chance
  std::array<double, followed + 1> expected_{};
  bool knows_trials_ = false;
};

}  // namespace multibeam::sift
