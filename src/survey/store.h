#pragma once

#include <cstdint>
#include <functional>
#include <set>

#include "io/candidate.h"
#include "src/survey/grouping.h"

// A survey's folder. Each file in it appears whole or not at all, and all but the index can be
// written by many processes at once. docs/survey-store.md has the layout.
namespace multibeam::survey {

inline constexpr int store_format_version = 1;

// What an observation has beside its record. All but the first may be absent.
enum class Part : std::uint8_t { candidates, off_lines, look_notes, pictures };

// Whether its own sift puts it there. Another program's table does not say what noise would give.
bool is_shortlisted(const io::Candidate& row);

struct StoredObservation {
  Observation observation;
  std::int64_t detections = 0;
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
  [[nodiscard]] std::string name() const;
  // It does nothing if the survey is new.
  void read_options(const std::function<void(const nlohmann::ordered_json&)>& take) const;
  void keep(const nlohmann::ordered_json& options) const;

  [[nodiscard]] bool has_detections() const;
  [[nodiscard]] std::filesystem::path detections_path(const std::string& scan_key) const;
  [[nodiscard]] std::filesystem::path path_of(Part part, const std::string& key) const;
  [[nodiscard]] nlohmann::json look_notes(const std::string& key) const;
  void keep_look_notes(const std::string& key, const nlohmann::json& notes) const;

  // Of the observations that are finished.
  [[nodiscard]] std::set<std::string> keys() const;
  [[nodiscard]] bool has(const std::string& key) const;
  [[nodiscard]] StoredObservation read(const std::string& key) const;
  // Once its parts are written.
  void finish(const std::string& key, const StoredObservation& stored) const;
  void remove(const std::string& key) const;

  // They sort by time. None is ever changed or removed.
  [[nodiscard]] std::set<std::string> verdict_names() const;
  [[nodiscard]] Verdict verdict(const std::string& name) const;
  void add(Verdict verdict) const;

 private:
  [[nodiscard]] std::filesystem::path record_path(const std::string& key) const;

  std::filesystem::path folder_;
};

}  // namespace multibeam::survey
