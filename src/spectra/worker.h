#pragma once

#include <memory>
#include <optional>

#include "src/run/search.h"
#include "src/spectra/chance.h"
#include "src/spectra/layout.h"
#include "src/spectra/screen.h"

namespace multibeam::spectra {

Threshold threshold_of(const io::Settings& settings);

struct Assignment {
  int input = 0;
  const io::Filterbank& filterbank;
  const Layout& layout;
  Part part;
  Threshold threshold;
};

// Takes one part of a filterbank after another from the file to its rows, on one thread.
class Worker {
 public:
  explicit Worker(std::optional<int> gpu_index) : gpu_index_{gpu_index} {}

  run::Report search(const Assignment& assignment, run::Reporter& reporter);
  [[nodiscard]] const device::Profile& profile() const { return profile_; }

 private:
  std::optional<int> gpu_index_;
  std::optional<DriftGrid> grid_;
  std::unique_ptr<Screen> screen_;
  device::Profile profile_;
};

}  // namespace multibeam::spectra
