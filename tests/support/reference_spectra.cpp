#include "tests/support/reference_spectra.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "src/bench/float64_fft.h"

namespace multibeam::test {
namespace {

using bench::float64_fft;

std::complex<double> turned(double turns) {
  return std::polar(1.0, 2 * std::numbers::pi * (turns - std::floor(turns)));
}

double power_of(std::complex<double> value) {
  return value.real() * value.real() + value.imag() * value.imag();
}

}  // namespace

Series reference_flatten(std::span<const kernels::Complex> samples, int chunk, int boxcar) {
  Series flat;
  for (auto start = samples.begin(); start != samples.end(); start += chunk) {
    Series bins = float64_fft({start, start + chunk});
    std::rotate(bins.begin(), bins.begin() + chunk / 2, bins.end());
    std::vector<double> total{0};
    for (const auto value : bins) total.push_back(total.back() + power_of(value));
    for (int bin = 0; bin < chunk; ++bin) {
      const int first = std::clamp(bin - boxcar / 2 + 1, 0, chunk - boxcar);
      const double mean = (total[first + boxcar] - total[first]) / boxcar;
      bins[bin] = mean > 0 ? std::conj(bins[bin]) / std::sqrt(mean / 2) : 0;
    }
    std::rotate(bins.begin(), bins.begin() + chunk / 2, bins.end());
    for (const auto value : float64_fft(bins)) flat.push_back(std::conj(value) / (1.0 * chunk));
  }
  return flat;
}

Power reference_power(const Series& flat, double sample_rate_hz, double drift_hz_s, int length) {
  Power power;
  Series run(length);
  for (std::size_t start = 0; start < flat.size(); start += length) {
    for (int index = 0; index < length; ++index) {
      const double time_s = static_cast<double>(start + index) / sample_rate_hz;
      run[index] = flat[start + index] * turned(-0.5 * drift_hz_s * time_s * time_s);
    }
    std::ranges::transform(float64_fft(run), power.emplace_back(length).begin(), power_of);
  }
  return power;
}

std::vector<double> reference_lags(const std::vector<double>& power) {
  Series mirrored(power.begin(), power.end());
  mirrored.insert(mirrored.end(), power.rbegin(), power.rend());
  const Series bins = float64_fft(mirrored);
  std::vector<double> lags(power.size() / 2);
  // Each bin is the DCT's value times a phase.
  std::transform(bins.begin(), bins.begin() + std::ssize(lags), lags.begin(), power_of);
  return lags;
}

}  // namespace multibeam::test
