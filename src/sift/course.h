#pragma once

#include <optional>

#include "src/sift/signals.h"

// What the roots of one signal show together.
namespace multibeam::sift {

// A filterbank's row is as wide as its drift smears it, but is placed to about a channel.
double finest_bin_hz(const io::InputRecord& input, double bandwidth_hz);
double finest_bin_hz(const Trace& row, const Pointings& pointings);

double unnoticed_curvature_hz_s2(double bin_hz, double duration_s);

// From one lasting row, with the curvature that could have gone unnoticed in it.
tracks::Path path_from(const Trace& line, const Pointings& pointings);

// The parabola through the first of the roots, and through those others that fit it.
struct Course {
  enum class Bend : bool { any, as_the_sky };
  Course(const Signals& signals, const Rows& roots, Bend bend = Bend::any);

  std::optional<tracks::Path> path;  // none unless the first root lasts
  Rows on_path;
  // For each further scan on the path: the range of frequencies that would have fitted as well.
  boost::container::small_vector<double, 4> line_ups_hz;
};

// Any two scans lie on some line, but three do so only by design.
inline constexpr std::size_t fewest_scans_of_a_straight_line = 3;

// -log10 of how often noise would give as much. Each further scan adds to the first root's own.
double significance_of(const Signals& signals, const Rows& roots);

}  // namespace multibeam::sift
