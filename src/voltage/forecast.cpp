#include "src/voltage/forecast.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/text.h"
#include "kernels/cpu/fft.h"

namespace multibeam::voltage {
namespace {

constexpr std::size_t most_described_inputs = 3;

void describe(const run::Source& source, const Layout& layout, std::vector<std::string>& lines) {
  const PlanInputs& inputs = layout.plan_inputs.front();
  const io::Settings& settings = inputs.settings;
  const double rate_hz = layout.subbands.sample_rate_hz();
  lines.push_back(fmt::format("{}: {} at {}, {}", source.input.path.string(),
                              io::duration_text(io::time_span_s(layout.info)),
                              io::frequency_text(layout.info.sample_rate_hz),
                              layout.subbands.cut()
                                  ? fmt::format("cut into {} subbands sampled at {:.6g} Hz",
                                                layout.subbands.count(), rate_hz)
                                  : "searched as one band"));
  if (layout.storage.is_array) {
    lines.push_back(fmt::format("  {} formed from {}",
                                io::counted(std::ssize(source.beams), "beam"),
                                io::counted(layout.info.antennas, "antenna")));
  }
  lines.push_back(fmt::format(
      "  blocks of {} samples ({}), {} passes each; flattened over {} bins of {}",
      inputs.shape.samples, io::duration_text(static_cast<double>(inputs.shape.samples) / rate_hz),
      inputs.cost.passes, settings.bsmooth_boxcar_length, settings.bsmooth_chunk_size));
  if (layout.plan_inputs.size() > 1)
    lines.emplace_back("  shorter blocks cover what those leave over");
  std::vector<std::string_view> kinds;
  for (const io::Kind kind : io::all_kinds) {
    if (settings.kinds.contains(kind)) kinds.push_back(io::name_of(kind));
  }
  const auto [shortest, longest] = std::ranges::minmax(settings.fft_lengths);
  lines.push_back(fmt::format(
      "  FFT lengths {} to {} (finest {:.3g} Hz), drift to ±{:.4g} Hz/s; {}", shortest, longest,
      rate_hz / static_cast<double>(longest),
      std::ranges::max(settings.drift_ranges, {}, &io::DriftRange::limit_hz_s).limit_hz_s,
      fmt::join(kinds, ", ")));
  if (inputs.trials.back().followed) {
    lines.push_back(fmt::format(
        "  about {} weak carriers a block are followed up, curving by up to ±{:.2g} Hz/s²",
        settings.follow_ups, settings.max_curvature_hz_s2));
  }
  for (const std::string& note : layout.notes) lines.push_back("  " + note);
}

// All that a run has to do.
struct Work {
  Cost cost;
  std::int64_t blocks = 0;
  double limit_cn0_hz = 0;  // of the least sensitive input
  double bytes_of_a_reader = 0;
  double channelised_samples = 0;
};

double fft_seconds_per_sample() {
  constexpr int length = 4096;
  constexpr int batch = 8;
  const kernels::cpu::Fft fft{{.length = length, .batch = batch}};
  const kernels::cpu::Buffer<kernels::Complex> in{length * batch};
  kernels::cpu::Buffer<kernels::Complex> out{length * batch};
  double fastest_s = 1;
  for (int round = 0; round < 30; ++round) {
    const device::Clock::time_point start = device::Clock::now();
    fft.run(in.data(), out.data());
    fastest_s = std::min(fastest_s, device::seconds_since(start));
  }
  return fastest_s / (length * batch);
}

double cpu_seconds(const Work& work, const run::ResourcePlan& plan) {
  // One core's time for each stage, per sample, in units of its time for an FFT of 4096 points.
  constexpr double pass_cost = 1.15;
  constexpr double channelise_cost = 7;  // with reading and unpacking
  constexpr double prepare_cost = 15;    // conditioning and strong lines
  const auto cores = [](int threads) { return std::min(threads, run::usable_cores()); };
  static const double fft_s = fft_seconds_per_sample();  // once, so that plans compare fairly
  return fft_s * (work.channelised_samples * channelise_cost / cores(plan.readers) +
                  work.cost.samples * prepare_cost / cores(plan.workers) +
                  work.cost.weight * pass_cost / cores(plan.workers * plan.engine_threads));
}

double gpu_seconds(const Work& work, const run::ResourcePlan& plan) {
  // Measured on an H100, which has this many float32 operations a second.
  constexpr double reference_flop_s = 67e12;
  constexpr double pass_s = 3.2e-12;  // per sample
  constexpr double block_s = 5e-4;
  constexpr double read_bytes_s = 3e9;  // by one thread, from the page cache
  const double flop_s = plan.limits.peak_flop_s();
  return std::max(work.bytes_of_a_reader / read_bytes_s,
                  work.cost.weight * pass_s * (flop_s > 0 ? reference_flop_s / flop_s : 1)) +
         static_cast<double>(work.blocks) * block_s;
}

std::string ways_to_shorten(const Work& work, const run::ResourcePlan& plan) {
  constexpr std::int64_t passes_of_a_quick_search = 1000;
  std::string ways =
      "search a part with `frequency_hz`, `time_s` or `beams`; lower `max_drift_hz_s`";
  if (work.cost.passes > passes_of_a_quick_search * work.blocks) ways += "; use `preset=quick`";
  if (!plan.limits.on_gpu()) ways += "; use a GPU";
  if (plan.scratch_slots > 0) ways += "; raise `memory`, so that fewer samples wait on disk";
  return ways;
}

}  // namespace

run::Forecast forecast_of(const Schedule& schedule, const run::ResourcePlan& plan,
                          const std::function<bool(std::int64_t)>& to_do) {
  std::vector<std::string> lines;
  std::size_t described = 0;
  for (std::size_t input = 0; input < schedule.sources().size(); ++input) {
    const run::Source& source = schedule.sources()[input];
    if (source.failure.empty() && described++ < most_described_inputs) {
      describe(source, schedule.layouts()[input], lines);
    }
  }
  if (described > most_described_inputs) {
    lines.push_back(fmt::format("and {} more inputs", described - most_described_inputs));
  }

  Work work;
  for (std::int64_t first = 0, end = 0; first < schedule.size(); first = end) {
    end = schedule.band_end(first);
    std::int64_t blocks = 0;
    for (std::int64_t id = first; id < end; ++id) blocks += to_do(id);
    if (blocks == 0) continue;
    const Block block = schedule.at(first);
    const Cost& cost = block.plan_inputs().cost;
    const double read = cost.samples * block.layout->subbands.decimation();
    work.cost = {work.cost.passes + cost.passes * blocks,
                 work.cost.samples + cost.samples * static_cast<double>(blocks),
                 work.cost.weight + cost.weight * static_cast<double>(blocks)};
    work.blocks += blocks;
    const Layout& layout = *block.layout;
    work.limit_cn0_hz =
        std::max(work.limit_cn0_hz, layout.plan_inputs.front().trials.back().limit_cn0_hz);
    const bool cut = layout.subbands.cut();  // or else a block is too small to share out
    work.bytes_of_a_reader +=
        read * layout.storage.frames.encoding.sample_bits() / 8 / (cut ? plan.readers : 1);
    work.channelised_samples += cut ? read : 0;
  }
  return {.layout = std::move(lines),
          .blocks = work.blocks,
          .passes = work.cost.passes,
          .seconds = plan.limits.on_gpu() ? gpu_seconds(work, plan) : cpu_seconds(work, plan),
          .limit_cn0_hz = work.limit_cn0_hz,
          .ways_to_shorten = ways_to_shorten(work, plan)};
}

}  // namespace multibeam::voltage
