#include "src/report/views.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/kind_table.h"
#include "io/time.h"

namespace multibeam::report {
namespace {

using io::Kind;

constexpr int half_width_bins = 24;
constexpr std::size_t most_other_beams = 6;
constexpr std::size_t most_other_scans = 5;
constexpr double most_spectra = 1 << 16;
constexpr double longest_other_scan_s = 600;

double block_duration_s(const io::Candidate& candidate, const io::InputRecord& input) {
  const double block_s = io::block_duration_s(input);
  return block_s > 0 ? block_s : candidate.duration_s;
}

// A candidate's duration_s spans all of its detections; this is what its strongest one needs.
double shown_duration_s(const io::Candidate& candidate, const io::InputRecord& input) {
  const double block_s = block_duration_s(candidate, input);
  const double spectrum_s = 1 / candidate.bandwidth_hz;
  switch (candidate.kind) {
    case Kind::spike:
      return std::max(std::min(41 * spectrum_s, block_s), 9 * spectrum_s);
    case Kind::autocorr:
      return spectrum_s;
    case Kind::gaussian:
      return 10 * sigma_s(candidate, input);
    case Kind::pulse: {
      const double folded_s = io::pulses_in(candidate) * candidate.period_s;
      return std::min({candidate.duration_s, block_s, 4 * folded_s / 3});
    }
    case Kind::triplet:
      return 3 * candidate.period_s + 16 * spectrum_s;
    case Kind::carrier:
      break;
  }
  return std::min(candidate.duration_s, block_s);
}

double spectrum_duration_s(const io::InputRecord& input, double bin_hz) {
  return input.filterbank ? input.filterbank->row_s : 1 / bin_hz;
}

SpectrogramRequest own_request(const io::Candidate& candidate, const io::InputRecord& input) {
  const double duration_s = shown_duration_s(candidate, input);
  double bin_hz = candidate.bandwidth_hz;
  double half_width_hz = half_width_bins * bin_hz;
  if (input.filterbank) {
    bin_hz = std::max(std::abs(input.filterbank->channel_step_hz), candidate.bandwidth_hz / 3);
    half_width_hz = half_width_bins * bin_hz;
  } else if (candidate.kind == Kind::carrier) {
    // A strong line's bandwidth is the width that it wanders over.
    const double rate_hz = io::searched_rate_hz(input);
    const double searched_hz =
        rate_hz > 0 ? rate_hz / static_cast<double>(candidate.fft_length) : bin_hz;
    bin_hz = std::max({searched_hz, candidate.bandwidth_hz / 12, 32 / duration_s});
    half_width_hz = half_width_bins * bin_hz;
  } else if (candidate.kind == Kind::autocorr) {
    half_width_hz = bin_hz * static_cast<double>(candidate.fft_length) / 2;
    bin_hz = half_width_hz / 32;
  }
  const double half_s = std::min(duration_s, most_spectra * spectrum_duration_s(input, bin_hz)) / 2;
  return {.track = {candidate.time_s, candidate.frequency_hz,
                    candidate.kind == Kind::autocorr ? 0 : candidate.drift_hz_s},
          .time_s = {std::max(candidate.time_s - half_s, 0.0),
                     std::min(candidate.time_s + half_s, io::time_span_s(input.info))},
          .bin_hz = bin_hz,
          .half_width_hz = half_width_hz,
          .tapered = candidate.kind == Kind::autocorr ||
                     (candidate.kind == Kind::carrier && candidate.power > 50)};
}

// `sky` has the times of the view's own recording.
cutout::PatchRequest view_of(const io::RunRecord& record, int input, int beam,
                             const SpectrogramRequest& sky, const io::Candidate& candidate) {
  const io::InputRecord& scan = record.inputs[input];
  cutout::PatchRequest view{input, beam, sky};
  if (input == candidate.input && !scan.filterbank) view.channel = candidate.channel;
  if (candidate.polarization >= 0 && candidate.polarization < scan.info.polarizations) {
    view.polarization = candidate.polarization;
  }
  return view;
}

double starts_later_s(const io::InputRecord& own, const io::InputRecord& other) {
  return own.info.start_time && other.info.start_time
             ? io::seconds_between(*own.info.start_time, *other.info.start_time)
             : 0;
}

// The own scan and those nearest it in time that cover its band, in the order of observing.
std::vector<int> scans_around(const io::Candidate& candidate, const io::RunRecord& record) {
  const io::InputRecord& own = record.inputs[candidate.input];
  std::vector<int> scans;
  for (int input = 0; input < std::ssize(record.inputs); ++input) {
    const io::RecordingInfo& info = record.inputs[input].info;
    const bool covers = std::ranges::any_of(info.center_frequency_hz, [&](double center_hz) {
      return std::abs(candidate.frequency_hz - center_hz) < 2 * info.sample_rate_hz;
    });
    const bool related =
        record.inputs[input].off_source || (own.info.start_time && info.start_time);
    if (info.path != own.info.path && covers && related) scans.push_back(input);
  }
  const auto later_s = [&](int input) { return starts_later_s(own, record.inputs[input]); };
  std::ranges::sort(scans, {}, [&](int input) {
    return std::pair{std::abs(later_s(input)), input};
  });
  scans.resize(std::min(scans.size(), most_other_scans));
  scans.insert(scans.begin(), candidate.input);
  std::ranges::sort(scans, {}, [&](int input) { return std::pair{later_s(input), input}; });
  return scans;
}

SpectrogramRequest carried_to(const io::InputRecord& other, const io::InputRecord& own,
                              SpectrogramRequest request, const io::Candidate& candidate) {
  request.track.time_s -= starts_later_s(own, other);
  const double other_s = io::time_span_s(other.info);
  if (other.info.start_time && own.info.start_time &&
      Interval{0, other_s}.contains(request.track.time_s)) {
    const double earlier_s = starts_later_s(own, other);
    request.time_s = {std::max(request.time_s.low - earlier_s, 0.0),
                      std::min(request.time_s.high - earlier_s, other_s)};
    return request;
  }
  // A drift that a brief event could not measure would only lead astray.
  if (!own.filterbank && candidate.bandwidth_hz / candidate.duration_s > 1) {
    request.track.drift_hz_s = 0;
  }
  const double shown_s = std::min({other_s, std::max(longest_other_scan_s, request.time_s.width()),
                                   most_spectra / 4 * spectrum_duration_s(other, request.bin_hz)});
  const double start_s = request.track.time_s > other_s ? other_s - shown_s : 0;
  request.time_s = {start_s, start_s + shown_s};
  // One block alone measures a curvature too roughly to follow it.
  if (std::isfinite(candidate.curvature_hz_s2) &&
      candidate.duration_s > 1.5 * block_duration_s(candidate, own)) {
    const double later_s = request.time_s.middle() - request.track.time_s;
    const double bend_hz_s = candidate.curvature_hz_s2 * later_s;
    request.track = {request.time_s.middle(),
                     request.track.at(request.time_s.middle()) + bend_hz_s * later_s / 2,
                     request.track.drift_hz_s + bend_hz_s};
  }
  return request;
}

}  // namespace

std::vector<cutout::PatchRequest> views_of(const io::Candidate& candidate,
                                           const io::RunRecord& record) {
  const io::InputRecord& own = record.inputs[candidate.input];
  const SpectrogramRequest request = own_request(candidate, own);
  std::vector<cutout::PatchRequest> views;
  for (const int input : scans_around(candidate, record)) {
    const io::InputRecord& scan = record.inputs[input];
    const int beams = static_cast<int>(scan.info.beams.size());
    if (input != candidate.input) {
      views.push_back(view_of(record, input, candidate.beam < beams ? candidate.beam : 0,
                              carried_to(scan, own, request, candidate), candidate));
      continue;
    }
    constexpr int shown = most_other_beams + 1;
    const int first = std::clamp(candidate.beam - shown / 2, 0, std::max(beams - shown, 0));
    for (int beam = first; beam < std::min(first + shown, beams); ++beam) {
      views.push_back(view_of(record, input, beam, request, candidate));
    }
  }
  return views;
}

double sigma_s(const io::Candidate& candidate, const io::InputRecord& input) {
  return candidate.sigma * block_duration_s(candidate, input) / std::max(candidate.profile_bins, 1);
}

SpectrogramRequest as_recorded(const SpectrogramRequest& followed) {
  SpectrogramRequest request = followed;
  request.track.drift_hz_s = 0;
  // In a finer bin the tone would not stay for a whole spectrum.
  const double smear_hz = std::sqrt(std::abs(followed.track.drift_hz_s));
  request.bin_hz *= std::max(std::floor(smear_hz / followed.bin_hz), 1.0);
  const double farthest_s = std::max(followed.track.time_s - followed.time_s.low,
                                     followed.time_s.high - followed.track.time_s);
  request.half_width_hz += 1.15 * std::abs(followed.track.drift_hz_s) * farthest_s;
  return request;
}

}  // namespace multibeam::report
