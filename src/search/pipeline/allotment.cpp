#include "src/search/pipeline/allotment.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "io/error.h"
#include "io/text.h"
#include "kernels/filter_bank.h"
#include "src/search/ranks.h"

namespace multibeam::search {
namespace {

constexpr int default_streams = 3;
constexpr int most_threads = 4096;
constexpr int most_streams = 64;
constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::int64_t sample_bytes = sizeof(kernels::Complex);

std::vector<device::Gpu> listed_gpus(std::string_view list, const device::GpuSurvey& survey) {
  std::vector<device::Gpu> chosen;
  for (const std::string_view word : io::split(list, ',')) {
    const auto gpu =
        std::ranges::find(survey.devices, io::to_integer(word).value_or(-1), &device::Gpu::index);
    if (gpu == survey.devices.end()) {
      std::string present;
      for (const device::Gpu& device : survey.devices) {
        present += fmt::format(", gpu:{} ({})", device.index, device.name);
      }
      throw io::InputError{
          fmt::format("there is no GPU {}; use cpu{}", io::in_quotes(word), present)};
    }
    chosen.push_back(*gpu);
  }
  return chosen;
}

// The largest of each thing that the run will hold.
struct Sizes {
  std::int64_t block_bytes = 0;
  std::int64_t spectrum_bytes = 0;
  std::int64_t chunk_bytes = 0;
  std::int64_t filter_bytes = 0;
  std::int64_t passes = 0;
  std::int64_t subbands = 1;
};

Sizes sizes_of(const Schedule& schedule) {
  Sizes sizes;
  for (const Source& source : schedule.sources()) {
    for (const Recipe& recipe : source.layout.recipes) {
      const std::int64_t samples = recipe.shape.samples * recipe.shape.polarizations;
      sizes.block_bytes = std::max(sizes.block_bytes, samples * sample_bytes);
      sizes.spectrum_bytes = std::max(sizes.spectrum_bytes,
                                      std::ranges::max(recipe.settings.fft_lengths) * sample_bytes);
      sizes.passes = std::max(sizes.passes, recipe.effort.passes);
    }
    const Subbands& subbands = source.layout.subbands;
    if (!subbands.cut()) continue;
    const std::int64_t taps =
        std::int64_t{subbands.branches()} * kernels::FilterBank::taps_per_branch;
    const std::int64_t chunk = chunk_output_samples(subbands) * subbands.decimation() + taps;
    sizes.chunk_bytes = std::max(sizes.chunk_bytes, chunk * sample_bytes);
    sizes.filter_bytes = std::max(sizes.filter_bytes, 4 * taps * sample_bytes);
  }
  for (std::int64_t id = 0; id < schedule.size(); id = schedule.band_end(id)) {
    sizes.subbands = std::max(sizes.subbands, schedule.band_end(id) - id);
  }
  return sizes;
}

// All but the block buffers. The factors are measured ones, rounded up.
std::int64_t overhead_bytes(const Allotment& allotment, const Sizes& sizes, std::int64_t blocks) {
  const std::int64_t program = 32 * mebibyte + 96 * sizes.passes + 8 * blocks;
  const std::int64_t worker = 3 * sizes.block_bytes + 2 * mebibyte;
  const std::int64_t engine =
      allotment.on_gpu() ? 0
                         : sizes.block_bytes + allotment.engine_threads *
                                                   (sizes.block_bytes + 6 * sizes.spectrum_bytes);
  return program + allotment.workers * (worker + engine) +
         allotment.chunk_buffers * (sizes.chunk_bytes + sizes.filter_bytes);
}

// Whole blocks share out best, unless there are too few of them to keep the cores busy.
int cpu_workers(int threads, std::int64_t blocks, std::int64_t passes) {
  if (blocks >= 4 * threads || blocks % threads == 0) return threads;
  if (passes >= 100 * std::int64_t{threads}) return 1;
  return static_cast<int>(std::min<std::int64_t>(threads, blocks));
}

void share_memory(Allotment& allotment, const Sizes& sizes, std::int64_t limit_bytes,
                  std::int64_t blocks) {
  const auto spare_buffers = [&] {
    allotment.chunk_buffers = sizes.chunk_bytes > 0 ? std::min(allotment.workers, 8) + 1 : 0;
    return (limit_bytes - overhead_bytes(allotment, sizes, blocks)) / sizes.block_bytes;
  };
  // Each worker needs blocks enough to work on, or the band is read again for little.
  const auto enough = [&] { return std::min(sizes.subbands, 2 * std::int64_t{allotment.workers}); };
  while (spare_buffers() < enough() && allotment.workers > 1) --allotment.workers;
  allotment.engine_threads =
      allotment.on_gpu() ? 1 : std::max(allotment.threads / allotment.workers, 1);
  while (spare_buffers() < enough() && allotment.engine_threads > 1) --allotment.engine_threads;
  const std::int64_t spare = spare_buffers();
  const std::int64_t overhead = overhead_bytes(allotment, sizes, blocks);
  if (spare < 1) {
    throw io::InputError{fmt::format(
        "this search needs at least {} MiB of memory and has {}; raise --memory or lower block_s",
        (overhead + sizes.block_bytes) / mebibyte + 1,
        io::size_text(static_cast<double>(limit_bytes)))};
  }
  allotment.group = static_cast<int>(std::min(sizes.subbands, spare));
  // A GPU is fast enough that reading the next band must overlap the search of this one.
  const std::int64_t ahead = allotment.on_gpu() ? std::max(allotment.group, allotment.workers) : 1;
  allotment.block_buffers = std::min(spare, allotment.group + ahead);
  allotment.memory_bytes = overhead + std::min(allotment.block_buffers, blocks) * sizes.block_bytes;
}

std::string describe(const Allotment& allotment, const std::vector<device::Gpu>& gpus) {
  if (gpus.empty()) {
    return fmt::format("CPU, {} thread{}", allotment.threads, allotment.threads == 1 ? "" : "s");
  }
  std::string text;
  for (const device::Gpu& gpu : gpus) {
    text += fmt::format("{}GPU {} ({})", text.empty() ? "" : ", ", gpu.index, gpu.name);
  }
  return text;
}

}  // namespace

std::vector<device::Gpu> choose_gpus(const Request& request) {
  const std::string device = io::lower_case(io::trim(request.resources.device));
  if (device == "cpu") return {};
  const bool listed = device.starts_with("gpu:") && device.size() > 4;
  if (!listed && device != "auto" && device != "gpu") {
    throw io::InputError{fmt::format("{} is not a device; use auto, cpu, gpu, gpu:0,1 or gpu:all",
                                     io::in_quotes(device))};
  }
  const device::GpuSurvey survey = device::survey_gpus();
  if (survey.devices.empty()) {
    if (device == "auto") return {};
    throw io::InputError{"no GPU can be used: " + survey.why_none + "; use --device cpu"};
  }
  if (device == "gpu:all") return survey.devices;
  if (listed) return listed_gpus(std::string_view{device}.substr(4), survey);
  const int turn = request.ranks ? request.ranks->place_on_host() : 0;
  return {survey.devices[turn % survey.devices.size()]};
}

int usable_cores(const Ranks* ranks) {
  int cores = std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
  if (ranks) cores = std::max(cores / ranks->on_this_host(), 1);
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return cores;
  return std::min(cores, CPU_COUNT(&allowed));
}

std::int64_t chunk_output_samples(const Subbands& subbands) {
  constexpr std::int64_t wanted_input_samples = 1 << 19;
  // Each chunk reads the filter's length again, which is 32 outputs' worth.
  return std::max<std::int64_t>(wanted_input_samples / subbands.decimation() / 32 * 32, 64);
}

Allotment allot(const Request& request, const Schedule& schedule, std::int64_t blocks) {
  const Resources& resources = request.resources;
  if (resources.threads < 0 || resources.threads > most_threads || resources.streams < 0 ||
      resources.streams > most_streams) {
    throw io::InputError{fmt::format("threads must be from 1 to {}, and streams from 1 to {}",
                                     most_threads, most_streams)};
  }
  const std::vector<device::Gpu> gpus = choose_gpus(request);
  const Sizes sizes = sizes_of(schedule);
  Allotment allotment{
      .threads = resources.threads > 0 ? resources.threads : usable_cores(request.ranks),
      .profile = resources.profile,
      .fused = resources.fused};
  allotment.device = describe(allotment, gpus);
  for (int stream = 0; stream < (resources.streams > 0 ? resources.streams : default_streams);
       ++stream) {
    allotment.gpus.insert(allotment.gpus.end(), gpus.begin(), gpus.end());
  }
  const std::int64_t share =
      std::max<std::int64_t>(blocks / (request.ranks ? request.ranks->count() : 1), 1);
  allotment.workers = gpus.empty() ? cpu_workers(allotment.threads, share, sizes.passes)
                                   : static_cast<int>(std::min<std::int64_t>(
                                         std::max(allotment.threads, allotment.engines()), share));

  const std::int64_t installed_bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE) /
                                       (request.ranks ? request.ranks->on_this_host() : 1);
  share_memory(allotment, sizes, std::min(resources.memory_bytes, installed_bytes / 4 * 3), blocks);
  allotment.gpus.resize(std::min<std::size_t>(allotment.gpus.size(), allotment.workers));
  return allotment;
}

}  // namespace multibeam::search
