#include "src/voltage/block/track_power.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "io/kind_table.h"
#include "src/tracks/steadiness.h"

namespace multibeam::voltage {

std::vector<double> TrackPower::along(const io::Detection& row, std::int64_t length) const {
  const double rate_hz = shape.sample_rate_hz;
  const auto sample_at = [&](double time_s) {
    return std::clamp<std::int64_t>(std::llround(time_s * rate_hz), 0, shape.samples);
  };
  const std::int64_t begin = sample_at(row.time_s - row.duration_s / 2);
  const std::int64_t end = sample_at(row.time_s + row.duration_s / 2);
  length = std::min(length, end - begin);
  std::vector<kernels::Chirp> tones;
  for (std::int64_t first = begin; length > 0 && first + length <= end; first += length) {
    const double since_s = static_cast<double>(first) / rate_hz - row.time_s;
    const double turned_hz_s = std::isnan(row.curvature_hz_s2) ? 0 : row.curvature_hz_s2 * since_s;
    for (int polarization = 0; polarization < shape.polarizations; ++polarization) {
      tones.push_back({(row.frequency_hz + (row.drift_hz_s + turned_hz_s / 2) * since_s) / rate_hz,
                       (row.drift_hz_s + turned_hz_s) / (rate_hz * rate_hz),
                       polarization * shape.samples + first});
    }
  }
  const std::vector<double> each = device.track_powers(samples, length, tones);
  std::vector<double> powers(each.size() / shape.polarizations);
  for (std::size_t index = 0; index < each.size(); ++index) {
    powers[index / shape.polarizations] += each[index] / shape.polarizations;
  }
  return powers;
}

double TrackPower::steadiness_of(const io::Detection& carrier) const {
  std::vector<double> excess = along(carrier, carrier.fft_length);
  const double sum = std::reduce(excess.begin(), excess.end());
  if (!(sum > 0) || carrier.power <= 1) return io::not_applicable;
  // These samples are not flattened, so the engine's power gives them their scale.
  const double scale = carrier.power * static_cast<double>(excess.size()) / sum;
  for (double& value : excess) value = scale * value - 1;
  return tracks::steadiness_of(excess);
}

double least_power_to_measure(const std::deque<io::Detection>& rows) {
  constexpr std::size_t most_carriers = 2048;
  std::vector<double> powers;
  for (const io::Detection& row : rows) {
    if (io::is_summed_tone(row.kind)) powers.push_back(row.power);
  }
  if (powers.size() <= most_carriers) return 0;
  std::ranges::nth_element(powers, powers.begin() + most_carriers - 1, std::greater{});
  return powers[most_carriers - 1];
}

}  // namespace multibeam::voltage
