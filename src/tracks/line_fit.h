#pragma once

// The straight line through weighted points, by least squares.
namespace multibeam::tracks {

struct LineFit {
  double weight = 0;
  double x = 0, y = 0;            // the means, which the line goes through
  double xx = 0, xy = 0, yy = 0;  // the weighted sums of products about those

  // Welford's update, which loses no digits far from 0.
  void add(double point_x, double point_y, double point_weight = 1) {
    const double dx = point_x - x;
    const double dy = point_y - y;
    weight += point_weight;
    x += dx * point_weight / weight;
    y += dy * point_weight / weight;
    xx += point_weight * dx * (point_x - x);
    xy += point_weight * dx * (point_y - y);
    yy += point_weight * dy * (point_y - y);
  }
  [[nodiscard]] double slope() const { return xy / xx; }
  [[nodiscard]] double at(double other_x) const { return y + slope() * (other_x - x); }
};

}  // namespace multibeam::tracks
