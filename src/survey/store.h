#pragma once

#include <cstdint>
#include <set>

#include "src/survey/grouping.h"

// A survey's folder. Each file in it appears whole or not at all, and all but the index can be
// written by many processes at once. docs/survey.md has the layout.
namespace multibeam::survey {

inline constexpr int store_format_version = 1;

// Each by its name and its value, in the order in which they were given.
using OptionList = std::vector<std::pair<std::string, std::string>>;

struct KeptOptions {
  OptionList search, sift;
  bool operator==(const KeptOptions&) const = default;
};

struct StoredObservation {
  Observation observation;
  std::int64_t detections = 0;
  // In the least sensitive ON scan, at no drift and at the fastest. NaN if it is not known.
  double limit_cn0_hz = io::not_applicable, fast_limit_cn0_hz = io::not_applicable;
  double limit_flux_w_m2 = io::not_applicable, limit_eirp_w = io::not_applicable;
};

// What a person made of a candidate. It says where that was, for when a new sift changes its id.
struct Verdict {
  std::string id, verdict, note, time;
  std::string target;
  double mjd = io::not_applicable;
  double frequency_hz = 0, drift_hz_s = 0, bandwidth_hz = 0;
};

class Store {
 public:
  // Throws io::InputError unless the folder is a survey. With `may_be_new`, it may also be empty or
  // absent, and becomes one with keep().
  explicit Store(std::filesystem::path folder, bool may_be_new = false);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const std::optional<KeptOptions>& options() const { return options_; }
  void keep(const KeptOptions& options);

  [[nodiscard]] std::filesystem::path detections_path(const std::string& scan_key) const;
  [[nodiscard]] std::filesystem::path candidates_path(const std::string& key) const;

  // Of the observations that are finished.
  [[nodiscard]] std::set<std::string> keys() const;
  [[nodiscard]] bool has(const std::string& key) const;
  [[nodiscard]] StoredObservation read(const std::string& key) const;
  // Once its candidates are written.
  void finish(const std::string& key, const StoredObservation& stored) const;
  void remove(const std::string& key) const;

  // They sort by time. None is ever changed or removed.
  [[nodiscard]] std::set<std::string> verdict_names() const;
  [[nodiscard]] Verdict verdict(const std::string& name) const;
  void add(Verdict verdict) const;

 private:
  std::filesystem::path folder_;
  std::optional<KeptOptions> options_;
};

}  // namespace multibeam::survey
