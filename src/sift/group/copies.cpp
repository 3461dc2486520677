#include <tbb/parallel_sort.h>

#include <algorithm>
#include <cmath>

#include "src/sift/band_flags.h"
#include "src/sift/group/steps.h"
#include "src/tracks/sameness.h"

namespace multibeam::sift {
namespace {

using io::Flag;

// How far a line moves when the next coarse channel folds it in. 0 if there are none.
double fold_hz(const io::InputRecord& input) {
  if (const auto& filterbank = input.filterbank) {
    return static_cast<double>(filterbank->channels_per_coarse) *
           std::abs(filterbank->channel_step_hz);
  }
  return input.info.center_frequency_hz.size() > 1 ? input.info.sample_rate_hz : 0;
}

// The strongest row of another signal in its beam that `shows` a head where `moved` puts it.
template <class Shows>
std::uint32_t original_of(Signals& signals, std::uint32_t head, const Trace& moved,
                          const Shows& shows) {
  std::uint32_t original = none;
  const bool is_whole = signals.search(head, corridor_of(moved), [&](std::uint32_t other) {
    const Trace& line = signals[other];
    if (line.pointing == moved.pointing && line.kind == moved.kind && signals.head(other) != head &&
        (original == none || line.rank < signals[original].rank) && shows(other)) {
      original = other;
    }
  });
  if (!is_whole) signals.leave_unchecked(head);
  return original;
}

void flag_alias(Signals& signals, std::uint32_t head) {
  const double width_hz = fold_hz(signals.pointings().input(signals[head].pointing));
  if (width_hz == 0) return;
  for (const double shift_hz : {-width_hz, width_hz}) {
    Trace moved = signals[head];
    moved.frequency_hz += shift_hz;
    const std::uint32_t original = original_of(signals, head, moved, [&](std::uint32_t other) {
      return signals[other].rank < moved.rank && signals[other].overlaps(moved) &&
             tracks::are_alike_in_width(moved, signals[other]) &&
             tracks::follows(moved, signals[other]);
    });
    if (original == none) continue;
    signals.flags(head).insert(Flag::alias);
    signals.note(head).alias_of = original;
  }
}

void flag_image(Signals& signals, std::uint32_t head) {
  const Pointings& pointings = signals.pointings();
  Trace image = signals[head];
  const std::optional<double> center_hz =
      mirror_hz(pointings.input(image.pointing), image.time_s - pointings.start_s(image.pointing));
  if (!center_hz) return;
  if (signals.is_in_depths(head)) return signals.leave_unchecked(head);
  image.frequency_hz = 2 * *center_hz - image.frequency_hz;
  image.drift_hz_s = -image.drift_hz_s;
  const std::uint32_t original = original_of(signals, head, image, [&](std::uint32_t other) {
    const Trace& line = signals[other];
    return line.is_significant() && image.excess <= tracks::strongest_image * line.excess &&
           (signals.moves_on(other) || !signals.moves_on(head)) && tracks::coincides(image, line);
  });
  if (original == none) return;
  signals.flags(head).insert(Flag::iq_image);
  signals.note(head).image_of = original;
}

// Bursts crowd into one moment, far apart in one spectrum's band, and none stands out among them.
void flag_broadband(Signals& signals) {
  struct Burst {
    std::uint32_t pointing, head;
    double start_s;
  };
  std::vector<Burst> bursts;
  double longest_s = 0;
  for (std::uint32_t head = 0; head < signals.size(); ++head) {
    const Trace& row = signals[head];
    if (!signals.is_head(head) || !row.is_spike() || !row.is_significant()) continue;
    bursts.push_back({row.pointing, head, row.start_s()});
    longest_s = std::max<double>(longest_s, row.duration_s);
  }
  const auto order = [](const Burst& burst) { return std::pair{burst.pointing, burst.start_s}; };
  tbb::parallel_sort(bursts, [&](const Burst& a, const Burst& b) { return order(a) < order(b); });
  signals.for_each_head([&](std::uint32_t head) {
    const Trace& own = signals[head];
    if (!own.is_spike()) return;
    const io::InputRecord& input = signals.pointings().input(own.pointing);
    const double rate_hz = io::searched_rate_hz(input);
    const double band_hz = rate_hz > 0 ? rate_hz : input.info.sample_rate_hz;
    int others = 0;
    // From the latest that starts in time, since the earliest are mostly over.
    auto each = std::ranges::lower_bound(bursts, std::pair{own.pointing, own.end_s()}, {}, order);
    while (others < 2 && each != bursts.begin() &&
           order(*--each) > std::pair{own.pointing, own.start_s() - longest_s}) {
      const Trace& burst = signals[each->head];
      const double apart_hz = std::abs(burst.frequency_hz - own.frequency_hz);
      if (own.start_s() < burst.end_s() && apart_hz > tracks::broadband_share * band_hz &&
          apart_hz <= band_hz && tracks::most_fading * burst.excess > own.excess) {
        ++others;
      }
    }
    if (others == 2) signals.flags(head).insert(Flag::broadband);
  });
}

}  // namespace

void flag_copies(Signals& signals) {
  signals.for_each_head([&](std::uint32_t head) {
    if (signals[head].is_echo()) return;
    flag_alias(signals, head);
    flag_image(signals, head);
  });
  flag_broadband(signals);
}

}  // namespace multibeam::sift
