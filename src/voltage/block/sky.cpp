#include "src/voltage/block/sky.h"

#include "io/results/snr.h"
#include "io/time.h"

namespace multibeam::voltage {

io::Detection on_sky(const Block& block, io::Detection row) {
  const Layout& layout = *block.layout;
  const io::RecordingInfo& info = layout.info;
  row.input = block.input;
  row.beam = block.beam;
  row.channel = block.channel;
  row.time_s += block.start_s();
  if (info.start_time) row.mjd = io::to_mjd(*info.start_time, row.time_s);
  if (row.kind == io::Kind::carrier || row.kind == io::Kind::spike) {
    row.snr = io::snr_of(row, row.duration_s, info.polarizations);
  }

  const double center_hz = block.center_hz();
  if (row.kind == io::Kind::autocorr) {
    row.start_frequency_hz = row.frequency_hz = center_hz + layout.echo_offset_hz;
  } else {
    if (!layout.starts_at_bin)
      row.start_frequency_hz = row.frequency_hz - row.drift_hz_s * row.time_s;
    row.start_frequency_hz += center_hz;
    row.frequency_hz += center_hz;
  }

  const io::Beam beam =
      layout.moving_beam ? layout.moving_beam(row.time_s) : info.beams[block.beam];
  row.ra_deg = beam.ra_deg.value_or(io::not_applicable);
  row.dec_deg = beam.dec_deg.value_or(io::not_applicable);
  return row;
}

}  // namespace multibeam::voltage
