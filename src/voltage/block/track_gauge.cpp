#include "src/voltage/block/track_gauge.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "src/tracks/constants.h"

namespace multibeam::voltage {

std::vector<double> TrackGauge::powers_along(const io::Detection& row, std::int64_t length) const {
  const double rate_hz = shape.sample_rate_hz;
  const auto sample_at = [&](double time_s) {
    return std::clamp<std::int64_t>(std::llround(time_s * rate_hz), 0, shape.samples);
  };
  const std::int64_t begin = sample_at(row.time_s - row.duration_s / 2);
  const std::int64_t end = sample_at(row.time_s + row.duration_s / 2);
  length = std::min(length, end - begin);
  std::vector<kernels::Track> tracks;
  for (std::int64_t first = begin; length > 0 && first + length <= end; first += length) {
    const double since_s = static_cast<double>(first) / rate_hz - row.time_s;
    const double turned_hz_s = std::isnan(row.curvature_hz_s2) ? 0 : row.curvature_hz_s2 * since_s;
    for (int polarization = 0; polarization < shape.polarizations; ++polarization) {
      tracks.push_back({(row.frequency_hz + (row.drift_hz_s + turned_hz_s / 2) * since_s) / rate_hz,
                        (row.drift_hz_s + turned_hz_s) / (rate_hz * rate_hz),
                        polarization * shape.samples + first});
    }
  }
  const std::vector<double> each = device.track_powers(samples, length, tracks);
  std::vector<double> powers(each.size() / shape.polarizations);
  for (std::size_t index = 0; index < each.size(); ++index) {
    powers[index / shape.polarizations] += each[index] / shape.polarizations;
  }
  return powers;
}

double TrackGauge::steadiness_of(const io::Detection& carrier) const {
  constexpr std::ptrdiff_t most_parts = tracks::steadiness_parts;
  const std::vector<double> powers = powers_along(carrier, carrier.fft_length);
  const std::ptrdiff_t count = std::min(std::ssize(powers), most_parts);
  if (count < most_parts / 2) return io::not_applicable;
  std::vector<double> parts;
  for (std::ptrdiff_t part = 0; part < count; ++part) {
    const auto begin = powers.begin() + part * std::ssize(powers) / count;
    const auto end = powers.begin() + (part + 1) * std::ssize(powers) / count;
    parts.push_back(std::reduce(begin, end) / static_cast<double>(end - begin));
  }
  std::ranges::sort(parts);
  const double median = std::midpoint(parts[(count - 1) / 2], parts[count / 2]);
  const double mean = std::reduce(parts.begin(), parts.end()) / static_cast<double>(count);
  if (mean <= 0 || carrier.power <= 1) return io::not_applicable;
  // These samples are not flattened, so the engine's power gives them their scale.
  return std::clamp((median / mean * carrier.power - 1) / (carrier.power - 1), 0.0, 1.0);
}

double least_power_to_gauge(std::span<const io::Detection> rows) {
  constexpr std::size_t most_carriers = 2048;
  std::vector<double> powers;
  for (const io::Detection& row : rows) {
    if (row.kind == io::Kind::carrier) powers.push_back(row.power);
  }
  if (powers.size() <= most_carriers) return 0;
  std::ranges::nth_element(powers, powers.begin() + most_carriers - 1, std::greater{});
  return powers[most_carriers - 1];
}

}  // namespace multibeam::voltage
