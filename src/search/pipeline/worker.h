#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <stop_token>

#include "src/search/block/flaws.h"
#include "src/search/merge.h"
#include "src/search/pipeline/desk.h"
#include "src/search/pipeline/lanes.h"
#include "src/search/pipeline/sample_buffer.h"
#include "src/search/strong_lines.h"

namespace multibeam::search {

struct LoadedBlock {
  Block block;
  Lanes::PlanPointer plan;
  Pool<SampleBuffer>::Lease samples;  // [polarization][sample], as read or channelised
  std::shared_ptr<const Flaws> flaws;
};

// One thread's part of the pipeline. It takes a block through conditioning, the removal of strong
// lines, an engine and merging, and hands in its report.
class Worker {
 public:
  Worker(Lanes& lanes, Desk& desk, bool on_gpu, std::stop_token stop);

  void prepare(const Recipe& recipe, const Lanes::PlanPointer& plan);
  void search(LoadedBlock loaded);

  [[nodiscard]] device::Profile& profile() { return profile_; }
  // What is done of the block in hand, as Effort::weight(). Any thread may ask.
  [[nodiscard]] double weight_in_progress() const { return weight_in_progress_; }

 private:
  bool condition_block(std::span<kernels::Complex> raw);
  void search_block();
  [[nodiscard]] bool in_own_time(const io::Detection& row) const;
  [[nodiscard]] std::optional<io::Detection> placed(io::Detection row, double least_gauged_power);
  void report(std::vector<io::Detection>&& rows);

  Lanes& lanes_;
  Desk& desk_;
  bool on_gpu_;
  std::stop_token stop_;
  device::Profile profile_;
  std::atomic<double> weight_in_progress_ = 0;

  Lanes::PlanPointer plan_;
  SampleBuffer samples_;
  std::optional<StrongLineRemover> remover_;
  std::optional<Merger> merger_;

  // Of the block in hand.
  Block block_;
  std::vector<Hole> holes_;
  std::vector<io::Detection> removed_;  // the strong lines
  BlockReport report_;
};

}  // namespace multibeam::search
