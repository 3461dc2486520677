#include "src/voltage/layout/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "io/error.h"
#include "src/voltage/block/seams.h"

namespace multibeam::voltage {
namespace {

constexpr std::size_t most_bands = 20'000'000;
constexpr std::int64_t most_blocks = 200'000'000;

std::string extent_of(const Layout& layout) {
  const io::Region all = layout.whole_band(
      {layout.owned_s(layout.windows.front()).low, layout.owned_s(layout.windows.back()).high});
  const auto [lowest, highest] =
      std::ranges::minmax_element(layout.stretches, {}, &Stretch::frequency_offset_hz);
  return fmt::format("{:.10g}:{:.10g} Hz and {:.6g}:{:.6g} s",
                     all.low_hz + lowest->frequency_offset_hz,
                     all.high_hz + highest->frequency_offset_hz, all.start_s, all.end_s);
}

// The first subband and the number of subbands that can report a selected frequency.
std::pair<int, int> selected_subbands(const Layout& layout, const Window& window, int channel,
                                      const std::optional<Range>& frequency_hz) {
  const Subbands& subbands = layout.subbands;
  if (!frequency_hz) return {0, subbands.count()};
  const double center_hz = layout.center_hz(window, channel) + layout.band_offset_hz;
  const Range wanted{frequency_hz->low - center_hz, frequency_hz->high - center_hz};
  const Range band = subbands.band_hz();
  if (wanted.high <= band.low || wanted.low >= band.high) return {0, 0};
  const double reach_hz = widest_seam_share * subbands.sample_rate_hz();
  const int first = subbands.owner_of(wanted.low - reach_hz);
  return {first, subbands.owner_of(wanted.high + reach_hz) - first + 1};
}

}  // namespace

double Block::center_hz() const {
  return layout->center_hz(window(), channel) + layout->subbands.center_hz(subband);
}

Range Block::owned_hz() const {
  const double channel_hz = layout->center_hz(window(), channel) + layout->band_offset_hz;
  const Range owned = layout->subbands.owned_hz(subband);
  return {channel_hz + owned.low, channel_hz + owned.high};
}

Schedule::Schedule(std::vector<run::Source> sources, std::vector<Layout> layouts,
                   const run::Selection& selection)
    : sources_{std::move(sources)}, layouts_{std::move(layouts)} {
  for (int input = 0; input < std::ssize(sources_); ++input) add_bands(input, selection);
  if (size_ > 0) return;
  const auto first = std::ranges::find_if(sources_, &std::string::empty, &run::Source::failure);
  throw io::InputError{fmt::format("{}: the selection lies outside it; it covers {}",
                                   first->input.path.string(),
                                   extent_of(layouts_[first - sources_.begin()]))};
}

void Schedule::add_bands(int input, const run::Selection& selection) {
  const run::Source& source = sources_[input];
  const Layout& layout = layouts_[input];
  const std::int64_t beams = std::ssize(source.beams);
  const std::int64_t channels = std::ssize(layout.info.center_frequency_hz);
  const auto is_selected = [&, time_s = selection.time_s](const Window& window) {
    const Range owned = layout.owned_s(window);
    return !time_s || (time_s->high > owned.low && time_s->low < owned.high);
  };
  // Counted first, so that too many are refused before they fill the memory.
  std::int64_t bands = std::ssize(bands_), blocks = size_;
  for (const Window& window : layout.windows) {
    if (!is_selected(window)) continue;
    for (int channel = 0; channel < channels; ++channel) {
      const auto [first, count] =
          selected_subbands(layout, window, channel, selection.frequency_hz);
      bands += count > 0 ? beams : 0;
      blocks += count * beams;
      if (std::cmp_greater(bands, most_bands) || blocks > most_blocks) {
        throw io::InputError{source.input.path.string() +
                             ": too many blocks for one run; search it in parts with `time_s` or "
                             "`frequency_hz`"};
      }
    }
  }
  for (int index = 0; index < std::ssize(layout.windows); ++index) {
    const Window& window = layout.windows[index];
    if (!is_selected(window)) continue;
    for (std::int64_t band = 0; band < beams * channels; ++band) {
      const int beam = source.beams[layout.storage.is_array ? band % beams : band / channels];
      const auto channel =
          static_cast<int>(layout.storage.is_array ? band / beams : band % channels);
      const auto [first, count] =
          selected_subbands(layout, window, channel, selection.frequency_hz);
      if (count > 0) bands_.push_back({input, index, beam, channel, first, count, size_});
      size_ += count;
    }
  }
}

const Schedule::Band& Schedule::band_of(std::int64_t id) const {
  return *std::prev(std::ranges::upper_bound(bands_, id, {}, &Band::first_id));
}

Block Schedule::at(std::int64_t id) const {
  const Band& band = band_of(id);
  return {.id = id,
          .input = band.input,
          .window_index = band.window,
          .beam = band.beam,
          .channel = band.channel,
          .subband = band.first_subband + static_cast<int>(id - band.first_id),
          .layout = &layouts_[band.input]};
}

std::int64_t Schedule::band_end(std::int64_t id) const {
  const Band& band = band_of(id);
  return band.first_id + band.subbands;
}

std::vector<std::int64_t> Schedule::neighbours(const Block& block) const {
  std::vector<std::int64_t> ids;
  if (!block.plan_inputs().settings.merge) return ids;
  if (band_of(block.id).first_id < block.id) ids.push_back(block.id - 1);
  if (!block.window().overlaps_previous) return ids;
  const auto key = [&](const Band& band) {
    return block.layout->storage.is_array
               ? std::tuple{band.input, band.window, band.channel, band.beam}
               : std::tuple{band.input, band.window, band.beam, band.channel};
  };
  const auto before = key({block.input, block.window_index - 1, block.beam, block.channel});
  // Windows of one stretch have the same subbands selected.
  for (const Band& band : std::ranges::equal_range(bands_, before, {}, key)) {
    ids.push_back(band.first_id + block.subband - band.first_subband);
  }
  return ids;
}

std::int64_t Schedule::batch_end(std::int64_t id, std::int64_t most_blocks) const {
  const Band* band = &band_of(id);
  const Layout& layout = layouts_[band->input];
  const io::FrameLayout& frames = layout.storage.frames;
  if (layout.storage.is_array) {
    // Groups of equal size waste the least of the kernel's tiles.
    const std::vector<int>& beams = sources_[band->input].beams;
    const std::int64_t left = beams.end() - std::ranges::find(beams, band->beam);
    const std::int64_t most = std::max<std::int64_t>(most_blocks / band->subbands, 1);
    const std::int64_t groups = (left + most - 1) / most;
    return band->first_id + (left + groups - 1) / groups * band->subbands;
  }
  // Bands are in order of beam first, so a frame of several beams takes in all their channels.
  const auto reading = [&](const Band& each) {
    return std::tuple{each.input, each.window, each.beam / frames.beams,
                      frames.beams > 1 ? 0 : each.channel / frames.channels};
  };
  while (band != &bands_.back() && reading(band[1]) == reading(*band) &&
         band[1].first_id + band[1].subbands - id <= most_blocks) {
    ++band;
  }
  return band->first_id + band->subbands;
}

}  // namespace multibeam::voltage
