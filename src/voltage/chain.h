#pragma once

#include <tbb/task_arena.h>

#include <optional>

#include "src/run/search.h"
#include "src/voltage/block/ready_block.h"
#include "src/voltage/engine_pool.h"
#include "src/voltage/loader.h"
#include "src/voltage/merge.h"
#include "src/voltage/strong_lines.h"

namespace multibeam::voltage {

// Takes blocks from the block store to rows, on one thread with any that are spare. Their samples
// stay on the device, and in their slots if those are on a GPU:
//
//   condition ─ outline ─ excise strong lines ─ engine ─ merge ─ measure ─▶ rows
//
// Small blocks come in batches, which share the launches and waits of a GPU.
// Whatever a block holds, the host has at most three blocks' worth of samples and what is made of
// them at a time, beside the merger's rows.
class Chain {
 public:
  Chain(std::unique_ptr<kernels::Device> device, const BlockStore& store, EnginePool& engines,
        int threads)
      : device_{std::move(device)}, store_{store}, engines_{engines}, threads_{threads} {}

  // A stage that has nothing to do is left out here.
  void prepare(const PlanInputs& inputs, const PlanPointer& plan);
  // No more than the engines search together.
  std::vector<run::Report> search(std::vector<LoadedBlock> loaded,
                                  std::span<run::Reporter* const> reporters);

  [[nodiscard]] device::Profile before_engine() const;
  [[nodiscard]] const device::Profile& after_engine() const { return after_engine_; }

 private:
  std::vector<ReadyBlock> make_ready(std::span<LoadedBlock> loaded);
  void fetch(const BlockStore::Slot& slot, std::span<kernels::Complex> samples);
  void remove_strong_lines(std::span<ReadyBlock> blocks);
  run::Report detect(ReadyBlock& ready, engine::FoundInBlock* found, run::Reporter& reporter);
  std::span<const kernels::Complex> bent_by(const ReadyBlock& ready, double curvature_hz_s2);
  std::optional<io::Detection> measure(const ReadyBlock& ready, io::Detection row,
                                       double least_measured_power);

  std::unique_ptr<kernels::Device> device_;
  const BlockStore& store_;
  EnginePool& engines_;
  tbb::task_arena threads_;  // for the work that interference makes
  device::Profile before_engine_, after_engine_;

  PlanPointer plan_;
  kernels::Array<kernels::Complex> fetched_, bent_;
  // With a GPU: where samples come from the scratch file, or visit the host for strong lines.
  kernels::Array<kernels::Complex> on_host_{kernels::Device::Place::host};
  std::optional<StrongLineRemover> remover_;
  std::optional<Merger> merger_;
};

}  // namespace multibeam::voltage
