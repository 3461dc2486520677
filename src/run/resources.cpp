#include "src/run/resources.h"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

#include "io/error.h"
#include "io/input_file.h"
#include "io/text.h"
#include "src/run/destination.h"
#include "src/run/ranks.h"

namespace multibeam::run {
namespace {

namespace fs = std::filesystem;

constexpr int default_streams = 4;
constexpr int most_threads = 4096;
constexpr int most_streams = 64;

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

std::string describe(const Limits& limits) {
  if (!limits.on_gpu()) {
    return fmt::format("CPU, {} thread{}", limits.threads, limits.threads == 1 ? "" : "s");
  }
  std::string text;
  for (const device::Gpu& gpu : limits.gpus) {
    text += fmt::format("{}GPU {} ({})", text.empty() ? "" : ", ", gpu.index, gpu.name);
  }
  return text;
}

// Ranks take a host's cards in turn, and a card may be listed twice.
std::int64_t gpu_memory_of(const Request& request, const std::vector<device::Gpu>& gpus) {
  const std::int64_t asked = request.resources.gpu_memory_bytes;
  const std::int64_t ranks = request.ranks ? request.ranks->on_this_host() : 1;
  const std::int64_t cards = std::ssize(device::survey_gpus().devices);
  const bool in_turn = request.resources.device.find(':') == std::string::npos;
  const std::int64_t sharers = in_turn ? (ranks + cards - 1) / cards : ranks;
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (const device::Gpu& gpu : gpus) {
    const std::int64_t free = device::free_bytes(gpu.index) / 10 * 9 / sharers;
    least = std::min(least, (asked > 0 ? std::min(asked - cuda_bytes, free) : free) /
                                std::ranges::count(gpus, gpu.index, &device::Gpu::index));
  }
  return least;
}

// Not the temporary folder if there is a choice, since that is often memory itself.
fs::path scratch_of(const Request& request) {
  std::error_code error;
  const fs::path& asked = request.resources.scratch;
  if (!asked.empty() && !fs::is_directory(asked, error)) {
    io::refuse_file(asked, "is not a folder, so it cannot hold a scratch file");
  }
  if (!asked.empty()) return asked;
  if (request.output.empty()) return fs::temp_directory_path(error);
  return fs::absolute(journal_path(request)).parent_path();
}

// The folders of this process's cgroups for one controller, and of all above them.
std::vector<fs::path> cgroups_of(std::string_view controller, const fs::path& root) {
  std::vector<fs::path> folders;
  std::ifstream groups{root / "proc/self/cgroup"};
  for (std::string line; std::getline(groups, line);) {
    // "0::PATH" in version 2 of cgroups, and "N:cpu,cpuacct:PATH" in version 1.
    // The path may hold colons too, as containerd's do.
    const std::size_t second = line.find(':', line.find(':') + 1);
    if (second == std::string::npos) continue;
    const std::string_view controllers = io::split(line, ':')[1];
    if (!controllers.empty() && std::ranges::count(io::split(controllers, ','), controller) == 0)
      continue;
    for (fs::path group = fs::path{line.substr(second + 1)}.relative_path();;
         group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / controllers / group);
      if (group.empty()) break;
    }
  }
  return folders;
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
    throw io::InputError{"no GPU can be used: " + survey.why_none + "; use `device=cpu`"};
  }
  if (device == "gpu:all") return survey.devices;
  if (listed) return listed_gpus(std::string_view{device}.substr(4), survey);
  const int turn = request.ranks ? request.ranks->place_on_host() : 0;
  return {survey.devices[turn % survey.devices.size()]};
}

std::string why_cpu(const Request& request) {
  if (io::lower_case(io::trim(request.resources.device)) != "auto") return {};
  const device::GpuSurvey survey = device::survey_gpus();
  return survey.devices.empty() ? "using the CPU, as no GPU can be used: " + survey.why_none : "";
}

int usable_cores(const Ranks* ranks, const fs::path& root) {
  double cores = std::thread::hardware_concurrency();
  if (cpu_set_t allowed; ::sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cores = CPU_COUNT(&allowed);
  }
  if (ranks) cores *= ranks->share_of_cpus();
  const int sharers = ranks ? ranks->on_this_host() : 1;
  for (const fs::path& group : cgroups_of("cpu", root)) {
    double quota = 0;
    double period = 0;
    std::ifstream{group / "cpu.max"} >> quota >> period;
    std::ifstream{group / "cpu.cfs_quota_us"} >> quota;
    std::ifstream{group / "cpu.cfs_period_us"} >> period;
    if (quota > 0 && period > 0) cores = std::min(cores, std::ceil(quota / period) / sharers);
  }
  return std::max(static_cast<int>(cores + 1e-6), 1);
}

std::int64_t machine_memory_bytes(const fs::path& root) {
  std::int64_t bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  for (const fs::path& group : cgroups_of("memory", root)) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      std::int64_t limit = 0;
      if (std::ifstream{group / name} >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

double Limits::peak_flop_s() const {
  double flop_s = 0;
  for (const device::Gpu& gpu : gpus) {
    flop_s += gpu.peak_flop_s /
              static_cast<double>(std::ranges::count(gpus, gpu.index, &device::Gpu::index));
  }
  return flop_s;
}

std::int64_t Limits::most_uses_of_a_gpu() const {
  std::int64_t most = 0;
  for (const device::Gpu& gpu : gpus) {
    most = std::max(most, std::ranges::count(gpus, gpu.index, &device::Gpu::index));
  }
  return most;
}

Resources share_of_rank(Resources asked, Ranks& ranks) {
  const Limits limits = limits_of({.resources = asked, .ranks = &ranks});
  if (limits.gpus.size() == 1) asked.device = fmt::format("gpu:{}", limits.gpus.front().index);
  asked.threads = limits.threads;
  asked.memory_bytes = limits.memory_bytes;
  if (limits.on_gpu()) asked.gpu_memory_bytes = limits.gpu_memory_bytes + cuda_bytes;
  return asked;
}

frontend::Hardware Limits::for_cutting() const {
  return {.gpu = on_gpu() ? std::optional{gpus.front().index} : std::nullopt,
          .threads = threads,
          .memory_bytes = std::min(share_bytes(kept_share / 2), frontend::Hardware{}.memory_bytes)};
}

Limits limits_of(const Request& request) {
  const Resources& asked = request.resources;
  if (asked.threads < 0 || asked.threads > most_threads || asked.streams < 0 ||
      asked.streams > most_streams) {
    throw io::InputError{fmt::format("threads must be from 1 to {}, and streams from 1 to {}",
                                     most_threads, most_streams)};
  }
  if (asked.memory_bytes < 0 || asked.gpu_memory_bytes < 0) {
    throw io::InputError{"an amount of memory cannot be negative"};
  }
  const std::int64_t own_bytes =
      machine_memory_bytes() / (request.ranks ? request.ranks->on_this_host() : 1);
  Limits limits{.gpus = choose_gpus(request),
                .threads = asked.threads > 0 ? asked.threads : usable_cores(request.ranks),
                .streams = asked.streams > 0 ? asked.streams : default_streams,
                .memory_bytes = asked.memory_bytes > 0
                                    ? std::min(asked.memory_bytes, own_bytes / 4 * 3)
                                    : own_bytes / 2,
                .scratch = scratch_of(request),
                .processes = request.shard.count * (request.ranks ? request.ranks->count() : 1)};
  for (const Input& input : request.inputs) limits.input_bytes += input.held_bytes;
  if (!request.keep.empty() || writes_hits(request)) limits.kept_share = 0.25;
  limits.device = describe(limits);
  if (limits.on_gpu()) limits.gpu_memory_bytes = gpu_memory_of(request, limits.gpus);
  return limits;
}

}  // namespace multibeam::run
