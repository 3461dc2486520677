#include "src/spectra/passband_sample.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/error.h"
#include "kernels/cpu/pixel_rows.h"
#include "kernels/median.h"

namespace multibeam::spectra {
namespace {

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

// The mean over the rows, each against its own level. There is none where wide bins scatter
// far more than their pixels explain, as they do under a comb.
Curve curve_of(std::span<const std::span<const float>> rows, std::span<const Bin> bins) {
  Curve sums(bins.size());
  Curve counts(bins.size());
  Curve means(bins.size());
  Curve noises;
  for (const std::span<const float> power : rows) {
    if (has_negatives(power)) continue;
    std::ranges::transform(bins, means.begin(), [&](const Bin& bin) {
      return mean_power(power.subspan(bin.first, bin.end - bin.first));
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
  const double channels = static_cast<double>(rows[0].size()) / static_cast<double>(bins.size());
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

}  // namespace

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

double median_known(Curve values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  return values.empty() ? unknown : kernels::median_of(values);
}

// Second differences see neither a curve's level nor its slope.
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

std::vector<Curve> sampled_curves(const io::Filterbank& filterbank, const io::Slab& selected,
                                  std::span<const Bin> bins) {
  constexpr std::int64_t most_curves = 64;
  constexpr std::int64_t most_rows = 4096;  // in all
  const std::int64_t coarse = filterbank.info().channels_per_coarse;
  const std::int64_t all = selected.channels / coarse;
  const std::int64_t count =
      std::clamp<std::int64_t>(passband_sample_pixels / coarse, 1, std::min(all, most_curves));
  const std::int64_t rows = std::clamp<std::int64_t>(
      std::min(passband_sample_pixels / coarse, most_rows) / count, 1, selected.rows);
  // Neighbours that are unpacked together are read together.
  const std::int64_t together =
      std::clamp<std::int64_t>(filterbank.info().chunk_channels / coarse, 1, count);
  const std::int64_t reads = count / together;
  const std::int64_t places = all / together;
  std::vector<float> power(rows * together * coarse);
  std::vector<Curve> curves;
  for (std::int64_t index = 0; index < reads; ++index) {
    // Each is at another place in its share of the band, since interference may repeat.
    const std::int64_t place = index * places / reads + index % (places / reads);
    const io::Slab slab{place * together * coarse, together * coarse,
                        selected.first_row + index * (selected.rows - rows + 1) / reads, rows};
    try {
      filterbank.read(slab, power, slab.channels);
    } catch (const io::InputError&) {
      continue;  // the search itself lists the damage
    }
    for (std::int64_t first = 0; first < slab.channels; first += coarse) {
      std::vector<std::span<const float>> its_rows(rows);
      for (std::int64_t row = 0; row < rows; ++row) {
        its_rows[row] = std::span{power}.subspan(row * slab.channels + first, coarse);
      }
      Curve curve = curve_of(its_rows, bins);
      remove_tilt(curve);
      if (std::isfinite(median_known(curve))) curves.push_back(std::move(curve));
    }
  }
  return curves;
}

}  // namespace multibeam::spectra
