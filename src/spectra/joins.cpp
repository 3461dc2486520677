#include "src/spectra/joins.h"

#include <algorithm>
#include <cmath>

namespace multibeam::spectra {
namespace {

constexpr double unresolved_channels = 2;
constexpr int stretch_bits = 9;

double gap_between(double channel, Span channels) {
  return std::max({channels.first - channel, channel - (channels.end - 1), 0.0});
}

// Whether `piece` could be the line of `other` at another time: while the other is bright, it is
// hidden, or plainly dim. Noise that is too high to tell says nothing.
bool takes_turns(const Piece& piece, const Piece& other) {
  if (piece.extent() < other.track.width / 4) return false;
  const double bright = other.usual_flux() / 2;
  const double whole_weight = std::ranges::max(piece.parts, {}, &Piece::Part::weight).weight;
  double flux = 0;
  double precision = 0;
  double hidden = 0;
  for (std::size_t index = 0; index < piece.parts.size(); ++index) {
    if (other.parts[index].flux < bright) continue;
    const Piece::Part& part = piece.parts[index];
    flux += part.precision * part.flux;
    precision += part.precision;
    hidden += whole_weight / 4 - part.weight;
  }
  return hidden > 0 || flux + std::sqrt(precision) < precision * piece.usual_flux() / 2;
}

// The noise of a finer level follows a wide line, but not all of its curve. Where that curve is
// sharp, it also lifts peaks of the noise over the threshold.
bool is_left_by(const Piece& piece, const Piece& wide) {
  const double lifted_sigmas = piece.track.width == 0 ? 7.5 : 10;
  constexpr double sharp_cells = 1024;
  const double share = piece.extent() / wide.extent();
  const bool is_lifted = piece.strength.gaussian_sigmas() < lifted_sigmas &&
                         wide.track.width < std::ldexp(sharp_cells, piece.level) &&
                         std::abs(piece.track.channel - wide.track.channel) < wide.extent();
  return is_lifted || piece.usual_flux() >= wide.usual_flux() / 2 ||
         piece.usual_flux() <= wide.usual_flux() * share * std::pow(3 * share, 2);
}

// Either it hugs what was taken, as the wing of a wide line does. Or it touches that, and the two
// take turns, as the stretches of a bent line do. Two tones that cross are both there all the time.
bool continues(const Piece& earlier, const Piece& later) {
  constexpr double most_widening = 64;  // beyond which a line merely lies on a hump
  if (later.track.width > most_widening * earlier.rows[earlier.rows.size() / 2].cut.count())
    return false;
  const auto rows = static_cast<int>(later.rows.size());
  const double width = later.track.width;
  const double faint = earlier.usual_flux() / 3;
  bool touches = false;
  double all = 0;
  double inside = 0;
  double hugging = 0;
  double moved = 0;
  for (int row = 0; row < rows; ++row) {
    const Piece::Row& taken = earlier.rows[row];
    const double gap = gap_between(later.track.channel_in(row, rows), taken.cut);
    const double near = std::min(0.7 * width, std::max<double>(taken.cut.count(), width / 6));
    const double excess = later.rows[row].excess;
    touches |= gap <= unresolved_channels + later.extent();
    all += excess;
    inside += gap == 0 ? excess : 0;
    if (gap <= unresolved_channels + near && !taken.is_dark) {
      hugging += excess;
    } else if (earlier.parts[earlier.part_of(row)].flux < faint) {
      moved += excess;
    }
  }
  if (!touches) return false;
  if (later.level < earlier.finest_level && inside > all / 2) return is_left_by(later, earlier);
  return hugging > all / 2 || (hugging + moved > all / 2 && takes_turns(later, earlier));
}

Span stretches_of(Span channels, int beyond) {
  return {(channels.first - beyond) >> stretch_bits, ((channels.end + beyond) >> stretch_bits) + 1};
}

}  // namespace

std::vector<int> Joins::near(const Piece& piece) const {
  std::vector<int> near;
  const Span stretches =
      stretches_of(piece.covered, static_cast<int>(piece.extent() + unresolved_channels));
  for (int stretch = stretches.first; stretch < stretches.end; ++stretch) {
    const auto some = by_stretch_.find(stretch);
    if (some != by_stretch_.end())
      near.insert(near.end(), some->second.begin(), some->second.end());
  }
  std::ranges::sort(near);
  near.erase(std::unique(near.begin(), near.end()), near.end());
  return near;
}

std::vector<int> Joins::continued_by(const Piece& piece) const {
  std::vector<int> continued = near(piece);
  std::erase_if(continued, [&](int earlier) { return !continues(pieces_[earlier], piece); });
  return continued;
}

void Joins::add(Piece piece, const std::vector<int>& continued) {
  const auto index = static_cast<int>(pieces_.size());
  for (const int earlier : continued.empty() ? near(piece) : std::vector<int>{}) {
    const Piece& wide = pieces_[earlier];
    if (piece.level < wide.finest_level &&
        std::abs(piece.track.channel - wide.track.channel) < wide.extent()) {
      powers_within_[earlier] += piece.power;
    }
  }
  powers_within_.push_back(0);
  const Span stretches = stretches_of(piece.covered, 0);
  for (int stretch = stretches.first; stretch < stretches.end; ++stretch) {
    by_stretch_[stretch].push_back(index);
  }
  pieces_.push_back(std::move(piece));
  earlier_.push_back(continued.empty() ? index : first_of(continued[0]));
  // It may be the stretch that was missing between two others.
  for (const int other : continued) {
    const auto [first, second] = std::minmax({first_of(index), first_of(other)});
    if (takes_turns(pieces_[second], pieces_[first])) earlier_[second] = first;
  }
}

int Joins::first_of(int piece) const {
  while (earlier_[piece] != piece) piece = earlier_[piece];
  return piece;
}

std::vector<Joins::Line> Joins::lines() {
  std::vector<Line> lines(pieces_.size());
  for (int piece = 0; piece < std::ssize(pieces_); ++piece) {
    lines[piece].first = &pieces_[piece];
    ++lines[first_of(piece)].pieces;
  }
  std::erase_if(lines, [&](const Line& line) {
    return line.pieces == 0 ||
           powers_within_[line.first - pieces_.data()] > line.first->power * 2 / 3;
  });
  return lines;
}

}  // namespace multibeam::spectra
