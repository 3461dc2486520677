#pragma once

#include <array>

// A signal's path in time and frequency, and the one gate that says whether a sighting lies on it.
namespace multibeam::tracks {

// A short, straight piece of a path. The errors are standard deviations.
struct Sighting {
  double time_s = 0;
  double frequency_hz = 0;
  double drift_hz_s = 0;
  double frequency_error_hz = 0;
  double drift_error_hz_s = 0;
};

// How far a sighting is from where it was expected.
struct Miss {
  double chi_square = 0;  // of its drift and its frequency
  double width_hz = 0;    // of the range in which a line of that drift would have fitted as well

  [[nodiscard]] bool is_within_errors() const;
  // The same, and unlikely to be the luck of one of `rivals` lines that are spread over a band.
  [[nodiscard]] bool is_match(double rivals, double band_hz) const;
};

// The parabola that fits its sightings best, with its covariance.
class Path {
 public:
  // The curvature is taken to be 0, with this error, until more sightings measure it.
  Path(const Sighting& first, double curvature_error_hz_s2);

  Miss add(const Sighting& sighting);
  [[nodiscard]] Miss miss(const Sighting& sighting) const { return Path{*this}.add(sighting); }
  [[nodiscard]] Sighting at(double time_s) const;
  [[nodiscard]] double curvature_hz_s2() const { return terms_[2]; }

 private:
  using Terms = std::array<double, 3>;  // frequency, drift and curvature, at the first sighting
  struct Estimate {
    double value = 0;
    double variance = 0;
  };

  [[nodiscard]] Estimate estimate(const Terms& weights) const;
  // Returns the measurement less what was expected of it.
  Estimate update(const Terms& weights, double measured, double error);

  double start_s_;
  Terms terms_;
  std::array<Terms, 3> covariance_{};
};

}  // namespace multibeam::tracks
