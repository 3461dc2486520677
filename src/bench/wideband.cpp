#include <fmt/format.h>
#include <unistd.h>

#include "io/recordings/frames.h"
#include "io/recordings/guppi_writer.h"
#include "src/bench/benchmarks.h"
#include "src/engine/workload_plan.h"
#include "src/simulate/simulate.h"

namespace multibeam::bench {
namespace {

// On noise that lies on the device already. A GPU needs several streams to be kept busy.
Timing engine_alone(Probe& probe, int runs, const io::Workload& work, double blocks) {
  const auto plan = std::make_shared<const engine::Plan>(engine::plan_of(work));
  const std::unique_ptr<kernels::Device> device = probe.make_device();
  kernels::Array<kernels::Complex> samples;
  device->fill_noise(samples.hold(*device, work.block_samples * work.polarizations), 1);
  device->wait();
  std::vector<std::unique_ptr<engine::Engine>> engines(device->is_cpu() ? 1 : 4);
  for (auto& engine : engines) (engine = probe.make_engine())->prepare(plan);
  return time_blocks(runs, engines, samples.values(), device->is_cpu() ? 2 : 128).times(blocks);
}

// In blocks of the first plan, since a recording's last ones may be short. Subbands overlap.
double whole_blocks(std::span<const io::Workload> workloads, const io::RecordingInfo& info) {
  double samples = 0;
  for (const io::Workload& work : workloads)
    samples += work.blocks * static_cast<double>(work.block_samples);
  const io::Workload& first = workloads.front();
  const double owned_share =
      first.sample_rate_hz < info.sample_rate_hz ? 2 * kernels::FilterBank::owned_share : 1;
  return samples / owned_share / static_cast<double>(first.block_samples);
}

}  // namespace

std::shared_ptr<io::Recording> green_bank_noise(int channels, double duration_s) {
  const simulate::Scene scene = simulate::parse_scene(
      fmt::format("sample_rate_hz = 2929687.5\npolarizations = 2\nchannels = {}\nduration_s = {}\n"
                  "start_time = 2026-01-01T00:00:00Z",
                  channels, duration_s),
      "the benchmark's scene");
  const auto path =
      std::filesystem::temp_directory_path() / fmt::format("multibeam-bench-{}.raw", ::getpid());
  io::write_guppi([&] { return simulate::make_recording(scene); }, path, false);
  std::shared_ptr<io::Recording> recording = io::open_recording(path, {});
  // The first read opens the file for good, so its name can go now.
  io::Sample first;
  recording->read({}, 0, {&first, 1});
  std::filesystem::remove(path);
  return recording;
}

Report wideband(Probe& probe, int runs, const search::Request& request) {
  constexpr std::size_t piece_bytes = 64 << 20;
  search::Outcome outcome;
  const Timing whole = measure(runs, [&] { return (outcome = search::run(request)).search_s; });
  const io::Recording& recording = *request.inputs.front().recording;
  const double stored_bytes = outcome.samples * recording.frame_layout().encoding.sample_bits() / 8;
  std::vector<TimedWork> works{{"whole search", whole}};
  if (const auto& workloads = outcome.record.inputs.front().workloads; !workloads.empty()) {
    works.push_back({"engine alone", engine_alone(probe, runs, workloads.front(),
                                                  whole_blocks(workloads, recording.info()))});
  }
  if (const std::optional<Timing> upload = probe.upload(piece_bytes, runs)) {
    works.push_back({"upload alone", upload->times(stored_bytes / piece_bytes)});
    search::Request small = request;
    small.resources.shared_memory_bytes = 64 << 10;
    works.push_back({"whole search, as with 64 KiB",
                     measure(runs, [&] { return search::run(small).search_s; })});
  }

  Report report = start_report("wideband", "A wide band, from stored bytes to rows", probe, runs);
  report.compare(works,
                 {{{"seconds", "seconds", 3}},
                  rate({"msamples_s", "M samples/s", 1}, outcome.samples / 1e6),
                  rate({"real_time", "times\nreal time", 2}, io::time_span_s(recording.info()))});
  const auto share = [&](std::int64_t bytes) { return static_cast<double>(bytes) / stored_bytes; };
  report.facts = {
      {{"blocks", "Blocks"}, static_cast<double>(outcome.blocks)},
      {{"stored_bytes", "Stored bytes"}, stored_bytes},
      {{"uploaded_share", "Uploads over stored bytes", 3}, share(outcome.profile.uploaded_bytes)},
      {{"downloaded_share", "Downloads over stored bytes", 3},
       share(outcome.profile.downloaded_bytes)}};
  return report;
}

}  // namespace multibeam::bench
