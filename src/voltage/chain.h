#pragma once

#include <tbb/task_arena.h>

#include <optional>

#include "src/run/search.h"
#include "src/voltage/engine_pool.h"
#include "src/voltage/loader.h"
#include "src/voltage/merge.h"
#include "src/voltage/strong_lines.h"

namespace multibeam::voltage {

// Takes blocks from the block store to rows, on one thread with any that are spare. Their samples
// stay on the device:
//
//   condition ─ excise strong lines ─ engine ─ merge ─ measure ─▶ rows
//
// Whatever a block holds, the host has at most three blocks' worth of samples and what is made of
// them at a time, beside the merger's rows.
class Chain {
 public:
  Chain(std::unique_ptr<kernels::Device> device, const BlockStore& store, EnginePool& engines,
        int threads)
      : device_{std::move(device)}, store_{store}, engines_{engines}, threads_{threads} {}

  // A stage that has nothing to do is left out here.
  void prepare(const PlanInputs& inputs, const PlanPointer& plan);
  run::Report search(LoadedBlock loaded, run::Reporter& reporter);

  [[nodiscard]] device::Profile before_engine() const;
  [[nodiscard]] const device::Profile& after_engine() const { return after_engine_; }

 private:
  void fetch(const BlockStore::Slot& slot);
  bool condition_block(Flaws& flaws);
  void detect(std::vector<io::Detection> removed_lines, run::Reporter& reporter,
              run::Report& report);
  std::span<const kernels::Complex> bent_by(double curvature_hz_s2);
  [[nodiscard]] std::vector<io::Detection> in_own_time(std::vector<io::Detection> rows) const;
  std::optional<io::Detection> measure(io::Detection row, double least_measured_power);

  std::unique_ptr<kernels::Device> device_;
  const BlockStore& store_;
  EnginePool& engines_;
  tbb::task_arena threads_;  // for the work that interference makes
  device::Profile before_engine_, after_engine_;

  PlanPointer plan_;
  kernels::Array<kernels::Complex> samples_;  // [polarization][sample]
  kernels::Array<kernels::Complex> bent_;
  // With a GPU: where samples come from the scratch file, or visit the host for strong lines.
  kernels::Array<kernels::Complex> on_host_{kernels::Device::Place::host};
  std::optional<StrongLineRemover> remover_;
  std::optional<Merger> merger_;

  // Of the block in hand.
  Block block_;
  std::vector<Hole> holes_;
};

}  // namespace multibeam::voltage
