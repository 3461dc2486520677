#pragma once

#include <cmath>
#include <numeric>
#include <vector>

// The little linear algebra that a passband and a comb need.
namespace multibeam::spectra {

using Vector = std::vector<double>;

inline double dot(const Vector& a, const Vector& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

inline void add_times(Vector& sum, double weight, const Vector& term) {
  for (std::size_t at = 0; at < sum.size(); ++at) sum[at] += weight * term[at];
}

// Leaves the part that is not in the orthonormal `basis`, with a length of 1, or 0 if there is
// none.
inline void make_orthonormal(Vector& vector, const std::vector<Vector>& basis) {
  const double whole = std::sqrt(dot(vector, vector));
  for (const Vector& known : basis) add_times(vector, -dot(vector, known), known);
  const double left = std::sqrt(dot(vector, vector));
  const double scale = left > 1e-9 * whole ? 1 / left : 0;
  for (double& value : vector) value *= scale;
}

}  // namespace multibeam::spectra
