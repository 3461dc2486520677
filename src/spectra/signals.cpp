#include "src/spectra/signals.h"

#include <algorithm>
#include <cmath>

#include "src/spectra/line_shape.h"

namespace multibeam::spectra {
namespace {

Signal signal_of(const Joins::Line& line) {
  constexpr double main_lobe_share = 0.9;  // of a tone's power, which is what its filter gathers
  const Piece& piece = *line.first;
  Signal signal{piece.track, piece.strength, piece.power / main_lobe_share, piece.steadiness,
                line.pieces};
  if (piece.track.width == 0) return signal;
  const LineShape shape = shape_of(piece.profile, piece.track.width);
  signal.track.width = static_cast<float>(shape.width_channels);
  if (shape.power > 0) signal.power = shape.power;
  return signal;
}

// Wider than is sought, by more than a width's error. A tone that wanders a little is still a tone.
bool is_hump(const Signal& signal, const Wanted& wanted) {
  const double widest = std::max(wanted.widest_channels, 2 + std::abs(signal.track.slope) / 2.0);
  return signal.track.width > widest * (1.15 + 10 / signal.strength.sigmas);
}

// Two slabs may place one signal a little differently, so both report what is close to their seam.
bool is_own(const Signal& signal, const Wanted& wanted) {
  const double doubt = 1 + slab::extent_of(signal.track);
  return (wanted.starts_band || signal.track.channel > wanted.own.first - doubt) &&
         (wanted.ends_band || signal.track.channel < wanted.own.end + doubt);
}

void erase_joined(std::vector<Signal>& signals) {
  std::erase_if(signals, [](const Signal& signal) { return signal.lines == 0; });
}

// The strongest of a comb's own teeth stands for them all.
void join_teeth(std::vector<Signal>& signals, const Wanted& wanted) {
  std::vector<SeenTrack> tracks;
  tracks.reserve(signals.size());
  for (const Signal& signal : signals) tracks.push_back({signal.track, signal.strength.sigmas});
  for (const Lattice& lattice : tracks::find_lattices(tracks, wanted.rows, wanted.channel_hz)) {
    Signal& strongest = signals[std::ranges::max(lattice.members, {}, [&](int member) {
      return std::pair{is_own(signals[member], wanted), signals[member].strength.sigmas};
    })];
    int pieces = 0;
    for (const int member : lattice.members) {
      pieces += signals[member].pieces;
      signals[member].lines = 0;
    }
    strongest.pieces = pieces;
    strongest.lines = static_cast<int>(lattice.members.size());
    strongest.spacing_channels = lattice.spacing;
  }
  erase_joined(signals);
}

bool are_sidebands(const Signal& carrier, const Signal& below, const Signal& above, int rows) {
  const double tolerance = 1 + slab::extent_of(carrier.track) / 4;
  const double offset = (above.track.channel - below.track.channel) / 2;
  for (const int row : {0, rows - 1}) {
    const double middle = carrier.track.channel_in(row, rows);
    if (std::abs(above.track.channel_in(row, rows) - middle - offset) > tolerance ||
        std::abs(below.track.channel_in(row, rows) - middle + offset) > tolerance) {
      return false;
    }
  }
  const auto [weaker, stronger] = std::minmax({below.power, above.power});
  return stronger < 2 * weaker && 2 * stronger < carrier.power;
}

// A slow modulation puts pairs of them close beside a carrier.
void join_sidebands(std::vector<Signal>& signals, int rows) {
  constexpr double farthest_channels = 32;
  for (auto carrier = signals.begin(); carrier != signals.end(); ++carrier) {
    const auto is_near = [&](const Signal& other) {
      return std::abs(other.track.channel - carrier->track.channel) <= farthest_channels;
    };
    if (carrier->lines != 1) continue;
    for (auto below = std::reverse_iterator{carrier}; below != signals.rend() && is_near(*below);
         ++below) {
      for (auto above = carrier + 1; above != signals.end() && is_near(*above); ++above) {
        if (below->lines != 1 || above->lines != 1 ||
            !are_sidebands(*carrier, *below, *above, rows))
          continue;
        if (carrier->lines == 1)
          carrier->spacing_channels = (above->track.channel - below->track.channel) / 2;
        carrier->lines += 2;
        carrier->pieces += below->pieces + above->pieces;
        below->lines = above->lines = 0;
      }
    }
  }
  erase_joined(signals);
}

}  // namespace

std::vector<Signal> signals_of(std::span<const Joins::Line> lines, std::span<const Comb> combs,
                               const Wanted& wanted) {
  const auto channel_of = [](const Signal& signal) { return signal.track.channel; };
  std::vector<Signal> signals;
  for (const Joins::Line& line : lines) {
    const Piece& piece = *line.first;
    const auto left_it = [&](const Comb& comb) { return comb.has_left(piece.track, wanted.rows); };
    if (piece.too_steep || piece.in_burst || std::ranges::any_of(combs, left_it)) continue;
    signals.push_back(signal_of(line));
  }
  std::ranges::stable_sort(signals, {}, channel_of);
  join_teeth(signals, wanted);
  join_sidebands(signals, wanted.rows);
  for (const Comb& comb : combs) {
    if (comb.signal) signals.push_back(*comb.signal);
  }
  std::erase_if(signals, [&](const Signal& signal) {
    return !wanted.threshold.reached_by(signal.strength) || !is_own(signal, wanted) ||
           is_hump(signal, wanted);
  });
  std::ranges::stable_sort(signals, {}, channel_of);
  return signals;
}

}  // namespace multibeam::spectra
