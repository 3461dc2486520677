#include "src/spectra/worker.h"

#include <algorithm>
#include <cmath>

#include "src/spectra/cleaner.h"
#include "src/spectra/gpu_device.h"
#include "src/spectra/signals.h"
#include "src/spectra/slab_reader.h"

namespace multibeam::spectra {
namespace {

// The rows in which a track is inside the band.
Span rows_in_band(const slab::Track& track, const Assignment& assignment) {
  const io::Slab& read = assignment.part.read;
  const auto rows = static_cast<int>(read.rows);
  const auto is_inside = [&](int row) {
    const double channel = static_cast<double>(read.first_channel) + track.channel_in(row, rows);
    return channel >= -0.5 &&
           channel < static_cast<double>(assignment.layout.info().channels) - 0.5;
  };
  Span inside{0, rows};
  while (inside.count() > 0 && !is_inside(inside.first)) ++inside.first;
  while (inside.count() > 0 && !is_inside(inside.end - 1)) --inside.end;
  return inside.count() > 0 ? inside : Span{0, rows};
}

io::Detection row_of(const Signal& signal, const Assignment& assignment) {
  const io::FilterbankInfo& info = assignment.layout.info();
  const io::Slab& read = assignment.part.read;
  const slab::Track& track = signal.track;
  const Span rows = rows_in_band(track, assignment);
  const double middle_row = (rows.first + rows.end - 1) / 2.0;
  const double channel = track.channel_in(middle_row, static_cast<int>(read.rows));
  const double channel_hz = std::abs(info.channel_step_hz);
  const double channels = std::max<double>(std::hypot(track.slope, track.width), 1);
  io::Detection row{
      .kind = io::Kind::carrier,
      .input = assignment.input,
      .polarization = io::summed_polarizations,
      .time_s = (static_cast<double>(read.first_row) + middle_row + 0.5) * info.row_s,
      .frequency_hz = info.frequency_hz(static_cast<double>(read.first_channel) + channel),
      .drift_hz_s = assignment.layout.drift_hz_s(track.slope) + 0.0,  // never -0
      .fft_length = info.channels_per_coarse > 0 ? info.channels_per_coarse : info.channels,
      .bandwidth_hz = channels * channel_hz,
      .power = 1 + signal.power / channels,
      .merged = signal.pieces,
      .duration_s = rows.count() * info.row_s,
      .ra_deg = info.ra_deg.value_or(io::not_applicable),
      .dec_deg = info.dec_deg.value_or(io::not_applicable),
      .mean_power = 1,
      .snr = signal.strength.sigmas,
      .score = signal.strength.score(),
      .steadiness = signal.steadiness,
      .width_hz = track.width * channel_hz,
      .lines = signal.lines,
      .spacing_hz = signal.lines > 1 ? signal.spacing_channels * channel_hz : io::not_applicable};
  row.start_frequency_hz = row.frequency_hz - row.drift_hz_s * row.time_s;
  if (info.start_time) row.mjd = io::to_mjd(*info.start_time, row.time_s);
  return row;
}

Wanted wanted_of(const Assignment& assignment) {
  const auto& [own, read] = assignment.part;
  const auto first = static_cast<int>(own.first_channel - read.first_channel);
  return {assignment.other_scans.empty() ? assignment.threshold
                                         : threshold_to_follow(assignment.threshold),
          assignment.layout.widest_channels(),
          {first, first + static_cast<int>(own.channels)},
          own.first_channel == 0,
          own.first_channel + own.channels == assignment.layout.info().channels,
          static_cast<int>(own.rows),
          std::abs(assignment.layout.info().channel_step_hz)};
}

}  // namespace

Workspace& Worker::workspace_for(const SlabShape& shape) {
  if (!device_) device_ = gpu_index_ ? make_gpu_device(*gpu_index_) : slab::make_cpu_device();
  if (workspace_ && workspace_->shape == shape) return *workspace_;
  workspace_.reset();
  bands_ = slab::drift_bands(shape.rows, shape.steepest_slope, shape.top_level);
  const bool on_gpu = gpu_index_.has_value();
  std::byte* const memory =
      device_->reserve(Workspace{shape, bands_, on_gpu, device::Arena{}}.bytes);
  Workspace& work = workspace_.emplace(shape, bands_, on_gpu, device::Arena{memory});
  work.screen.put_tables(*device_);
  return work;
}

run::Report Worker::search(const Assignment& assignment, run::Reporter& reporter) {
  const io::Slab& read = assignment.part.read;
  Workspace& work = workspace_for(assignment.layout.shape_for(read.rows));
  const auto timed = [&](const char* stage, const auto& step) {
    device::time_stage(profile_, stage, static_cast<double>(read.rows * read.channels), step);
  };
  const SlabSource source{assignment.filterbank, assignment.layout, assignment.part,
                          assignment.passband_gains.get()};
  SlabContents contents;
  timed("read", [&] {
    work.pyramid.start(*device_, read, assignment.layout.info().channels_per_coarse);
    contents = read_slab(source, *device_, work.pyramid.levels().at[0]);
  });
  run::Report report{.omissions = std::move(contents.omissions)};
  report.head.damaged = std::ranges::any_of(report.omissions, &io::Omission::damaged);
  report.head.empty = !contents.noise;
  if (!contents.noise) return report;

  timed("noise", [&] {
    work.pyramid.build(*device_, contents.noise.value());
    device_->finish();
  });
  const Wanted wanted = wanted_of(assignment);
  Cleaner cleaner{*device_, work, wanted};
  timed("filter+sum", [&] { cleaner.screen_all(); });
  std::vector<Signal> signals;
  timed("fit", [&] {
    while (cleaner.run_round()) reporter.progress(0);
    signals = signals_of(cleaner.lines(), cleaner.combs(), wanted);
  });
  for (const Signal& signal : signals) report.rows.push_back(row_of(signal, assignment));
  if (assignment.other_scans.empty()) return report;
  timed("other scans", [&] {
    const Strength least{assignment.threshold.sigmas_at(0)};
    for (std::size_t index = 0; io::Detection & row : std::exchange(report.rows, {})) {
      follow_into(assignment.other_scans, assignment.filterbank, least.sigmas, row);
      if (assignment.threshold.reached_by(signals[index++].strength) ||
          (row.origin == io::Origin::cadence && row.score >= least.score())) {
        report.rows.push_back(std::move(row));
      }
    }
  });
  return report;
}

device::Profile Worker::profile() const {
  device::Profile profile = profile_;
  if (device_) {
    profile.uploaded_bytes = device_->uploaded_bytes;
    profile.downloaded_bytes = device_->downloaded_bytes;
  }
  return profile;
}

}  // namespace multibeam::spectra
