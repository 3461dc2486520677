#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>

#include "io/error.h"
#include "io/settings/presets.h"
#include "kernels/noise.h"
#include "src/bench/benchmarks.h"
#include "src/device/side_by_side.h"

namespace multibeam::bench {
namespace {

using Samples = std::span<const engine::Complex>;

constexpr engine::BlockShape block_shape{.samples = 1 << 20, .sample_rate_hz = 9765.625};
constexpr int blocks_per_run = 256;

// Spikes at one length, at `rates` drift rates on either side of zero.
std::shared_ptr<const engine::Plan> light_plan(int rates) {
  io::Settings settings = io::preset("quick");
  settings.kinds = {io::Kind::spike};
  settings.fft_lengths = {4096};
  settings.spike_thresh = 30;
  const double step_hz_s = engine::make_plan(settings, block_shape).lengths[0].drift_step_hz_s;
  settings.drift_ranges = {{.limit_hz_s = rates * step_hz_s}};
  return std::make_shared<const engine::Plan>(engine::make_plan(settings, block_shape));
}

engine::BlockOutcome search_block(engine::Engine& searcher, Samples samples) {
  return searcher.search(samples, {.found = [](std::vector<io::Detection>&& /*rows*/) {}});
}

Timing compute_alone(engine::Engine& searcher, Samples samples, int runs) {
  return time_work(runs, [&] { search_block(searcher, samples); });
}

// Overlap shows best when neither side is much the longer.
std::shared_ptr<const engine::Plan> balanced_plan(engine::Engine& searcher, Samples samples,
                                                  double copy_s, int runs) {
  std::shared_ptr<const engine::Plan> closest;
  double closest_miss = INFINITY;
  for (int rates = 0; rates <= 1024; rates += rates / 4 + 1) {
    const auto plan = light_plan(rates);
    searcher.prepare(plan);
    const double miss = std::log(compute_alone(searcher, samples, runs).median_s / copy_s);
    if (!closest || std::abs(miss) < closest_miss) {
      closest = plan;
      closest_miss = std::abs(miss);
    }
    if (miss > 0) break;
  }
  return closest;
}

// As in a search, a queue of the front end uploads from pinned memory, and then an engine
// takes the block from the card.
struct Stream {
  explicit Stream(Probe& probe) : queue{probe.make_device()}, searcher{probe.make_engine()} {
    kernels::fill_noise(1, 0, 1, stored.hold(*queue, block_shape.samples));
    samples.hold(*queue, block_shape.samples);
    upload();
  }

  void upload() const {
    queue->copy(stored.values().data(), stored.values().size_bytes(), samples.values().data());
    queue->wait();
  }

  std::unique_ptr<kernels::Device> queue;
  std::unique_ptr<engine::Engine> searcher;
  kernels::Array<kernels::Complex> stored{kernels::Device::Place::host}, samples;
};

// For each block, as the threads take them in turn.
Timing time_shared(int runs, std::size_t threads, int blocks,
                   const std::function<void(std::size_t thread)>& do_block) {
  const Timing all = time_work(runs, [&] {
    std::atomic<int> taken = 0;
    device::side_by_side(threads, [&](std::size_t thread) {
      while (taken++ < blocks) do_block(thread);
    });
  });
  return all.times(1.0 / blocks);
}

}  // namespace

Timing time_blocks(int runs, std::span<const std::unique_ptr<engine::Engine>> engines,
                   Samples samples, int blocks) {
  return time_shared(runs, engines.size(), blocks,
                     [&](std::size_t at) { search_block(*engines[at], samples); });
}

double overlap_share(double copy_s, double compute_s, double both_s) {
  return std::clamp((copy_s + compute_s - both_s) / std::min(copy_s, compute_s), 0.0, 1.0);
}

// Nothing can hide the shorter step of the first block or the last.
double expected_block_s(double copy_s, double compute_s, int streams, int blocks) {
  if (streams == 1) return copy_s + compute_s;
  return std::max(copy_s, compute_s) + std::min(copy_s, compute_s) / blocks;
}

Report streams(Probe& probe, int runs, int most_streams) {
  const std::optional<Timing> copy =
      probe.upload(block_shape.samples * sizeof(engine::Complex), runs);
  if (!copy) throw io::InputError{"bench streams times uploads, so it needs a GPU"};
  std::deque<Stream> streams;
  engine::Engine& first = *streams.emplace_back(probe).searcher;
  const Samples samples = streams.front().samples.values();
  const auto plan = balanced_plan(first, samples, copy->median_s, runs);
  first.prepare(plan);
  const double copy_s = copy->median_s;
  const double compute_s = compute_alone(first, samples, runs).median_s;

  Report report = start_report(
      "streams", fmt::format("Uploading and searching blocks of {} samples", samples.size()), probe,
      runs);
  report.columns = {{"streams", "streams"},
                    {"copy_us", "copy\nalone, us", 1},
                    {"compute_us", "compute\nalone, us", 1},
                    {"measured_us", "measured\nus", 1},
                    {"spread_percent", "spread\n%", 1},
                    {"expected_us", "expected\nus", 1},
                    {"measured_overlap_percent", "measured\noverlap, %"},
                    {"expected_overlap_percent", "expected\noverlap, %"},
                    {"over_larger", "over the\nlarger", 2}};
  for (int count = 1; count <= most_streams; count += count < 4 ? 1 : count) {
    while (std::ssize(streams) < count) streams.emplace_back(probe).searcher->prepare(plan);
    const Timing both = time_shared(runs, streams.size(), blocks_per_run, [&](std::size_t at) {
      streams[at].upload();
      search_block(*streams[at].searcher, streams[at].samples.values());
    });
    const double expected_s = expected_block_s(copy_s, compute_s, count, blocks_per_run);
    report.rows.push_back({1.0 * count, copy_s * 1e6, compute_s * 1e6, both.median_s * 1e6,
                           both.spread * 100, expected_s * 1e6,
                           100 * overlap_share(copy_s, compute_s, both.median_s),
                           100 * overlap_share(copy_s, compute_s, expected_s),
                           both.median_s / std::max(copy_s, compute_s)});
  }
  const Series measured = report.series("measured", "streams", "measured_us");
  const auto time_of = &std::pair<double, double>::second;
  const double fastest_us = std::ranges::min(measured.points, {}, time_of).second;
  const auto enough = std::ranges::find_if(
      measured.points, [&](double time_us) { return time_us <= 1.05 * fastest_us; }, time_of);
  report.facts = {{{"passes", "Passes a block"}, static_cast<double>(plan->passes.size())},
                  {{"enough_streams", "Fewest streams within 5% of the fastest"}, enough->first}};
  report.plots = {{.x_label = "streams",
                   .y_label = "µs a block",
                   .log_x = true,
                   .series = {measured, report.series("expected", "streams", "expected_us"),
                              report.series("copy alone", "streams", "copy_us"),
                              report.series("compute alone", "streams", "compute_us")}}};
  return report;
}

}  // namespace multibeam::bench
