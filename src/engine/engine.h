#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/detection.h"
#include "kernels/portable.h"
#include "src/device/profile.h"
#include "src/engine/plan.h"

namespace multibeam::engine {

using device::Profile;
using device::StageTime;
using device::TimeSpan;
using kernels::Complex;

// How an engine hands back its work. Both are called on the thread that called search(), and may
// throw to abandon the block.
struct SearchCallbacks {
  // Detections in search order, a bounded number at a time. Times count from the block's first
  // sample and frequencies from its bin 0.
  std::function<void(std::vector<io::Detection>&&)> found;
  // The share of the block that is done, a few times a second. Optional.
  std::function<void(double)> progress;
  bool carriers_only = false;  // other lengths are left out, and other kinds may be
};

struct BlockOutcome {
  io::BestSignals best;
  bool overflowed = false;  // stopped at max_signals; `best` is then empty
  TimeSpan compute;         // on a GPU; uploads in this time were hidden
};

struct FoundInBlock {
  std::vector<io::Detection> rows;
  BlockOutcome outcome;
};

// Searches one block at a time, or a few small ones. Engines run side by side on their own threads:
// on a GPU each has its own streams, so one fills the card while another waits for the host.
class Engine {
 public:
  virtual ~Engine() = default;
  // Allocates and plans, keeping what an earlier plan can share.
  virtual void prepare(std::shared_ptr<const Plan> plan) = 0;
  // `samples` is [polarization][sample], finite, and of a scale whose squares fit a float. They
  // are left unchanged. A GPU engine also takes samples that lie, fully written, on its card.
  virtual BlockOutcome search(std::span<const Complex> samples,
                              const SearchCallbacks& callbacks) = 0;
  // How many blocks search_together() takes under this plan.
  [[nodiscard]] virtual std::size_t most_blocks(const Plan& /*plan*/) const { return 1; }
  // Finds what search() would in each, with the launches of one. Empty if that is too much to hold.
  virtual std::vector<FoundInBlock> search_together(
      std::span<const std::span<const Complex>> /*blocks*/) {
    return {};
  }
  // Of all blocks so far. It has stages only if profiling was asked for.
  [[nodiscard]] virtual Profile profile() const = 0;
};

struct CpuOptions {
  int threads = 1;  // the calling thread is one of them
  bool profile = false;
  bool fused = true;  // false: each stage goes through the whole block before the next starts
};

struct GpuOptions {
  int device = 0;
  bool profile = false;
  bool fused = true;            // false: the cuFFT chain at every length
  int engines_on_card = 1;      // they share its memory
  bool batches_blocks = false;  // makes room for search_together()
  // Takes the paths of a card whose thread blocks may have only this much. 0: all that it has.
  std::size_t shared_memory_bytes = 0;
  // The most device memory that the engine may hold. Its batches shrink to fit. 0: no limit.
  std::size_t memory_bytes = 0;
};

// The device memory of one engine, without what CUDA itself takes once for the process.
struct GpuMemoryNeed {
  std::size_t least_bytes = 0;  // for one pass at a time
  std::size_t usual_bytes = 0;  // what it takes when it has no limit
  std::size_t blocks = 1;       // that it then searches together
  std::size_t host_bytes = 0;   // for hits that wait to be collected
};

GpuMemoryNeed gpu_memory_need(const Plan& plan, const GpuOptions& options);

std::unique_ptr<Engine> make_cpu_engine(const CpuOptions& options);
std::unique_ptr<Engine> make_gpu_engine(const GpuOptions& options);

}  // namespace multibeam::engine
