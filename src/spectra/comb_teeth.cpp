#include "src/spectra/comb_teeth.h"

#include <algorithm>
#include <cmath>

#include "src/tracks/line_fit.h"
#include "src/tracks/steadiness.h"

namespace multibeam::spectra {
namespace {

using slab::Track;

// Reads pictures along tracks, whose channel is a phase that wraps around.
class Tracer {
 public:
  Tracer(const CombModel& model, const Track& tooth)
      : model_{model}, width_{tooth.width}, half_{slab::extent_of(tooth) / 2} {}

  [[nodiscard]] double extent() const { return 2 * half_; }

  // The sum under a tooth in each row, with each pixel times `times(distance from the track)`.
  [[nodiscard]] Vector along(const Vector& picture, const Track& track, const auto& times) const {
    Vector sums(model_.rows);
    for (int row = 0; row < model_.rows; ++row) {
      const double middle = track.channel_in(row, model_.rows);
      for (auto place = static_cast<int>(std::ceil(middle - half_)); place < middle + half_;
           ++place) {
        sums[row] += times(place - middle) * picture[row * model_.phases + phase_of(place)];
      }
    }
    return sums;
  }
  [[nodiscard]] Vector along(const Vector& picture, const Track& track) const {
    return along(picture, track, [](double /*away*/) { return 1; });
  }

  [[nodiscard]] Track brightest_track(const Vector& picture, double steepest_slope) const {
    constexpr int most_slopes = 256;  // of each sign
    const int rows = model_.rows;
    const auto cells = static_cast<int>(std::ceil(2 * model_.spacing / half_));
    const double cell_channels = model_.spacing / cells;
    std::vector<Vector> filtered(cells);  // [cell][row]
    for (int cell = 0; cell < cells; ++cell)
      filtered[cell] = along(picture, {cell * cell_channels});
    const double step = 2 * cell_channels / rows;
    const int slopes = std::min(static_cast<int>(steepest_slope / step), most_slopes);
    Track best{0, 0, width_};
    double highest = 0;
    for (int index = -slopes; index <= slopes; ++index) {
      Vector sums(cells);
      for (int row = 0; row < rows; ++row) {
        const auto shift =
            static_cast<int>(std::lround(index * (2.0 * row - rows + 1) / rows) % cells);
        for (int cell = 0, from = (shift + cells) % cells; cell < cells; ++cell) {
          sums[cell] += filtered[from][row];
          from = from + 1 == cells ? 0 : from + 1;
        }
      }
      const auto most = std::ranges::max_element(sums);
      if (*most <= highest) continue;
      highest = *most;
      best = {static_cast<double>(most - sums.begin()) * cell_channels,
              static_cast<float>(index * step), width_};
    }
    constexpr int centrings = 4;
    for (int pass = 0; pass < centrings; ++pass) best = centred(picture, best);
    return best;
  }

  // Their mean distance, in the rows that have these powers.
  [[nodiscard]] double distance(const Track& a, const Track& b, const Vector& powers) const {
    double sum = 0;
    double weights = 0;
    for (int row = 0; row < model_.rows; ++row) {
      const double apart = a.channel_in(row, model_.rows) - b.channel_in(row, model_.rows);
      sum += std::max(powers[row], 0.0) * std::abs(std::remainder(apart, model_.spacing));
      weights += std::max(powers[row], 0.0);
    }
    return sum / weights;
  }

 private:
  [[nodiscard]] int phase_of(double place) const {
    return static_cast<int>(
        std::lround(place - std::floor(place / model_.spacing) * model_.spacing));
  }

  // Moved to the straight line through each row's centre of power.
  [[nodiscard]] Track centred(const Vector& picture, Track track) const {
    const Vector powers = along(picture, track);
    const Vector moments = along(picture, track, std::identity{});
    tracks::LineFit centres;
    for (int row = 0; row < model_.rows; ++row) {
      if (powers[row] <= 0) continue;
      centres.add(row - (model_.rows - 1) / 2.0, moments[row] / powers[row], powers[row]);
    }
    if (centres.weight == 0) return track;
    const double tilt = centres.xx > centres.weight ? centres.slope() : 0;
    track.channel += std::clamp(centres.y - tilt * centres.x, -half_, half_);
    track.slope += static_cast<float>(std::clamp(tilt, -half_ / model_.rows, half_ / model_.rows));
    return track;
  }

  const CombModel& model_;
  float width_;
  double half_;
};

// Of the period that has nearly the most, as another signal may swell a few.
Vector strong_direction(std::vector<Vector> weights) {
  std::ranges::stable_sort(weights, std::greater{},
                           [](const Vector& each) { return dot(each, each); });
  Vector direction = weights[weights.size() / 64 + 2];
  make_orthonormal(direction, {});
  return direction;
}

struct Candidate {
  Track track;
  Vector row_powers;
  double share = 0;  // of its picture that lies on its track; little, if that is only noise
  // Of its tooth in each period, in a mean row and over the noise's mean: all that lies on its
  // track, and what the earlier candidates do not explain.
  Vector period_powers, new_powers;

  [[nodiscard]] double usual_power() const { return std::sqrt(dot(new_powers, new_powers)); }
};

// A tooth that crosses into the next period has a second picture, as have its sidelobes.
bool is_part_of(const Candidate& part, const Candidate& whole, const Tracer& tracer) {
  const auto rows = static_cast<double>(part.row_powers.size());
  const bool is_parallel =
      std::abs(part.track.slope - whole.track.slope) * rows < tracer.extent() / 3;
  return tracer.distance(part.track, whole.track, part.row_powers) < tracer.extent() ||
         (is_parallel && part.usual_power() < whole.usual_power() / 10);
}

// By successive projection: each is the brightest track in what the earlier ones leave.
std::vector<Candidate> candidates_in(const CombModel& model, const Tracer& tracer,
                                     double steepest_slope) {
  std::vector<Vector> left = model.weights;
  for (Vector& period : left) period[0] = 0;
  std::vector<Candidate> candidates;
  while (candidates.size() + 1 < model.pictures.size()) {
    const Vector direction = strong_direction(left);
    Vector picture(model.pictures[0].size());
    for (std::size_t at = 0; at < direction.size(); ++at) {
      add_times(picture, direction[at], model.pictures[at]);
    }
    const Track track = tracer.brightest_track(picture, steepest_slope);
    Candidate& candidate = candidates.emplace_back(Candidate{track, tracer.along(picture, track)});
    candidate.share = dot(candidate.row_powers, candidate.row_powers) / tracer.extent();
    Vector gathered;
    for (const Vector& each : model.pictures) {
      const Vector sums = tracer.along(each, track);
      gathered.push_back(std::reduce(sums.begin(), sums.end()) / model.rows);
    }
    const double of_noise = gathered[0] / model.floor_per_weight();
    for (std::size_t period = 0; period < left.size(); ++period) {
      candidate.period_powers.push_back(
          dot(model.weights[period], gathered) / model.floors[period] - of_noise);
      candidate.new_powers.push_back(dot(left[period], gathered) / model.floors[period]);
      add_times(left[period], -dot(left[period], direction), direction);
    }
  }
  return candidates;
}

}  // namespace

bool Comb::has_left(const Track& track, int rows) const {
  const double extent = slab::extent_of(lattice.first);
  const double share = slab::extent_of(track) / extent;
  // The periods that the slab's ends cut short were not modelled.
  constexpr int places_beyond = 2;
  const double place = std::round((track.channel - lattice.first.channel) / lattice.spacing);
  return place >= -places_beyond && place < lattice.places + places_beyond && share > 1 / 3.0 &&
         share < 2 && std::abs(track.channel - lattice.channel_of(place)) < extent / 2 &&
         std::abs(track.slope - lattice.first.slope) * rows < extent;
}

std::vector<Comb> combs_in(const CombModel& model, const Track& tooth, double steepest_slope,
                           const NoiseKind& noise, Span own) {
  constexpr int fewest_lines = 8;
  constexpr double line_sigmas = 5;
  constexpr double least_share = 0.25;
  const Tracer tracer{model, tooth};
  const double pixels = tracer.extent() * model.rows;
  const double sigma = noise.relative_sigma * std::sqrt(pixels) / model.rows;
  std::vector<Candidate> kept;
  std::vector<Comb> combs;
  for (const Candidate& candidate : candidates_in(model, tracer, steepest_slope)) {
    const Vector& powers = candidate.period_powers;
    const auto is_line = [&](double power) { return power > line_sigmas * sigma; };
    const auto lines = std::ranges::count_if(powers, is_line);
    const auto explains = [&](const Candidate& whole) {
      return is_part_of(candidate, whole, tracer);
    };
    if (candidate.share < least_share) continue;
    if (std::ranges::count_if(candidate.new_powers, is_line) < fewest_lines ||
        std::ranges::any_of(kept, explains))
      continue;
    kept.push_back(candidate);
    Track first = candidate.track;
    first.channel += model.first_channel;
    Comb& comb = combs.emplace_back(Comb{{first, model.spacing, static_cast<int>(powers.size())}});
    for (int period = 0; period < std::ssize(powers); ++period) {
      const double channel = comb.lattice.channel_of(period);
      if (channel < own.first || channel >= own.end) continue;
      if (powers[period] <= (comb.signal ? comb.signal->power : 0)) continue;
      comb.signal = {.track = {channel, first.slope, first.width},
                     .strength = {powers[period] / sigma, noise.skew / std::sqrt(pixels)},
                     .power = powers[period],
                     .steadiness = tracks::steadiness_of(candidate.row_powers),
                     .lines = static_cast<int>(lines),
                     .spacing_channels = model.spacing};
    }
  }
  return combs;
}

}  // namespace multibeam::spectra
