#include "src/voltage/needs.h"

#include <algorithm>
#include <set>

#include "kernels/filter_bank.h"
#include "src/engine/engine.h"

namespace multibeam::voltage {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::int64_t sample_bytes = sizeof(kernels::Complex);
constexpr int most_readers = 8;
constexpr int most_array_readers = 16;  // its antennas are read again for each group of beams
constexpr int most_gpu_workers = 16;

// The largest of each thing that the run will hold.
struct Sizes {
  const PlanInputs* smallest = nullptr;
  const PlanInputs* largest = nullptr;
  std::int64_t block_bytes = 0;
  std::int64_t spectrum_bytes = 0;
  std::int64_t followed_bytes = 0;  // the frames and tables of a follow-up
  std::int64_t merged_bytes = 0;    // of a flood of rows
  std::int64_t stored_bytes = 0;    // of a chunk
  std::int64_t unpacked_bytes = 0;  // of one of its streams, with the filter bank's own needs
  std::int64_t library_bytes = 0;   // to read a file
  std::int64_t passes = 0;
  bool has_array = false;
  std::int64_t band = 1;   // blocks that are cut from one stream
  std::int64_t batch = 1;  // blocks that are cut from one reading
  // Those that may wait in slower memory. An array's antennas are smaller than its beams, so they
  // are read again instead.
  std::int64_t read_once = 1;
};

void raise_to(std::int64_t& size, std::int64_t other) { size = std::max(size, other); }

std::int64_t bytes_of(const PlanInputs& inputs) {
  return inputs.shape.samples * inputs.shape.polarizations * sample_bytes;
}

// The merger holds a bounded number of rows of each kind.
std::int64_t merged_bytes(const io::Settings& settings) {
  const auto is_sought = [&](io::Kind kind) { return settings.kinds.contains(kind); };
  return settings.merge ? 12 * mebibyte * std::ranges::count_if(io::all_kinds, is_sought) : 0;
}

Sizes sizes_of(const Schedule& schedule) {
  Sizes sizes;
  for (const Layout& layout : schedule.layouts()) {
    for (const PlanInputs& inputs : layout.plan_inputs) {
      const std::int64_t bytes = bytes_of(inputs);
      if (!sizes.smallest || bytes < bytes_of(*sizes.smallest)) sizes.smallest = &inputs;
      if (bytes > sizes.block_bytes) sizes.largest = &inputs;
      raise_to(sizes.block_bytes, bytes);
      if (inputs.trials.back().followed)
        raise_to(sizes.followed_bytes, std::max(2 * bytes, 28 * mebibyte));
      raise_to(sizes.spectrum_bytes, std::ranges::max(inputs.settings.fft_lengths) * sample_bytes);
      raise_to(sizes.merged_bytes, merged_bytes(inputs.settings));
      raise_to(sizes.passes, inputs.cost.passes);
      const std::int64_t taps = layout.subbands.branches() * kernels::FilterBank::taps_per_branch;
      const std::int64_t frames =
          layout.chunk_samples(inputs) * layout.subbands.decimation() + taps;
      raise_to(sizes.stored_bytes, frames * layout.storage.frame_bytes());
      if (layout.subbands.cut() || layout.storage.is_array) {
        raise_to(sizes.unpacked_bytes,
                 (frames + 4 * taps) * sample_bytes *
                     (layout.storage.is_array ? 2 * layout.info.antennas : 1));
      }
    }
    sizes.has_array |= layout.storage.is_array;
    raise_to(sizes.library_bytes, layout.storage.frames.reader_bytes);
  }
  for (std::int64_t id = 0; id < schedule.size(); id = schedule.band_end(id)) {
    raise_to(sizes.band, schedule.band_end(id) - id);
  }
  for (std::int64_t id = 0, end = 0; id < schedule.size(); id = end) {
    end = schedule.batch_end(id, schedule.size());
    raise_to(sizes.batch, end - id);
    raise_to(sizes.read_once,
             (schedule.at(id).layout->storage.is_array ? schedule.band_end(id) : end) - id);
  }
  return sizes;
}

// Whole blocks share out best, unless there are too few of them to keep the cores busy.
std::int64_t cpu_workers(int threads, std::int64_t blocks, std::int64_t passes) {
  if (blocks >= 4 * threads || blocks % threads == 0) return threads;
  return passes >= 100 * std::int64_t{threads} ? 1 : std::min<std::int64_t>(threads, blocks);
}

run::ThreadCounts threads_for(const run::Limits& limits, std::int64_t tasks, const Sizes& sizes) {
  const int threads = limits.threads_of_a_device();
  const std::int64_t blocks =
      std::max<std::int64_t>(tasks / limits.processes / limits.devices(), 1);
  const int readers =
      std::min(threads, sizes.has_array && limits.on_gpu() ? most_array_readers : most_readers);
  if (!limits.on_gpu()) {
    const auto workers = static_cast<int>(cpu_workers(threads, blocks, sizes.passes));
    return {workers, readers, workers, threads / workers};
  }
  const int wanted = std::max(std::min(threads, most_gpu_workers), limits.streams);
  const auto workers = static_cast<int>(std::min<std::int64_t>(wanted, blocks));
  return {workers, readers, std::min(limits.streams, workers)};
}

}  // namespace

// The factors are measured ones, rounded up.
run::Needs needs_of(const Schedule& schedule, const run::Limits& limits) {
  const Sizes sizes = sizes_of(schedule);
  const run::ThreadCounts threads = threads_for(limits, schedule.size(), sizes);
  const std::int64_t waterfalls = 7 * sizes.block_bytes / sizes.largest->shape.polarizations;
  const std::int64_t worker_host_bytes =
      2 * sizes.block_bytes + std::max(sizes.block_bytes, sizes.merged_bytes) + 2 * mebibyte;
  const std::int64_t worker_gpu_bytes = sizes.block_bytes + waterfalls + 4 * mebibyte;
  // A GPU is fast enough that the next batch should be read while this one is searched. Its workers
  // keep their slots until they have finished.
  const auto ahead = limits.on_gpu() ? sizes.batch + threads.workers : 1;
  run::Needs needs{.threads = threads,
                   .process_bytes = 32 * mebibyte + 96 * sizes.passes + 8 * schedule.size(),
                   .device_bytes = sizes.library_bytes,
                   .worker = {.host = worker_host_bytes},
                   .reader = {.host = sizes.stored_bytes + sizes.unpacked_bytes * 7 / 3,
                              .gpu = sizes.stored_bytes + 4 * sizes.unpacked_bytes + 4 * mebibyte},
                   .slots = {.bytes = sizes.block_bytes,
                             .least = sizes.band,
                             .read_once = sizes.read_once,
                             .wanted = std::min(sizes.batch + ahead, schedule.size())}};
  if (limits.on_gpu()) {
    const engine::GpuOptions options{.device = limits.gpus.front().index,
                                     .engines_on_card = threads.engines,
                                     .batches_blocks = true};
    // Smaller blocks are searched together, so either end may need the most.
    for (const PlanInputs* inputs : std::set{sizes.smallest, sizes.largest}) {
      const engine::GpuMemoryNeed need =
          engine::gpu_memory_need(engine::make_plan(inputs->settings, inputs->shape), options);
      raise_to(needs.engine.gpu, static_cast<std::int64_t>(need.least_bytes));
      raise_to(needs.engine.host, static_cast<std::int64_t>(need.host_bytes));
      raise_to(needs.usual_engine_gpu_bytes, static_cast<std::int64_t>(need.usual_bytes));
      raise_to(needs.worker.gpu,
               worker_gpu_bytes + bytes_of(*inputs) * static_cast<std::int64_t>(need.blocks));
    }
  } else {
    needs.engine.host = sizes.block_bytes + sizes.followed_bytes;
    needs.engine_thread_bytes = sizes.block_bytes + 6 * sizes.spectrum_bytes;
  }
  return needs;
}

}  // namespace multibeam::voltage
