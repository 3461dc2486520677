#include "src/cutout/seticore_terms.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/site.h"

namespace multibeam::cutout {

std::int32_t nearest_int32(double value) {
  return std::isnan(value) ? 0
                           : static_cast<std::int32_t>(std::round(std::clamp(value, -1e9, 1e9)));
}

io::seticore::Window window_of(const io::InputRecord& input, const PixelGrid& grid,
                               const io::seticore::Signal& signal) {
  return {.source_name = input.info.source_name,
          .telescope_id = io::sigproc_id_of(input.info.site).value_or(-1),
          .first_channel_hz = signal.frequency_hz,
          .channel_step_hz = grid.channel_step_hz,
          .row_s = grid.row_s,
          .rows = grid.rows,
          .coarse_channel = signal.coarse_channel,
          .first_fine_channel = signal.fine_channel};
}

io::seticore::Signal signal_of(const io::Candidate& row, const io::InputRecord& input,
                               const PixelGrid& grid) {
  const double first_hz =
      row.frequency_hz + row.drift_hz_s * (grid.start_s + grid.row_s / 2 - row.time_s);
  const io::Detection in_grid{.channel = row.channel,
                              .bandwidth_hz = std::abs(grid.channel_step_hz)};
  const io::ChannelPlace place = io::place_of(first_hz, in_grid, input);
  const double padded_s = (std::bit_ceil(static_cast<unsigned>(grid.rows)) - 1) * grid.row_s;
  const double excess = row.power - 1;
  return {.frequency_hz = first_hz,
          .drift_hz_s = row.drift_hz_s,
          .coarse_channel = nearest_int32(place.coarse),
          .fine_channel = nearest_int32(place.fine),
          .rows = grid.rows,
          .drift_steps = nearest_int32(row.drift_hz_s * padded_s / grid.channel_step_hz),
          .beam = row.beam,
          .snr = static_cast<float>(io::snr_of(row, input)),
          .power = static_cast<float>(excess),
          .incoherent_power =
              static_cast<float>(row.coherent_ratio > 0 ? excess / row.coherent_ratio : 0)};
}

}  // namespace multibeam::cutout
