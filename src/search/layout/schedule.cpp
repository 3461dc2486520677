#include "src/search/layout/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "io/error.h"
#include "src/search/block/seams.h"

namespace multibeam::search {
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
  const double center_hz = layout.center_hz(window, channel);
  const Range wanted{frequency_hz->low - center_hz, frequency_hz->high - center_hz};
  const engine::BlockShape& shape = layout.recipes[window.recipe].shape;
  Range band = subbands.band_hz();
  if (shape.work_unit_rules) band.high = shape.sample_rate_hz;  // it may lie all above its base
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
  const double channel_hz = layout->center_hz(window(), channel);
  const engine::BlockShape& shape = recipe().shape;
  if (shape.work_unit_rules) {
    const double low_hz =
        channel_hz - shape.sample_rate_hz / (2 * static_cast<double>(shape.ifft_len));
    return {low_hz, low_hz + shape.sample_rate_hz};
  }
  const Range owned = layout->subbands.owned_hz(subband);
  return {channel_hz + owned.low, channel_hz + owned.high};
}

Schedule::Schedule(std::vector<Source> sources, Selection selection, io::Shard shard)
    : sources_{std::move(sources)}, selection_{std::move(selection)} {
  if (shard.index < 0 || shard.index >= shard.count) {
    throw io::InputError{"a shard is I/N, with I from 0 to N - 1"};
  }
  for (int input = 0; input < std::ssize(sources_); ++input) add_bands(input);
  if (size_ == 0) {
    const Source& first = *std::ranges::find_if(sources_, &std::string::empty, &Source::failure);
    throw io::InputError{fmt::format("{}: the selection lies outside it; it covers {}",
                                     first.input.path.string(), extent_of(first.layout))};
  }
  shard_begin_ = shard_start(shard.index, shard.count);
  shard_end_ = shard_start(shard.index + 1, shard.count);
}

void Schedule::add_bands(int input) {
  const Source& source = sources_[input];
  const Layout& layout = source.layout;
  for (int index = 0; index < std::ssize(layout.windows); ++index) {
    const Window& window = layout.windows[index];
    const Range owned = layout.owned_s(window);
    const std::optional<Range>& time_s = selection_.time_s;
    if (time_s && (time_s->high <= owned.low || time_s->low >= owned.high)) continue;
    for (const int beam : source.beams) {
      for (int channel = 0; channel < std::ssize(layout.info.center_frequency_hz); ++channel) {
        const auto [first, count] =
            selected_subbands(layout, window, channel, selection_.frequency_hz);
        if (count > 0) bands_.push_back({input, index, beam, channel, first, count, size_});
        size_ += count;
        if (bands_.size() > most_bands || size_ > most_blocks) {
          throw io::InputError{source.input.path.string() +
                               ": too many blocks for one run; search it in parts with --time or "
                               "--frequency"};
        }
      }
    }
  }
}

// Shards get equal shares of the work, which a count of blocks would not give.
std::int64_t Schedule::shard_start(int index, int count) const {
  if (index == 0 || index == count) return index == 0 ? 0 : size_;
  const auto block_weight = [this](const Band& band) {
    const Layout& layout = sources_[band.input].layout;
    return layout.recipes[layout.windows[band.window].recipe].effort.weight();
  };
  double total = 0;
  for (const Band& band : bands_) total += block_weight(band) * band.subbands;
  double left = total * index / count;
  for (const Band& band : bands_) {
    const double blocks = left / block_weight(band);
    if (blocks <= band.subbands) return band.first_id + std::llround(blocks);
    left -= block_weight(band) * band.subbands;
  }
  return size_;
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
          .layout = &sources_[band.input].layout};
}

std::int64_t Schedule::band_end(std::int64_t id) const {
  const Band& band = band_of(id);
  return band.first_id + band.subbands;
}

// The same subband in another window of the same stretch, which has the same subbands selected.
std::optional<std::int64_t> Schedule::find(const Block& block, int window) const {
  const auto key = [](const Band& band) {
    return std::tuple{band.input, band.window, band.beam, band.channel};
  };
  const std::tuple wanted{block.input, window, block.beam, block.channel};
  const auto band = std::ranges::lower_bound(bands_, wanted, {}, key);
  if (band == bands_.end() || key(*band) != wanted) return std::nullopt;
  return band->first_id + block.subband - band->first_subband;
}

std::optional<std::int64_t> Schedule::below(const Block& block) const {
  if (!block.recipe().settings.merge || band_of(block.id).first_id == block.id) return std::nullopt;
  return block.id - 1;
}

std::optional<std::int64_t> Schedule::before(const Block& block) const {
  if (!block.recipe().settings.merge || !block.window().overlaps_previous) return std::nullopt;
  return find(block, block.window_index - 1);
}

bool Schedule::needs(std::int64_t id) const {
  if (id >= shard_begin_ || shard_begin_ == shard_end_)
    return id >= shard_begin_ && id < shard_end_;
  if (below(at(shard_begin_)) == id) return true;
  const Block block = at(id);
  const std::optional<std::int64_t> later = find(block, block.window_index + 1);
  return later && *later >= shard_begin_ && *later < shard_end_ && before(at(*later)) == id;
}

}  // namespace multibeam::search
