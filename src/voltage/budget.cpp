#include "src/voltage/budget.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/error.h"
#include "kernels/filter_bank.h"
#include "src/engine/engine.h"

namespace multibeam::voltage {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::int64_t sample_bytes = sizeof(kernels::Complex);
constexpr int most_readers = 8;
constexpr int most_gpu_workers = 16;

// The largest of each thing that the run will hold.
struct Sizes {
  const Recipe* largest = nullptr;
  std::int64_t block_bytes = 0;
  std::int64_t spectrum_bytes = 0;
  std::int64_t followed_bytes = 0;  // the frames of a follow-up
  std::int64_t stored_bytes = 0;    // of a chunk
  std::int64_t unpacked_bytes = 0;  // of one of its streams, with the filter bank's own needs
  std::int64_t library_bytes = 0;   // to read a file
  std::int64_t passes = 0;
  std::int64_t band = 1;   // blocks that are cut from one stream
  std::int64_t batch = 1;  // blocks that are cut from one reading
  // Those that may wait in slower memory. An array's antennas are smaller than its beams, so they
  // are read again instead.
  std::int64_t read_once = 1;
};

Sizes sizes_of(const Schedule& schedule) {
  Sizes sizes;
  const auto raise = [](std::int64_t& size, std::int64_t other) { size = std::max(size, other); };
  for (const Layout& layout : schedule.layouts()) {
    for (const Recipe& recipe : layout.recipes) {
      const std::int64_t bytes = recipe.shape.samples * recipe.shape.polarizations * sample_bytes;
      if (bytes > sizes.block_bytes) sizes.largest = &recipe;
      raise(sizes.block_bytes, bytes);
      if (recipe.trials.back().followed) raise(sizes.followed_bytes, 2 * bytes);
      raise(sizes.spectrum_bytes, std::ranges::max(recipe.settings.fft_lengths) * sample_bytes);
      raise(sizes.passes, recipe.effort.passes);
      const std::int64_t taps = layout.subbands.branches() * kernels::FilterBank::taps_per_branch;
      const std::int64_t frames =
          layout.chunk_samples(recipe) * layout.subbands.decimation() + taps;
      raise(sizes.stored_bytes, frames * layout.storage.frame_bytes());
      if (layout.subbands.cut() || layout.storage.is_array) {
        raise(sizes.unpacked_bytes, (frames + 4 * taps) * sample_bytes *
                                        (layout.storage.is_array ? 2 * layout.info.antennas : 1));
      }
    }
    raise(sizes.library_bytes, layout.storage.frames.reader_bytes);
  }
  for (std::int64_t id = 0; id < schedule.size(); id = schedule.band_end(id)) {
    raise(sizes.band, schedule.band_end(id) - id);
  }
  for (std::int64_t id = 0, end = 0; id < schedule.size(); id = end) {
    end = schedule.batch_end(id, schedule.size());
    raise(sizes.batch, end - id);
    raise(sizes.read_once,
          (schedule.at(id).layout->storage.is_array ? schedule.band_end(id) : end) - id);
  }
  return sizes;
}

// These two are all but the slots, for one device. The factors are measured ones, rounded up.
std::int64_t host_bytes(const Budget& budget, const Sizes& sizes) {
  const std::int64_t engine =
      sizes.block_bytes + sizes.followed_bytes +
      budget.engine_threads * (sizes.block_bytes + 6 * sizes.spectrum_bytes);
  const std::int64_t worker = 3 * sizes.block_bytes + 2 * mebibyte + (budget.on_gpu() ? 0 : engine);
  const std::int64_t reader = sizes.stored_bytes + sizes.unpacked_bytes * 7 / 3;
  return budget.workers * worker + budget.readers * reader + sizes.library_bytes;
}

std::int64_t gpu_bytes(const Budget& budget, const Sizes& sizes) {
  const std::int64_t waterfalls = 7 * sizes.block_bytes / sizes.largest->shape.polarizations;
  return budget.engines * budget.engine_bytes +
         budget.workers * (sizes.block_bytes + waterfalls + 4 * mebibyte) +
         budget.readers * (sizes.stored_bytes + 4 * sizes.unpacked_bytes + 4 * mebibyte);
}

// Whole blocks share out best, unless there are too few of them to keep the cores busy.
std::int64_t cpu_workers(int threads, std::int64_t blocks, std::int64_t passes) {
  if (blocks >= 4 * threads || blocks % threads == 0) return threads;
  return passes >= 100 * std::int64_t{threads} ? 1 : std::min<std::int64_t>(threads, blocks);
}

// Takes one thread away, if there is more than one of a kind.
bool shrink(Budget& budget) {
  if (budget.readers > 1 && budget.readers >= budget.workers) {
    --budget.readers;
  } else if (budget.workers > 1) {
    budget.engines = std::min(budget.engines, --budget.workers);
    if (!budget.on_gpu()) budget.engine_threads = budget.limits.threads / budget.workers;
  } else if (budget.engine_threads > 1) {
    --budget.engine_threads;
  } else {
    return false;
  }
  return true;
}

void require(std::int64_t bytes, std::int64_t limit_bytes, const char* what, const char* option) {
  if (bytes <= limit_bytes) return;
  throw io::InputError{
      fmt::format("this search needs at least {} MiB more {}; raise `{}` or lower block_s",
                  (bytes - limit_bytes) / mebibyte + 1, what, option)};
}

// Engines get up to a third of the card and the threads up to a half, so the rest can hold blocks.
// Returns what they usually take.
std::int64_t share_gpu(Budget& budget, const Sizes& sizes) {
  const std::int64_t limit = budget.limits.gpu_memory_bytes;
  const engine::GpuMemoryNeed need = engine::gpu_memory_need(
      engine::make_plan(sizes.largest->settings, sizes.largest->shape),
      {.device = budget.limits.gpus.front().index, .engines_on_card = budget.engines});
  do {
    budget.engine_bytes = std::max<std::int64_t>(limit / 3 / budget.engines, need.least_bytes);
  } while (gpu_bytes(budget, sizes) > limit / 2 && shrink(budget));
  require(gpu_bytes(budget, sizes), limit, "GPU memory", "gpu_memory");
  const std::int64_t unused = std::max<std::int64_t>(budget.engine_bytes - need.usual_bytes, 0);
  return gpu_bytes(budget, sizes) - budget.engines * unused;
}

}  // namespace

Budget budget_of(run::Limits limits, const Schedule& schedule, int processes) {
  Budget budget{std::move(limits)};
  const run::Limits& most = budget.limits;
  const Sizes sizes = sizes_of(schedule);
  const int devices = std::max<int>(std::ssize(most.gpus), 1);
  const int threads = std::max(most.threads / devices, 1);
  const std::int64_t blocks = std::max<std::int64_t>(schedule.size() / processes / devices, 1);
  budget.slot_samples = sizes.block_bytes / sample_bytes;
  budget.readers = std::min(threads, most_readers);
  if (budget.on_gpu()) {
    const int wanted = std::max(std::min(threads, most_gpu_workers), most.streams);
    budget.workers = static_cast<int>(std::min<std::int64_t>(wanted, blocks));
    budget.engines = std::min(most.streams, budget.workers);
  } else {
    budget.engines = budget.workers = static_cast<int>(cpu_workers(threads, blocks, sizes.passes));
    budget.engine_threads = threads / budget.workers;
  }

  const std::int64_t program_bytes = 32 * mebibyte + 96 * sizes.passes + 8 * schedule.size();
  const std::int64_t host_limit = (most.memory_bytes - program_bytes) / devices;
  while (host_bytes(budget, sizes) + sizes.block_bytes > host_limit && shrink(budget)) continue;
  require(host_bytes(budget, sizes) + sizes.block_bytes, host_limit, "memory", "memory");

  // A GPU is fast enough that the next batch should be read while this one is searched.
  const std::int64_t ahead =
      budget.on_gpu() ? std::max<std::int64_t>(sizes.batch, budget.workers) : 1;
  const std::int64_t wanted = std::min(sizes.batch + ahead, schedule.size());
  if (budget.on_gpu()) {
    budget.gpu_memory_bytes = run::cuda_bytes + share_gpu(budget, sizes);
    budget.gpu_slots =
        std::min((most.gpu_memory_bytes - gpu_bytes(budget, sizes)) / sizes.block_bytes, wanted);
    budget.gpu_memory_bytes += budget.gpu_slots * sizes.block_bytes;
  }
  budget.host_slots =
      std::clamp<std::int64_t>((budget.on_gpu() ? sizes.read_once : wanted) - budget.gpu_slots, 0,
                               (host_limit - host_bytes(budget, sizes)) / sizes.block_bytes);
  budget.memory_bytes =
      program_bytes + devices * (host_bytes(budget, sizes) + budget.host_slots * sizes.block_bytes);

  // A band is never read twice. Streams that lie beside it are, rather than fill half of the disk.
  if (const std::int64_t held = budget.slots(); held < sizes.read_once) {
    std::error_code unknown;
    const auto disk = std::filesystem::space(most.scratch, unknown).available / 2 / devices;
    const auto room = static_cast<std::int64_t>(disk / sizes.block_bytes);
    budget.scratch_slots = std::max(std::min(sizes.read_once - held, room), sizes.band - held);
  }
  return budget;
}

}  // namespace multibeam::voltage
