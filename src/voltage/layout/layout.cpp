#include "src/voltage/layout/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "io/error.h"
#include "src/engine/trials.h"
#include "src/voltage/layout/scaling.h"

namespace multibeam::voltage {
namespace {

constexpr double longest_bridged_gap_s = 25;
// The Earth's radius times the cube of its rate of turning, over the speed of light.
constexpr double earth_curvature_per_hz = 8.25e-15;
constexpr std::size_t most_windows = 10'000'000;
// A crossing that takes more of a block than this is too slow for any detector to follow.
constexpr double slowest_crossing_share = 0.6;

int add_plan(Layout& layout, const io::Settings& settings, const engine::BlockShape& shape) {
  const auto known = std::ranges::find_if(layout.plan_inputs, [&](const PlanInputs& inputs) {
    return inputs.shape == shape && inputs.settings == settings;
  });
  if (known != layout.plan_inputs.end())
    return static_cast<int>(known - layout.plan_inputs.begin());
  const engine::Plan plan = engine::make_plan(settings, shape);
  if (layout.plan_inputs.empty()) std::ranges::copy(plan.notes, std::back_inserter(layout.notes));
  layout.plan_inputs.push_back({settings, shape, cost_of(plan), engine::trials_of(plan)});
  return static_cast<int>(layout.plan_inputs.size()) - 1;
}

int add_plan(Layout& layout, const io::Settings& settings, std::int64_t samples) {
  const double rate_hz = layout.subbands.sample_rate_hz();
  return add_plan(
      layout, settings,
      {.samples = samples,
       .sample_rate_hz = rate_hz,
       .polarizations = layout.info.polarizations,
       .angle_range_deg = std::abs(layout.info.slew_deg_s) * static_cast<double>(samples) / rate_hz,
       .beam_width_deg = layout.info.beam_width_deg});
}

// Blocks shorter than the usual may suit none of the kinds that were asked for.
std::optional<int> try_plan(Layout& layout, const io::Settings& settings, std::int64_t samples) {
  try {
    return add_plan(layout, settings, samples);
  } catch (const io::InputError&) {
    return std::nullopt;
  }
}

// One beam crossing, in whole units so that neighbouring blocks have the same spectra.
std::int64_t scan_overlap(const Layout& layout, const Scaled& scaled) {
  const io::RecordingInfo& info = layout.info;
  if (!info.beam_width_deg || info.slew_deg_s == 0) return 0;
  const double crossing =
      *info.beam_width_deg / std::abs(info.slew_deg_s) * layout.subbands.sample_rate_hz();
  if (crossing > slowest_crossing_share * static_cast<double>(scaled.block_samples)) return 0;
  const std::int64_t unit = scaled.unit_samples;
  const std::int64_t units = std::llround(std::ceil(crossing / static_cast<double>(unit)));
  return std::min(units, scaled.block_samples / 2 / unit) * unit;
}

std::int64_t subband_samples(const Layout& layout, const Stretch& stretch) {
  const int decimation = layout.subbands.decimation();
  return (stretch.samples + decimation - 1) / decimation;
}

bool is_scanning(const io::RecordingInfo& info) {
  return info.beam_width_deg && info.slew_deg_s != 0;
}

Scaled scale_for(const Layout& layout, const io::Settings& settings, const Stretch& stretch) {
  const double rate_hz = layout.subbands.sample_rate_hz();
  Scaled scaled =
      scale_settings(settings, rate_hz, subband_samples(layout, stretch), is_scanning(layout.info));
  const io::RecordingInfo& info = layout.info;
  if (info.narrowed) flatten_as_wider_band(scaled.settings, settings, rate_hz);
  scaled.settings.false_alarms /= static_cast<double>(layout.subbands.count() * info.beams.size() *
                                                      info.center_frequency_hz.size());
  if (settings.max_curvature_hz_s2 < 0) {
    const double highest_hz =
        std::abs(std::ranges::max(info.center_frequency_hz)) + info.sample_rate_hz / 2;
    scaled.settings.max_curvature_hz_s2 = earth_curvature_per_hz * highest_hz;
  }
  return scaled;
}

bool add_windows(Layout& layout, const io::Settings& settings, int stretch) {
  const std::int64_t samples = subband_samples(layout, layout.stretches[stretch]);
  if (samples < fewest_searchable_samples(settings)) return false;
  const Scaled scaled = scale_for(layout, settings, layout.stretches[stretch]);
  const std::int64_t block = scaled.block_samples;
  const std::optional<int> plan = try_plan(layout, scaled.settings, block);
  if (!plan) return false;
  const std::int64_t overlap = scan_overlap(layout, scaled);
  if (layout.windows.size() + samples / (block - overlap) > most_windows) {
    throw io::InputError{fmt::format("it is over {} blocks long; raise block_s", most_windows)};
  }
  layout.windows.push_back({stretch, *plan, 0, 0, samples, false});
  for (std::int64_t end = block; end < samples; end += block - overlap) {
    Window next{stretch, *plan, std::min(end - overlap, samples - block), end - overlap / 2,
                samples};
    // A small remainder is not worth the time of a whole block.
    std::int64_t stub = scaled.unit_samples;
    while (stub <= 2 * (samples - end) && stub < block) stub *= 2;
    if (overlap == 0 && stub <= block / 2) {
      if (const auto short_plan = try_plan(layout, scaled.settings, stub)) {
        next.plan = *short_plan;
        next.start = samples - stub;
      }
    }
    next.overlaps_previous = next.start < end;
    layout.windows.back().owned_end = next.owned_begin;
    layout.windows.push_back(next);
  }
  return true;
}

void require_length(const io::RecordingInfo& info, std::int64_t samples, std::int64_t least) {
  if (samples >= least) return;
  throw io::InputError{fmt::format(
      "too short to search: it has {} samples in a row, and at least {} ({:.3g} s) are needed",
      samples, least, static_cast<double>(least) / info.sample_rate_hz)};
}

}  // namespace

Range Layout::owned_s(const Window& window) const {
  const Stretch& stretch = stretches[window.stretch];
  const double end_s = stretch.time_s + static_cast<double>(stretch.samples) / info.sample_rate_hz;
  return {time_s(window, window.owned_begin), std::min(time_s(window, window.owned_end), end_s)};
}

std::int64_t Layout::chunk_samples(const PlanInputs& inputs) const {
  // An array's frames are wide, and each chunk reads the filter's length again.
  const std::int64_t most_stored_bytes = (storage.is_array ? 16 : 4) << 20;
  const std::int64_t most_frames = storage.is_array ? (1 << 22) / storage.rows() : 1 << 19;
  // The filter bank's phase repeats within either.
  const std::int64_t unit = storage.is_array ? kernels::beam_tile_samples : 32;
  const std::int64_t count = std::min(most_stored_bytes / storage.frame_bytes(), most_frames);
  return std::min(std::max(count / subbands.decimation() / unit, 2L) * unit, inputs.shape.samples);
}

io::Region Layout::whole_band(Range time) const {
  const auto [lowest_hz, highest_hz] = std::ranges::minmax(info.center_frequency_hz);
  return {.start_s = time.low,
          .end_s = time.high,
          .low_hz = lowest_hz + band_offset_hz + subbands.band_hz().low,
          .high_hz = highest_hz + band_offset_hz + subbands.band_hz().high};
}

Layout lay_out_one_block(const io::RecordingInfo& info, const io::Settings& settings,
                         const engine::BlockShape& shape) {
  require_length(info, info.samples, fewest_searchable_samples(settings));
  Layout layout{.info = info, .subbands = Subbands{info}};
  add_plan(layout, settings, shape);
  layout.stretches.push_back(
      {.samples = shape.samples, .runs = {{0, 0, std::min(info.samples, shape.samples)}}});
  layout.windows.push_back({.owned_end = shape.samples});
  return layout;
}

Layout lay_out(const io::RecordingInfo& info, const io::Settings& asked) {
  Layout layout{.info = info, .stretches = source::stretches_of(info, longest_bridged_gap_s)};
  const auto longest = std::ranges::max_element(layout.stretches, {}, &Stretch::samples);
  const std::int64_t samples = layout.stretches.empty() ? 0 : longest->samples;
  io::Settings settings =
      with_room_for_drift(asked, info.sample_rate_hz,
                          static_cast<double>(samples) / info.sample_rate_hz, is_scanning(info));
  if (asked.step_widening == 0) settings.step_widening = usual_step_widening(asked);
  const std::int64_t least = fewest_searchable_samples(settings);
  require_length(info, samples, least);
  layout.subbands = Subbands{info, settings.subband_hz, samples};
  require_length(info, samples, least * layout.subbands.decimation());

  const Scaled scaled = scale_for(layout, settings, *longest);
  layout.notes = scaled.notes;
  add_plan(layout, scaled.settings, scaled.block_samples);

  double covered_s = std::numeric_limits<double>::infinity();
  for (int index = 0; index < std::ssize(layout.stretches); ++index) {
    const Stretch& stretch = layout.stretches[index];
    const double end_s =
        stretch.time_s + static_cast<double>(stretch.samples) / info.sample_rate_hz;
    if (stretch.time_s > covered_s + 0.5 / info.sample_rate_hz) {
      layout.omissions.push_back(
          {layout.whole_band({covered_s, stretch.time_s}), "a gap in the recording"});
    }
    if (!add_windows(layout, settings, index)) {
      io::Region region = layout.whole_band({stretch.time_s, end_s});
      region.low_hz += stretch.frequency_offset_hz;
      region.high_hz += stretch.frequency_offset_hz;
      layout.omissions.push_back({region, "too short to search, between gaps or retunes"});
    }
    covered_s = end_s;
  }
  return layout;
}

}  // namespace multibeam::voltage
