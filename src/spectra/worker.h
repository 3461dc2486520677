#pragma once

#include <future>
#include <memory>
#include <optional>

#include "src/run/search.h"
#include "src/spectra/other_scans.h"
#include "src/spectra/workspace.h"

namespace multibeam::spectra {

struct Assignment {
  int input = 0;
  const io::Filterbank& filterbank;
  const Layout& layout;
  Part part;
  Threshold threshold;
  std::shared_future<std::vector<float>> passband_gains;
  std::span<const OtherScan> other_scans;  // of its target, in a cadence
};

// Takes one part of a filterbank after another from the file to its rows, on one thread.
class Worker {
 public:
  explicit Worker(std::optional<int> gpu_index) : gpu_index_{gpu_index} {}

  run::Report search(const Assignment& assignment, run::Reporter& reporter);
  [[nodiscard]] device::Profile profile() const;

 private:
  Workspace& workspace_for(const SlabShape& shape);

  std::optional<int> gpu_index_;
  std::unique_ptr<slab::Device> device_;
  std::vector<slab::DriftBand> bands_;
  std::optional<Workspace> workspace_;
  device::Profile profile_;
};

}  // namespace multibeam::spectra
