#include "src/spectra/passband.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "io/error.h"
#include "kernels/cpu/pixel_rows.h"
#include "kernels/median.h"
#include "src/spectra/vectors.h"

// Interference only adds power, and seldom at the same place in each coarse channel. So the shape
// is the lower median of many, and only its smooth part is kept: a line is never taken for it.
namespace multibeam::spectra {
namespace {

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

// The logarithm of the power in each bin.
using Curve = std::vector<double>;

struct Bin {
  std::int64_t first = 0;
  std::int64_t end = 0;

  [[nodiscard]] double middle() const { return static_cast<double>(first + end - 1) / 2; }
};

// In pairs that mirror each other about the DC channel. The last may lie past the end.
std::vector<Bin> bins_of(std::int64_t coarse) {
  constexpr std::int64_t most_pairs = 512;
  const std::int64_t half = coarse / 2;
  const std::int64_t pairs = std::min(half, most_pairs);
  std::vector<Bin> bins(2 * pairs);
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    const std::int64_t near = 1 + pair * half / pairs;
    const std::int64_t far = 1 + (pair + 1) * half / pairs;
    bins[pairs - 1 - pair] = {half - far + 1, half - near + 1};
    bins[pairs + pair] = {half + near, std::min(half + far, coarse)};
  }
  return bins;
}

// Of those that are known.
double median_known(Curve values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  return values.empty() ? unknown : kernels::median_of(values);
}

double mean_power(std::span<const float> power) {
  if (power.empty()) return unknown;
  if (!kernels::cpu::may_have_blanks(power)) {
    return std::reduce(power.begin(), power.end(), 0.0) / static_cast<double>(power.size());
  }
  double sum = 0;
  double live = 0;
  for (const float value : power) {
    if (value == 0 || !std::isfinite(value)) continue;
    sum += value;
    ++live;
  }
  return sum / live;
}

// Of one bin of one curve. Second differences see neither a curve's level nor its slope.
double noise_of(std::span<const Curve> curves) {
  constexpr double median_size = 0.6745 * 2.449;  // of a second difference, in sigmas
  Curve sizes;
  for (const Curve& curve : curves) {
    for (std::size_t bin = 2; bin < curve.size(); ++bin) {
      sizes.push_back(std::abs(curve[bin] - 2 * curve[bin - 1] + curve[bin - 2]));
    }
  }
  return median_known(sizes) / median_size;
}

// Of one pixel, over its mean.
double pixel_noise(std::span<const float> power) {
  constexpr double median_size = 0.6745 * 1.414;  // of a difference, in sigmas
  Curve sizes;
  for (std::size_t at = 1; at < power.size(); at += power.size() / 256 + 1) {
    sizes.push_back(2 * std::abs(power[at] - power[at - 1]) / (power[at] + power[at - 1]));
  }
  return median_known(sizes) / median_size;
}

// Then a mean was taken off, and what is left is no gain. A few pixels are enough to tell.
bool has_negatives(std::span<const float> power) {
  for (std::size_t at = 0; at < power.size(); at += power.size() / 4096 + 1) {
    if (power[at] < 0) return true;
  }
  return false;
}

// The mean over the slab's rows, each against its own level. There is none where wide bins scatter
// far more than their pixels explain, as they do under a comb.
Curve curve_of(const io::Filterbank& filterbank, const io::Slab& slab, std::span<const Bin> bins) {
  Curve sums(bins.size());
  Curve counts(bins.size());
  Curve means(bins.size());
  Curve noises;
  std::vector<float> power(slab.channels);
  for (std::int64_t row = slab.first_row; row < slab.first_row + slab.rows; ++row) {
    try {
      filterbank.read({slab.first_channel, slab.channels, row, 1}, power, slab.channels);
    } catch (const io::InputError&) {
      continue;  // the search itself lists the damage
    }
    if (has_negatives(power)) continue;
    std::ranges::transform(bins, means.begin(), [&](const Bin& bin) {
      return mean_power(std::span{power}.subspan(bin.first, bin.end - bin.first));
    });
    const double level = median_known(means);
    noises.push_back(pixel_noise(power));
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
      if (!std::isfinite(means[bin] / level)) continue;
      sums[bin] += means[bin] / level;
      ++counts[bin];
    }
  }
  for (std::size_t bin = 0; bin < bins.size(); ++bin) sums[bin] = std::log(sums[bin] / counts[bin]);
  const double channels = static_cast<double>(slab.channels) / static_cast<double>(bins.size());
  const double expected =
      median_known(noises) / std::sqrt(channels * static_cast<double>(noises.size()));
  const bool is_crowded = channels >= 16 && noise_of(std::array{sums}) > 3 * expected;
  return is_crowded ? Curve{} : sums;
}

// A tilt belongs to the receiver, and goes on into the next coarse channel.
void remove_tilt(Curve& curve) {
  const std::size_t pairs = curve.size() / 2;
  const auto place = [&](std::size_t bin) { return static_cast<double>(bin) + 0.5 - pairs; };
  Curve tilts;
  for (std::size_t bin = 0; bin < (pairs + 1) / 2; ++bin) {
    tilts.push_back((curve[bin] - curve[curve.size() - 1 - bin]) / (2 * place(bin)));
  }
  const double tilt = median_known(tilts);
  if (!std::isfinite(tilt)) return;
  for (std::size_t bin = 0; bin < curve.size(); ++bin) curve[bin] -= tilt * place(bin);
}

std::vector<Curve> sampled_curves(const io::Filterbank& filterbank, const io::Slab& selected,
                                  std::span<const Bin> bins) {
  constexpr std::int64_t most_pixels = 1 << 24;
  constexpr std::int64_t most_curves = 64;
  constexpr std::int64_t most_reads = 4096;
  const std::int64_t coarse = filterbank.info().channels_per_coarse;
  const std::int64_t all = selected.channels / coarse;
  const std::int64_t count =
      std::clamp<std::int64_t>(most_pixels / coarse, 1, std::min(all, most_curves));
  const std::int64_t rows = std::clamp<std::int64_t>(
      std::min(most_pixels / coarse, most_reads) / count, 1, selected.rows);
  std::vector<Curve> curves;
  for (std::int64_t index = 0; index < count; ++index) {
    // Each is at another place in its share of the band, since interference may repeat.
    const std::int64_t which = index * all / count + index % (all / count);
    const std::int64_t first_row = selected.first_row + index * (selected.rows - rows + 1) / count;
    Curve curve = curve_of(filterbank, {which * coarse, coarse, first_row, rows}, bins);
    remove_tilt(curve);
    if (std::isfinite(median_known(curve))) curves.push_back(std::move(curve));
  }
  return curves;
}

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

}  // namespace

std::vector<float> passband_gains(const io::Filterbank& filterbank, const io::Slab& selected) {
  constexpr std::size_t fewest_curves = 4;
  const std::int64_t coarse = filterbank.info().channels_per_coarse;
  if (coarse < 2) return {};
  std::vector<float> gains(coarse, 1);
  gains[coarse / 2] = static_cast<float>(unknown);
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

  Curve places, power;
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    if (!std::isfinite(shared[bin])) continue;
    places.push_back(bins[bin].middle() - static_cast<double>(coarse / 2));
    power.push_back(std::exp(shared[bin]));
  }
  if (places.size() < 2) return gains;
  const Curve shape = smoothed(places, power, mean_noise);
  std::size_t next = 1;
  for (std::int64_t channel = 0; channel < coarse; ++channel) {
    const auto place = static_cast<double>(channel - coarse / 2);
    if (next + 1 < places.size() && place > places[next]) ++next;
    const double share = (place - places[next - 1]) / (places[next] - places[next - 1]);
    const double level = std::lerp(shape[next - 1], shape[next], std::clamp(share, -0.5, 1.5));
    gains[channel] /=
        static_cast<float>(std::max(level, std::min(power[next - 1], power[next]) / 2));
  }
  return gains;
}

}  // namespace multibeam::spectra
