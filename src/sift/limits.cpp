#include "src/sift/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "io/kind_table.h"
#include "io/results/candidates.h"
#include "src/scans/pointings.h"
#include "src/sift/exposure.h"
#include "src/statistics/gamma.h"

namespace multibeam::sift {
namespace {

// The mean share of a drifting tone's power that a carrier's track holds. Its nearest bin would
// hold 0.77, but a track has whole bins for its middle, its slope and each of its steps.
constexpr double share_on_a_track = 0.64;

// The excess over a mean of 1 that `adds` powers reach with this chance.
double threshold_excess(double adds, double log_chance) {
  return statistics::noise_sum_limit(adds, log_chance) / adds - 1;
}

std::optional<double> voltage_limit_hz(const io::InputRecord& input) {
  if (input.workloads.empty()) return {};
  const io::Workload& most = *std::ranges::max_element(input.workloads, {}, &io::Workload::blocks);
  if (most.lengths.empty() || !(most.lengths.back().limit_cn0_hz > 0)) return {};
  return most.lengths.back().limit_cn0_hz;
}

// For two polarisations, since a filterbank does not say.
std::optional<double> filterbank_limit_hz(const io::FilterbankInfo& info, const Exposure& exposure,
                                          const io::Settings& settings, double drift_hz_s) {
  if (!(exposure.live_hz_s > 0)) return {};
  const double channel_hz = std::abs(info.channel_step_hz);
  const double span_s =
      settings.block_s > 0 ? std::min(settings.block_s, exposure.searched_s) : exposure.searched_s;
  const double live_s = span_s * exposure.live_hz_s / exposure.searched_hz_s;
  // One over the sum of the squared shares of a tone in its channels.
  const double channels = std::hypot(1.5, drift_hz_s * info.row_s / channel_hz);
  const double adds = std::max(2 * channel_hz * live_s * channels, 1.0);
  const double excess = settings.carrier_snr > 0 ? settings.carrier_snr / std::sqrt(adds)
                                                 : threshold_excess(adds, -settings.carrier_thresh);
  return excess * channel_hz * channels;
}

std::optional<double> limit_in(const io::InputRecord& input, const io::Settings& settings,
                               double drift_hz_s) {
  return input.filterbank && input.carrier_trials > 0
             ? filterbank_limit_hz(*input.filterbank, exposure_of(input), settings, drift_hz_s)
             : voltage_limit_hz(input);
}

// Empty if the ON scans are voltages, or filterbanks that were searched throughout.
std::string searched_share_text(const io::RunRecord& record) {
  double live_hz_s = 0;
  double all_hz_s = 0;
  for (const io::InputRecord& input : record.inputs) {
    if (input.off_source || !input.filterbank) continue;
    live_hz_s += exposure_of(input).live_hz_s;
    all_hz_s += input.info.sample_rate_hz * input.filterbank->duration_s();
  }
  constexpr double shown_as_whole = 0.9995;
  if (!(live_hz_s < shown_as_whole * all_hz_s)) return "";
  return fmt::format(" It holds for what was searched, which is {:.3g}% of the pixels.",
                     100 * live_hz_s / all_hz_s);
}

}  // namespace

std::vector<io::FrequencyRange> bands_of(const io::InputRecord& input) {
  std::vector<io::FrequencyRange> bands;
  bands.reserve(input.searched.size());
  for (const io::Region& region : input.searched) bands.push_back({region.low_hz, region.high_hz});
  if (!bands.empty() || !input.not_searched.empty()) return bands;
  for (const double center_hz : input.info.center_frequency_hz) {
    const double half_hz = input.info.sample_rate_hz / 2;
    bands.push_back({center_hz - half_hz, center_hz + half_hz});
  }
  return bands;
}

std::set<int> searched_beams(const io::InputRecord& input) {
  std::set<int> beams;
  for (const io::Region& region : input.searched) beams.insert(region.beam);
  const bool are_all = beams.empty() || beams.contains(io::all_streams);
  for (int beam = 0; are_all && beam < std::ssize(input.info.beams); ++beam) beams.insert(beam);
  std::erase_if(beams, [&](int beam) { return beam < 0 || beam >= std::ssize(input.info.beams); });
  return beams;
}

io::FrequencyMask searched_band(const io::RunRecord& record) {
  std::vector<io::FrequencyRange> bands;
  for (const io::InputRecord& input : record.inputs) {
    if (!input.off_source) std::ranges::copy(bands_of(input), std::back_inserter(bands));
  }
  return io::FrequencyMask{std::move(bands)};
}

double searched_time_s(const io::RunRecord& record) {
  scans::Pointings pointings{record};
  std::vector<io::FrequencyRange> spans;  // in seconds, which join as frequencies do
  for (int scan = 0; scan < std::ssize(record.inputs); ++scan) {
    const io::InputRecord& input = record.inputs[scan];
    if (input.off_source || !(input.info.sample_rate_hz > 0)) continue;
    const double start_s = pointings.start_s(pointings.add(scan, 0));
    if (input.filterbank) {
      const Exposure exposure = exposure_of(input);
      for (const auto& [from_s, to_s] : exposure.live_spans) {
        spans.push_back({start_s + from_s, start_s + to_s});
      }
      continue;
    }
    for (const io::Region& region : input.searched) {
      spans.push_back({start_s + region.start_s, start_s + region.end_s});
    }
    if (input.searched.empty()) spans.push_back({start_s, start_s + io::time_span_s(input.info)});
  }
  return width_hz(io::FrequencyMask{std::move(spans)});
}

double width_hz(const io::FrequencyMask& band) {
  double width = 0;
  for (const auto& [low_hz, high_hz] : band.ranges()) width += high_hz - low_hz;
  return width;
}

double share_in(const io::FrequencyMask& part, const io::FrequencyMask& whole) {
  std::vector<io::FrequencyRange> both = part.ranges();
  both.insert(both.end(), whole.ranges().begin(), whole.ranges().end());
  // Cut to the whole's extent, so that a boundless mask cannot swamp it in the sum.
  for (auto& [low_hz, high_hz] : both) {
    if (whole.ranges().empty()) return io::not_applicable;
    low_hz = std::clamp(low_hz, whole.ranges().front().low_hz, whole.ranges().back().high_hz);
    high_hz = std::clamp(high_hz, low_hz, whole.ranges().back().high_hz);
  }
  const io::FrequencyMask cut{{both.begin(), both.begin() + std::ssize(part.ranges())}};
  return (width_hz(cut) + width_hz(whole) - width_hz(io::FrequencyMask{both})) / width_hz(whole);
}

double share_lost(const io::RunRecord& record) {
  double selected = 0, lost = 0;
  for (const io::InputRecord& input : record.inputs) {
    if (input.off_source) continue;
    const auto beams = static_cast<double>(input.info.beams.size());
    selected += beams * io::time_span_s(input.info) * input.info.sample_rate_hz *
                static_cast<double>(input.info.center_frequency_hz.size()) /
                (input.info.real_valued ? 2 : 1);
    for (const io::Omission& omission : input.not_searched) {
      const io::Region& part = omission.region;
      const double size = omission.share * (part.end_s - part.start_s) *
                          (part.high_hz - part.low_hz) *
                          (part.beam == io::all_streams ? beams : 1) /
                          (part.polarization == io::all_streams ? 1 : input.info.polarizations);
      omission.reason == io::not_selected ? selected -= size : lost += size;
    }
  }
  return lost > 0 ? lost / std::max(selected, lost) : 0;
}

// What the strongest detection covers, or as much of it as the average moment does.
void FlaggedBand::add(const io::Candidate& row) {
  if (row.flags.empty() || !(row.significance > 0) || !io::traits_of(row.kind).has_frequency ||
      record_.inputs.empty())
    return;
  const io::InputRecord& input = record_.inputs[row.input];
  const double duration_s = io::strongest_duration_s(row, input);
  const double width_hz = row.bandwidth_hz + std::abs(row.drift_hz_s) * duration_s;
  const double share = std::min(duration_s / io::block_duration_s(input), 1.0);
  const double half_hz = width_hz * share > 0 ? width_hz * share / 2 : 0;
  ranges_.push_back({row.frequency_hz - half_hz, row.frequency_hz + half_hz});
}

double FlaggedBand::share() const {
  return share_in(io::FrequencyMask{ranges_}, searched_band(record_));
}

double fastest_drift_hz_s(const io::RunRecord& record) {
  double fastest = 0;
  for (const io::DriftRange& range : record.settings.drift_ranges) {
    fastest = std::max(fastest, range.limit_hz_s);
  }
  return fastest;
}

std::optional<double> limit_cn0_hz(const io::RunRecord& record, double drift_hz_s) {
  std::optional<double> highest;
  for (const io::InputRecord& input : record.inputs) {
    if (!input.off_source)
      highest = std::max(highest, limit_in(input, record.settings, drift_hz_s));
  }
  return highest;
}

double cn0_hz_of(const io::Detection& row, const io::InputRecord& input) {
  if (!io::traits_of(row.kind).is_tone) return io::not_applicable;
  if (row.origin == io::Origin::follow_up) {
    return (row.coherent_power - 1) / strongest_duration_s(row, input);
  }
  // A traced line holds all of its power, as if in one bin. Its bandwidth is what it wanders over.
  if (const double rate_hz = io::searched_rate_hz(input); row.origin == io::Origin::removed_line) {
    return (row.power - 1) *
           (rate_hz > 0 ? rate_hz / static_cast<double>(row.fft_length) : row.bandwidth_hz);
  }
  // A filterbank's row is fitted to all of a line. A spike is the trial that holds most of it.
  const bool crosses_bins = !input.filterbank && io::is_summed_tone(row.kind);
  return (row.power - 1) * row.bandwidth_hz / (crosses_bins ? share_on_a_track : 1);
}

std::vector<io::Limit> limits_of(const io::RunRecord& record, const Calibrations& calibrations) {
  const auto known = [](double value) {
    return std::isnan(value) ? std::nullopt : std::optional{value};
  };
  std::map<std::string, io::Limit> by_target;
  for (const io::InputRecord& input : record.inputs) {
    if (input.off_source || !scans::was_opened(input)) continue;
    const std::optional<double> still_hz = limit_in(input, record.settings, 0);
    const std::optional<double> fast_hz =
        limit_in(input, record.settings, fastest_drift_hz_s(record));
    for (const int beam : searched_beams(input)) {
      const std::string target = io::target_of(input, beam);
      const Calibration calibration = calibrations.of(target, input.info.source_name);
      const io::Beam& place = input.info.beams[beam];
      io::Limit& limit = by_target
                             .try_emplace(target, io::Limit{target, place.ra_deg, place.dec_deg,
                                                            known(calibration.sefd_jy),
                                                            known(calibration.distance_pc)})
                             .first->second;
      limit.cn0_hz = std::max(limit.cn0_hz, still_hz);
      limit.fast_cn0_hz = std::max(limit.fast_cn0_hz, fast_hz);
      limit.flux_w_m2 = known(calibration.flux_w_m2(limit.cn0_hz.value_or(NAN)));
      limit.eirp_w = known(calibration.eirp_w(limit.cn0_hz.value_or(NAN)));
    }
  }
  std::vector<io::Limit> limits;
  limits.reserve(by_target.size());
  for (auto& [target, limit] : by_target) limits.push_back(std::move(limit));
  return limits;
}

std::string limit_text(const io::RunRecord& record, const Calibration& calibration) {
  const double fastest_hz_s = fastest_drift_hz_s(record);
  const std::optional<double> slow_hz = limit_cn0_hz(record, 0);
  const std::optional<double> fast_hz = limit_cn0_hz(record, fastest_hz_s);
  if (!slow_hz || !fast_hz) return "";
  const auto strength = [&](double cn0_hz) {
    std::string text = fmt::format("a C/N0 of {:.3g} Hz", cn0_hz);
    if (calibration.sefd_jy > 0) {
      text += fmt::format(", a flux of {:.3g} W/m² (SEFD {:g} Jy)", calibration.flux_w_m2(cn0_hz),
                          calibration.sefd_jy);
    }
    if (calibration.distance_pc > 0) {
      text += fmt::format(", an EIRP of {:.3g} W (at {:g} pc)", calibration.eirp_w(cn0_hz),
                          calibration.distance_pc);
    }
    return text;
  };
  const std::string text = "Limit: half of all steady tones are found at " + strength(*slow_hz);
  if (*slow_hz == *fast_hz) return text + "." + searched_share_text(record);
  return fmt::format("{} with no drift; at ±{:g} Hz/s it takes {}.{}", text, fastest_hz_s,
                     strength(*fast_hz), searched_share_text(record));
}

}  // namespace multibeam::sift
