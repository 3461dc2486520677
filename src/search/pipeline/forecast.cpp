#include "src/search/pipeline/forecast.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/text.h"
#include "src/search/pipeline/pace.h"

namespace multibeam::search {
namespace {

constexpr double long_run_s = 600;
constexpr std::size_t most_described_inputs = 3;

std::string kinds_text(const io::KindSet& kinds) {
  std::string text;
  for (const io::Kind kind : io::all_kinds) {
    if (kinds.contains(kind)) text.append(text.empty() ? "" : ", ").append(io::name_of(kind));
  }
  return text;
}

void describe(const Source& source, std::vector<std::string>& lines) {
  const Layout& layout = source.layout;
  const Recipe& recipe = layout.recipes.front();
  const io::Settings& settings = recipe.settings;
  const double rate_hz = layout.subbands.sample_rate_hz();
  lines.push_back(fmt::format("{}: {} at {}, {}", source.input.path.string(),
                              io::duration_text(io::time_span_s(layout.info)),
                              io::frequency_text(layout.info.sample_rate_hz),
                              layout.subbands.cut()
                                  ? fmt::format("cut into {} subbands sampled at {:.6g} Hz",
                                                layout.subbands.count(), rate_hz)
                                  : "searched as one band"));
  lines.push_back(fmt::format(
      "  blocks of {} samples ({}), {} passes each; flattened over {} bins of {}",
      recipe.shape.samples, io::duration_text(static_cast<double>(recipe.shape.samples) / rate_hz),
      recipe.effort.passes, settings.bsmooth_boxcar_length, settings.bsmooth_chunk_size));
  if (layout.recipes.size() > 1) lines.emplace_back("  shorter blocks cover what those leave over");
  const auto [shortest, longest] = std::ranges::minmax(settings.fft_lengths);
  lines.push_back(fmt::format(
      "  FFT lengths {} to {} (finest {:.3g} Hz), drift to ±{:.4g} Hz/s; {}", shortest, longest,
      rate_hz / static_cast<double>(longest),
      std::ranges::max(settings.drift_ranges, {}, &io::DriftRange::limit_hz_s).limit_hz_s,
      kinds_text(settings.kinds)));
  for (const std::string& note : layout.notes) lines.push_back("  " + note);
}

}  // namespace

Forecast forecast_of(const Schedule& schedule, const Allotment& allotment, int processes,
                     const std::function<bool(std::int64_t)>& to_do) {
  Forecast forecast{.device = allotment.device, .memory_bytes = allotment.memory_bytes};
  std::size_t described = 0;
  for (const Source& source : schedule.sources()) {
    if (source.failure.empty() && described++ < most_described_inputs)
      describe(source, forecast.layout);
  }
  if (described > most_described_inputs) {
    forecast.layout.push_back(fmt::format("and {} more inputs", described - most_described_inputs));
  }

  Labour labour;
  for (std::int64_t first = 0; first < schedule.size(); first = schedule.band_end(first)) {
    std::int64_t blocks = 0;
    for (std::int64_t id = first, end = schedule.band_end(first); id < end; ++id)
      blocks += to_do(id);
    const Block block = schedule.at(first);
    const Effort& effort = block.recipe().effort;
    const std::int64_t readings = (blocks + allotment.group - 1) / allotment.group;
    const Subbands& subbands = block.layout->subbands;
    const double read = static_cast<double>(readings) * effort.samples * subbands.decimation();
    labour.effort.add(effort, blocks);
    labour.blocks += blocks;
    labour.read_samples += read;
    labour.channelised_samples += subbands.cut() ? read : 0;
  }
  forecast.blocks = labour.blocks;
  forecast.passes = labour.effort.passes;
  forecast.seconds = seconds_for(labour, allotment) / processes;
  return forecast;
}

std::string long_run_advice(const Forecast& forecast, const Schedule& schedule,
                            const Allotment& allotment) {
  constexpr std::int64_t passes_of_a_quick_search = 1000;
  constexpr std::int64_t many_readings = 4;
  if (forecast.seconds <= long_run_s) return {};
  std::string ways = "search a part with --frequency, --time or --beams; lower --max-drift";
  if (forecast.passes > passes_of_a_quick_search * forecast.blocks) ways += "; use --preset quick";
  if (!allotment.on_gpu()) ways += "; use a GPU";
  if (schedule.band_end(0) > many_readings * allotment.group) {
    ways += "; raise --memory, so that the band is read fewer times";
  }
  return fmt::format("this will take about {}. To make it shorter: {}; or split it with --shard",
                     io::duration_text(forecast.seconds), ways);
}

}  // namespace multibeam::search
