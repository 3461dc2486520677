#include "src/voltage/block/sky.h"

#include "io/results/snr.h"
#include "io/time.h"

namespace multibeam::voltage {

io::Detection on_sky(const Block& block, io::Detection row) {
  constexpr double degrees_per_hour = 15;
  const io::RecordingInfo& info = block.layout->info;
  const bool work_unit_rules = block.recipe().shape.work_unit_rules;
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
    row.frequency_hz = center_hz;
    if (work_unit_rules && info.work_unit) {
      row.frequency_hz += info.work_unit->center_hz - info.work_unit->base_hz;
    }
    row.start_frequency_hz = row.frequency_hz;
  } else {
    // A work unit keeps the bin's frequency even where the track has wrapped round the band.
    row.start_frequency_hz =
        center_hz +
        (work_unit_rules ? row.start_frequency_hz : row.frequency_hz - row.drift_hz_s * row.time_s);
    row.frequency_hz += center_hz;
  }

  if (block.layout->header_pointing && info.work_unit && !info.work_unit->pointings.empty()) {
    const io::Pointing pointing = io::pointing_at(*info.work_unit, row.time_s);
    row.ra_deg = pointing.ra_hours * degrees_per_hour;
    row.dec_deg = pointing.dec_deg;
  } else {
    row.ra_deg = info.beams[block.beam].ra_deg.value_or(io::not_applicable);
    row.dec_deg = info.beams[block.beam].dec_deg.value_or(io::not_applicable);
  }
  return row;
}

}  // namespace multibeam::voltage
