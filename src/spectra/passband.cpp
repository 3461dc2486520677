#include "src/spectra/passband.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "src/spectra/passband_sample.h"
#include "src/spectra/vectors.h"

// Interference only adds power, and seldom at the same place in each coarse channel. So the shape
// is the lower median of many, and only its smooth part is kept: a line is never taken for it.
namespace multibeam::spectra {
namespace {

// The mean of the values that lie near the lower median.
Curve shared_curve(std::span<const Curve> curves, double noise) {
  Curve shared(curves[0].size(), unknown);
  for (std::size_t bin = 0; bin < shared.size(); ++bin) {
    Curve values;
    for (const Curve& curve : curves) {
      if (std::isfinite(curve[bin])) values.push_back(curve[bin]);
    }
    if (values.empty()) continue;
    std::ranges::sort(values);
    const double median = values[(values.size() - 1) / 2];
    std::erase_if(values, [&](double value) { return std::abs(value - median) > 4 * noise; });
    shared[bin] = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  }
  return shared;
}

// Forgets the stretches that are plainly above the other curves. A wide line may be too faint to
// stand out in any one bin, and would lose to the shape what the shape took in.
void forget_raised(Curve& curve, const Curve& shared, double noise) {
  Curve excess = curve;
  add_times(excess, -1, shared);
  for (double& value : excess) value = std::abs(value) < 4 * noise ? value : 0;  // left out anyway
  for (const std::ptrdiff_t bins : {3, 8}) {
    for (std::ptrdiff_t first = 0; first + bins <= std::ssize(curve); ++first) {
      const double sum = std::reduce(excess.begin() + first, excess.begin() + first + bins);
      if (!(sum > 3 * noise * std::sqrt(bins))) continue;
      const std::ptrdiff_t end = std::min(first + bins + bins / 2, std::ssize(curve));
      std::fill(curve.begin() + std::max<std::ptrdiff_t>(first - bins / 2, 0), curve.begin() + end,
                unknown);
    }
  }
}

// Takes out what stands above its neighbours. A flank that only rises or falls is its own median.
Curve without_lines(const Curve& curve, double noise) {
  constexpr std::ptrdiff_t most_reach = 12;
  Curve smooth = curve;
  for (std::ptrdiff_t bin = 0; bin < std::ssize(curve); ++bin) {
    const std::ptrdiff_t reach =
        std::min({most_reach, std::ssize(curve) / 16 + 1, bin, std::ssize(curve) - 1 - bin});
    const double median =
        median_known({curve.begin() + bin - reach, curve.begin() + bin + reach + 1});
    if (curve[bin] > median + 4 * noise) smooth[bin] = median;
  }
  return smooth;
}

// The sum of the orthogonal polynomials that are clearly in `power`, at the same places.
Curve smoothed(const Curve& places, const Curve& power, double noise) {
  constexpr std::size_t most_terms = 64;  // a polyphase filter of 12 taps needs about 50
  std::vector<Curve> basis;
  Curve fitted(power.size());
  Curve term(power.size(), 1);
  while (basis.size() < std::min(most_terms, power.size())) {
    make_orthonormal(term, basis);
    const double weight = dot(term, power);
    if (std::abs(weight) > 3 * noise || basis.empty()) add_times(fitted, weight, term);
    basis.push_back(term);
    std::ranges::transform(term, places, term.begin(), std::multiplies{});
  }
  return fitted;
}

// Whether nearly every stretch of bins is within its noise of the shape.
bool fits(const Curve& shape, const Curve& power, double noise) {
  constexpr std::size_t stretch_bins = 8;
  std::size_t misses = 0;
  for (std::size_t first = 0; first + stretch_bins <= shape.size(); first += stretch_bins) {
    double excess = 0;
    for (std::size_t bin = first; bin < first + stretch_bins; ++bin)
      excess += power[bin] - shape[bin];
    misses += std::abs(excess) > 4 * noise * std::sqrt(stretch_bins) ? stretch_bins : 0;
  }
  return 8 * misses <= shape.size();
}

}  // namespace

std::vector<float> passband_gains(const io::Filterbank& filterbank, const io::Slab& selected) {
  constexpr std::size_t fewest_curves = 4;
  const std::int64_t coarse = filterbank.info().channels_per_coarse;
  if (coarse < 2) return {};
  std::vector<float> gains(coarse, 1);
  const std::int64_t dc_channel = coarse / 2;
  gains[dc_channel] = static_cast<float>(unknown);
  const std::vector<Bin> bins = bins_of(coarse);
  std::vector<Curve> curves = sampled_curves(filterbank, selected, bins);
  const double noise = noise_of(curves);
  if (!(noise > 0)) return gains;
  const double mean_noise = noise / std::sqrt(curves.size());
  // A filter is even, so each half of a coarse channel can stand in for the other.
  if (curves.size() < fewest_curves) {
    for (const Curve& curve : std::vector{curves})
      curves.emplace_back(curve.rbegin(), curve.rend());
  }
  // Where the shape is not flat, a curve's median is a poor measure of its level.
  const Curve rough = shared_curve(curves, noise);
  for (Curve& curve : curves) {
    Curve offsets = curve;
    add_times(offsets, -1, rough);
    const double offset = median_known(offsets);
    for (double& value : curve) value -= offset;
  }
  const Curve with_lines = shared_curve(curves, noise);
  const double own_share = 1 / static_cast<double>(curves.size());
  for (Curve& curve : curves) forget_raised(curve, with_lines, noise * std::sqrt(1 - own_share));
  Curve shared = shared_curve(curves, noise);
  for (std::size_t bin = 0; bin < shared.size(); ++bin) {
    if (!std::isfinite(shared[bin])) shared[bin] = with_lines[bin];
  }
  shared = without_lines(shared, mean_noise);

  // No filter has a peak. Leaving one out also spares the polynomials from ringing.
  Curve in_order = shared;
  std::erase_if(in_order, [](double value) { return !std::isfinite(value); });
  if (in_order.size() < 2) return gains;
  std::ranges::sort(in_order);
  const double highest = in_order[in_order.size() * 3 / 4] + 0.15;
  Curve places, power;
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    if (!(shared[bin] <= highest)) continue;
    places.push_back(bins[bin].middle() - static_cast<double>(dc_channel));
    power.push_back(std::exp(shared[bin]));
  }
  const Curve shape = smoothed(places, power, mean_noise);
  // A wrong shape would do more harm than none, which the local noise can follow for narrow lines.
  if (!fits(shape, power, std::max(mean_noise, noise_of(std::array{shared})))) return gains;
  std::size_t next = 1;
  for (std::int64_t channel = 0; channel < coarse; ++channel) {
    const auto place = static_cast<double>(channel - dc_channel);
    if (next + 1 < places.size() && place > places[next]) ++next;
    const double share = (place - places[next - 1]) / (places[next] - places[next - 1]);
    const double level = std::lerp(shape[next - 1], shape[next], std::clamp(share, -0.5, 1.5));
    gains[channel] /=
        static_cast<float>(std::max(level, std::min(power[next - 1], power[next]) / 2));
  }
  return gains;
}

}  // namespace multibeam::spectra
