#include "src/work_unit/layout.h"

#include <cmath>

#include "io/error.h"
#include "io/recordings/work_unit.h"

namespace multibeam::work_unit {
namespace {

engine::BlockShape shape_of(const io::RecordingInfo& info, const io::WorkUnitHeader& header) {
  const double block_s = static_cast<double>(header.samples) / info.sample_rate_hz;
  // The header's own figure is kept unless the slew was overridden, so that no rounding moves it.
  const double angle_deg = std::abs(info.slew_deg_s) * block_s;
  const bool as_recorded = std::abs(angle_deg - header.angle_range_deg) <= 1e-9 * angle_deg;
  return {.samples = header.samples,
          .sample_rate_hz = info.sample_rate_hz,
          .angle_range_deg = as_recorded ? header.angle_range_deg : angle_deg,
          .beam_width_deg = info.beam_width_deg,
          .rules = io::seti_at_home_rules,
          .ifft_len = header.ifft_len};
}

voltage::Layout lay_out_by_header(run::Source& source, const io::RecordingInfo& info,
                                  const io::WorkUnitHeader& header, const run::Request& request) {
  source.preset.clear();
  source.settings = request.settled_settings(header.settings);
  source.best_among_rows = false;
  io::Settings settings = source.settings;
  settings.strong_line_thresh = 0;  // the client takes nothing out of the samples
  voltage::Layout layout = voltage::lay_out_one_block(info, settings, shape_of(info, header));
  layout.band_offset_hz = info.sample_rate_hz * (0.5 - io::share_below_center(info));
  layout.echo_offset_hz = header.center_hz - header.base_hz;
  layout.starts_at_bin = true;
  layout.shortest_constant_run = header.samples;  // samples of one bit repeat by chance
  return layout;
}

}  // namespace

voltage::Layout lay_out(run::Source& source, const io::RecordingInfo& info,
                        const run::Request& request) {
  const auto as_voltages = [&] {
    io::Settings settings = source.settings;
    if (request.begun_with_narrow_steps) settings.step_widening = 1;
    return voltage::lay_out(info, settings);
  };
  if (!info.work_unit) return as_voltages();
  const io::WorkUnitHeader& header = *info.work_unit;
  voltage::Layout layout =
      request.preset ? as_voltages() : lay_out_by_header(source, info, header, request);
  if (!header.pointings.empty() && !request.overrides.ra_deg && !request.overrides.dec_deg) {
    layout.moving_beam = std::bind_front(io::beam_at, header);
  }
  return layout;
}

}  // namespace multibeam::work_unit
