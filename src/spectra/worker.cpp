#include "src/spectra/worker.h"

#include <algorithm>
#include <limits>

#include "io/error.h"
#include "src/spectra/signals.h"

namespace multibeam::spectra {
namespace {

// Whatever can be read of a damaged slab. Damage in a margin is the neighbour's to report.
void salvage(const Assignment& assignment, std::span<float> power, run::Report& report) {
  const auto& [own, read] = assignment.part;
  const std::array edges{read.first_channel, own.first_channel, own.first_channel + own.channels,
                         read.first_channel + read.channels};
  for (std::int64_t row = 0; row < read.rows; ++row) {
    for (int piece = 0; piece < 3; ++piece) {
      const io::Slab slab{edges[piece], edges[piece + 1] - edges[piece], read.first_row + row, 1};
      const std::span<float> out =
          power.subspan(row * read.channels + edges[piece] - edges[0], slab.channels);
      try {
        if (!out.empty()) assignment.filterbank.read(slab, out, slab.channels);
      } catch (const io::InputError& error) {
        std::ranges::fill(out, missing);
        if (piece != 1) continue;
        const io::Region lost = assignment.layout.region_of(slab);
        report.head.damaged = true;
        report.omissions.push_back(
            {{.start_s = lost.start_s, .end_s = lost.end_s}, error.what(), true});
      }
    }
  }
}

void read_part(const Assignment& assignment, const Pixels& pixels, run::Report& report) {
  const io::Slab& slab = assignment.part.read;
  try {
    assignment.filterbank.read(slab, pixels.power(), slab.channels);
  } catch (const io::InputError&) {
    salvage(assignment, pixels.power(), report);
  }
  const std::int64_t coarse = assignment.layout.info().channels_per_coarse;
  if (coarse == 0) return;
  for (std::int64_t dc = coarse / 2 - slab.first_channel % coarse; dc < slab.channels;
       dc += coarse) {
    for (int row = 0; row < pixels.rows() && dc >= 0; ++row) pixels.row(row)[dc] = missing;
  }
}

bool has_noise(Pixels& pixels, const Part& part) {
  const auto first = static_cast<double>(part.own.first_channel - part.read.first_channel);
  const int last = pixels.block_of(first + static_cast<double>(part.own.channels - 1));
  for (int block = pixels.block_of(first); block <= last; ++block) {
    if (mean_of(pixels.lines_of(block)).live_share > 0) return true;
  }
  return false;
}

// Two slabs may place one signal a little differently, so both report what is close to their seam.
bool is_own(const Track& track, const Assignment& assignment) {
  const auto& [own, read] = assignment.part;
  const double channel =
      track.channel + static_cast<double>(read.first_channel - own.first_channel);
  const double doubt = 1 + track.smear();
  const bool is_last = own.first_channel + own.channels == assignment.layout.info().channels;
  return (channel > -doubt || own.first_channel == 0) &&
         (channel < static_cast<double>(own.channels) + doubt || is_last);
}

io::Detection row_of(const Signal& signal, const Assignment& assignment) {
  const io::FilterbankInfo& info = assignment.layout.info();
  const io::Region region = assignment.layout.region_of(assignment.part.own);
  const double width_channels = std::max(signal.track.smear(), 1.0);
  io::Detection row{
      .kind = io::Kind::carrier,
      .input = assignment.input,
      .polarization = io::summed_polarizations,
      .time_s = (region.start_s + region.end_s) / 2,
      .frequency_hz = info.frequency_hz(static_cast<double>(assignment.part.read.first_channel) +
                                        signal.track.channel),
      .drift_hz_s = assignment.layout.drift_hz_s(signal.track.slope) + 0.0,  // never -0
      .fft_length = info.channels_per_coarse > 0 ? info.channels_per_coarse : info.channels,
      .bandwidth_hz = width_channels * std::abs(info.channel_step_hz),
      .power = 1 + signal.power / width_channels,
      .merged = signal.pieces,
      .duration_s = region.end_s - region.start_s,
      .ra_deg = info.ra_deg.value_or(io::not_applicable),
      .dec_deg = info.dec_deg.value_or(io::not_applicable),
      .mean_power = 1,
      .snr = signal.strength.sigmas,
      .score = signal.strength.score(),
      .steadiness = signal.steadiness};
  row.start_frequency_hz = row.frequency_hz - row.drift_hz_s * row.time_s;
  if (info.start_time) row.mjd = io::to_mjd(*info.start_time, row.time_s);
  return row;
}

}  // namespace

Threshold threshold_of(const io::Settings& settings) {
  return settings.carrier_snr > 0 ? Threshold{.sigmas = settings.carrier_snr}
                                  : Threshold::of_score(settings.carrier_thresh);
}

run::Report Worker::search(const Assignment& assignment, run::Reporter& reporter) {
  const io::Slab& slab = assignment.part.read;
  const auto rows = static_cast<int>(slab.rows);
  const double steepest_slope = assignment.layout.steepest_slope();
  if (!screen_ || !grid_ || grid_->rows != rows || grid_->steepest_slope != steepest_slope) {
    screen_.reset();
    const DriftGrid& grid = grid_.emplace(rows, steepest_slope);
    screen_ = gpu_index_ ? make_gpu_screen(grid, *gpu_index_) : make_cpu_screen(grid);
  }
  const std::span<float> room = screen_->room_for(assignment.layout.most_channels());
  Pixels pixels{room.first(rows * slab.channels), rows, assignment.layout.block_channels()};
  run::Report report;
  device::time_stage(profile_, "read", static_cast<double>(pixels.power().size()),
                     [&] { read_part(assignment, pixels, report); });
  if (!has_noise(pixels, assignment.part)) {
    const io::Region all = assignment.layout.region_of(slab);
    report.head.empty = true;
    if (report.head.damaged) return report;
    report.omissions = {
        {{.start_s = all.start_s, .end_s = all.end_s}, "constant or missing power"}};
    return report;
  }
  for (const Signal& signal : find_signals(pixels, grid_.value(), assignment.threshold, *screen_,
                                           profile_, [&] { reporter.progress(0); })) {
    if (is_own(signal.track, assignment)) report.rows.push_back(row_of(signal, assignment));
  }
  std::ranges::stable_sort(report.rows, {}, [&](const io::Detection& row) {
    return assignment.layout.info().channel_at(row.frequency_hz);
  });
  return report;
}

}  // namespace multibeam::spectra
