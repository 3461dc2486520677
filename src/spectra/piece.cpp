#include "src/spectra/piece.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/median.h"
#include "src/tracks/steadiness.h"

namespace multibeam::spectra {
namespace {

using Rows = std::span<const slab::RowFit>;

double sigmas_of(const slab::RowFit& row) {
  return row.ww > 0 ? row.excess / std::sqrt(row.ww) : 0;
}

// Where the mean was taken off, power is given in sigmas.
double relative_sigma_of(const slab::RowFit& row) {
  const double mean_sigmas = row.noise_mean * row.per_sigma;
  return mean_sigmas > 0.5 ? 1 / mean_sigmas : 1;
}

// The median of `values`, if it stands clearly above 0. Every `apart` of them are independent.
double clear_median(std::vector<double> values, double apart, double least_errors) {
  constexpr double median_error = 1.25;  // of n values of deviation 1, times √n
  if (values.empty()) return 0;
  const double error = median_error * std::sqrt(apart / static_cast<double>(values.size()));
  const double median = kernels::median_of(values);
  return median > least_errors * error ? median : 0;
}

// On a hump or a step, or among many lines, the tracks beside a signal are raised or scatter too.
double sigmas_against_flanks(const slab::TrackFit& fit, const slab::Level& level) {
  constexpr double median_difference = 0.954;  // between two values of deviation 1
  constexpr double spread_error = 1.35;        // of n such differences, times √n
  constexpr int middle = slab::flank_tracks / 2;
  const double cells = std::max(std::ldexp(slab::extent_of(fit.track), -fit.level), 1.0F);
  const auto nearest = static_cast<int>(std::ceil(1.5 * cells));
  const int farthest = std::min(static_cast<int>(8 * cells), middle - 1);

  const double expected = std::sqrt(1 + 2 * level.correlation * (1 - 1 / cells));
  double spread = 1;
  for (const int first : {0, middle}) {
    std::vector<double> differences;
    for (int at = first + nearest; at < first + middle; ++at) {
      const double difference = std::abs(fit.flanks[at] - fit.flanks[at - nearest]);
      if (!std::isnan(difference)) differences.push_back(difference);
    }
    const double count = static_cast<double>(differences.size()) / cells;
    if (count < 6) continue;
    const double measured = kernels::median_of(differences) / median_difference / expected;
    if (measured > 1 + 3.5 * spread_error / std::sqrt(count)) spread = std::max(spread, measured);
  }

  std::vector<double> below, above, both;
  for (int away = nearest; away <= farthest; ++away) {
    const double low = fit.flanks[middle - away] / (expected * spread);
    const double high = fit.flanks[middle + away] / (expected * spread);
    if (!std::isnan(low)) below.push_back(low);
    if (!std::isnan(high)) above.push_back(high);
    if (!std::isnan(low + high)) both.push_back((low + high) / 2);
  }
  const double raised = std::max({clear_median(below, cells, 4), clear_median(above, cells, 4),
                                  clear_median(both, cells / 2, 3)});
  // The fit has climbed to the highest place on a step, so it must beat the median by a margin.
  return fit.sigmas / spread - 1.25 * raised;
}

// A line stays in the levels whose filters are far narrower than it, so that a tone on top of it is
// seen. It must be wider for that if it is a smear, which has sharp ends, or if there are many
// rows: a tone then soon drifts clear, and a line is more likely to be one that wanders.
int finest_level_of(const slab::TrackFit& fit, int rows) {
  constexpr double most_cells = 64;
  const double widest_cells = std::clamp(0.75 * rows, 12.0, most_cells);
  const int level = std::ilogb(
      std::max({fit.track.width / widest_cells, std::abs(fit.track.slope) / most_cells, 1.0}));
  return std::min(level, fit.level);
}

// A mean over the rows, each weighted by the evidence that it holds.
double where_it_shows(Rows rows, const auto& value_of) {
  double sum = 0;
  double weights = 0;
  for (const slab::RowFit& row : rows) {
    const double weight = std::pow(std::max(sigmas_of(row), 0.0), 2);
    sum += weight * value_of(row);
    weights += weight;
  }
  return weights > 0 ? sum / weights : 0;
}

bool is_in_burst(Rows rows) {
  std::vector<double> means;
  double sum = 0;
  for (const slab::RowFit& row : rows) {
    if (row.ww > 0) means.push_back(row.noise_mean);
    sum += sigmas_of(row);
  }
  if (means.empty()) return false;
  const double quiet = kernels::quantile_of(means, 0.25);
  const bool is_brief =
      sum < where_it_shows(rows, sigmas_of) * static_cast<double>(rows.size()) / 3;
  const double raised = where_it_shows(rows, std::mem_fn(&slab::RowFit::noise_mean)) - quiet;
  // A bright line's own skirt raises the noise too, but by far less than its height.
  const double height = where_it_shows(
      rows, [](const slab::RowFit& row) { return row.ww > 0 ? row.excess / row.per_sigma : 0; });
  return is_brief && quiet > 0 && raised > quiet / 5 && raised > height / 4;
}

void add_rows(Piece& piece, Rows rows) {
  const double cell_channels = piece.cell_channels;
  // A narrow cut costs little, and a tone may have stepped just aside.
  const bool is_plain = piece.extent() > 8 && where_it_shows(rows, sigmas_of) > 5;
  piece.rows.resize(rows.size());
  piece.parts.resize(std::min<std::size_t>(rows.size(), Piece::most_parts));
  piece.covered = rows[0].cut.channels;
  for (int index = 0; index < std::ssize(rows); ++index) {
    const slab::RowFit& row = rows[index];
    const slab::RowCut& cut = row.cut;
    const bool is_traced = row.traced_excess > 0;
    const bool is_dark = is_plain && !is_traced && row.ww > 0 && sigmas_of(row) < 2;
    piece.rows[index] = {row, cut.channels, is_dark};
    piece.covered = joined(piece.covered, cut.channels);
    if (!(row.ww > 0)) continue;
    Piece::Part& part = piece.parts[piece.part_of(index)];
    part.flux +=
        (is_traced ? row.traced_excess * row.ww : row.excess) * cell_channels / row.per_sigma;
    part.weight += row.ww;
    part.precision += row.ww * std::pow(row.per_sigma / cell_channels, 2);
  }
  for (Piece::Part& part : piece.parts) part.flux /= std::max(part.weight, 1e-9);
}

}  // namespace

double Piece::usual_flux() const {
  double sum = 0;
  double squares = 0;
  for (const Part& part : parts) {
    const double evidence = part.precision * std::max(part.flux, 0.0);
    sum += evidence;
    squares += evidence * part.flux;
  }
  return sum > 0 ? squares / sum : 0;
}

Piece piece_of(const slab::TrackFit& fit, Rows rows, const slab::Levels& levels) {
  const double cell_channels = std::ldexp(1.0, fit.pixel_level);
  const double most_ww = std::ranges::max(rows, {}, &slab::RowFit::ww).ww;
  double ww = 0;
  double www = 0;
  double relative_sigma = 0;  // of a cell
  double excess = 0;
  double leverage = 0;
  std::vector<double> powers;
  for (const slab::RowFit& row : rows) {
    ww += row.ww;
    www += row.www;
    leverage += row.ww * row.leverage;
    const double relative = relative_sigma_of(row);
    relative_sigma += row.ww * relative;
    excess += row.excess * relative;
    if (row.ww > most_ww / 4) powers.push_back(row.excess / row.ww);
  }
  Piece piece{.track = fit.track,
              .fitted_sigmas = fit.sigmas,
              .strength = {sigmas_against_flanks(fit, levels.at[fit.level]),
                           levels.at[fit.pixel_level].skew * www / std::pow(ww, 1.5)},
              .level = fit.level,
              .finest_level = finest_level_of(fit, levels.rows),
              .cell_channels = cell_channels,
              .too_steep = fit.too_steep,
              .in_burst = is_in_burst(rows),
              .power = excess / ww * cell_channels,
              .steadiness = tracks::steadiness_of(powers)};
  add_rows(piece, rows);

  piece.profile = {.step_channels = slab::profile_step * piece.extent(),
                   .smear_channels = std::abs(fit.track.slope),
                   .cell_channels = cell_channels,
                   .cell_sigma = relative_sigma / ww,
                   .raised_mean = excess / ww * leverage / ww,
                   .excess = fit.profile,
                   .cells = fit.profile_cells};
  for (float& value : piece.profile.excess) value *= static_cast<float>(relative_sigma / ww);
  return piece;
}

void measure_again(Piece& piece, slab::TrackFit fit, Rows rows, const slab::Levels& levels) {
  double old_excess = 0, excess = 0, relative_excess = 0, ww = 0;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Piece::Row& old = piece.rows[index];
    const slab::RowFit& row = rows[index];
    if (!(old.ww > 0 && row.per_sigma > 0)) continue;
    const double now =
        (old.excess / old.per_sigma + old.w * (old.noise_mean - row.noise_mean)) * row.per_sigma;
    old_excess += old.excess;
    excess += now;
    relative_excess += now * relative_sigma_of(row);
    ww += old.ww;
  }
  fit.track = piece.track;
  fit.level = piece.level;
  fit.sigmas = static_cast<float>(piece.fitted_sigmas * excess / old_excess);
  const double sigmas = sigmas_against_flanks(fit, levels.at[piece.level]);
  if (!(old_excess > 0 && sigmas > piece.strength.sigmas && piece.power > 0)) return;
  piece.strength.sigmas = sigmas;
  const double power = relative_excess / ww * piece.cell_channels;
  for (float& value : piece.profile.excess) value *= static_cast<float>(power / piece.power);
  piece.power = power;
}

}  // namespace multibeam::spectra
