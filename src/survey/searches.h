#pragma once

#include "src/run/request.h"
#include "src/survey/store.h"

namespace multibeam::survey {

// The searches of one observation's scans. It borrows what it is given.
class Searches {
 public:
  Searches(const Store& store, const Observation& observation, const run::Request& search);

  // Of its detections.
  [[nodiscard]] std::filesystem::path path_of(const Scan& scan) const;
  [[nodiscard]] std::vector<Scan> left() const;
  [[nodiscard]] run::Request request_for(std::span<const Scan> scans) const;

  // Searches what is left. `next` is the file that will be searched after these, if any.
  void run(const run::Observer& observer, const std::filesystem::path& next) const;

 private:
  void search_filterbanks(std::span<const Scan> scans, run::Observer observer) const;

  const Store& store_;
  const Observation& observation_;
  const run::Request& search_;
  bool is_joint_;
};

}  // namespace multibeam::survey
