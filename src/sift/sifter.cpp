#include "src/sift/sifter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <utility>

#include "io/error.h"
#include "kernels/median.h"
#include "src/sift/band_flags.h"
#include "src/sift/barycentre.h"
#include "src/sift/candidates.h"
#include "src/sift/group/steps.h"
#include "src/sift/look/coherence.h"
#include "src/sift/look/notes.h"
#include "src/sift/look/second_look.h"
#include "src/sift/match/nights.h"
#include "src/sift/noise_model.h"

namespace multibeam::sift {
namespace {

using io::traits_of;

std::vector<Trace> drain(std::deque<Trace>& traces) {
  std::vector<Trace> all;
  all.reserve(traces.size());
  for (; !traces.empty(); traces.pop_front()) all.push_back(traces.front());
  return all;
}

std::vector<std::optional<io::Site>> sites_of(const io::RunRecord& record,
                                              std::optional<io::Site> given) {
  std::vector<std::optional<io::Site>> sites;
  sites.reserve(record.inputs.size());
  for (const io::InputRecord& input : record.inputs) {
    sites.push_back(given ? given : io::site_in(input.info.site));
  }
  return sites;
}

// A fold at a multiple of a train's period shows that many pulses, evenly spaced.
int pulses_in_a_period(const io::Detection& row) {
  const std::vector<std::uint8_t>& profile = row.profile;
  if (!traits_of(row.kind).is_periodic || profile.empty()) return 1;
  std::vector<double> sorted(profile.begin(), profile.end());
  const double floor = kernels::median_of(sorted);
  const auto peak = std::ranges::max_element(profile) - profile.begin();
  const auto height_near = [&](double place) {
    const auto at = [&](double point) {
      return profile[static_cast<std::size_t>(point) % profile.size()];
    };
    return std::max(at(std::floor(place)), at(std::ceil(place))) - floor;
  };
  for (int pulses = tracks::highest_harmonic; pulses > 1; --pulses) {
    bool are_all_there = true;
    for (int pulse = 1; pulse < pulses; ++pulse) {
      const double place =
          static_cast<double>(peak) + pulse * static_cast<double>(profile.size()) / pulses;
      are_all_there &= height_near(place) > (profile[peak] - floor) / 4;
    }
    if (are_all_there) return pulses;
  }
  return 1;
}

}  // namespace

class Sifter::Work {
 public:
  Work(io::RunRecord record, Options options)
      : record_{std::move(record)},
        options_{std::move(options)},
        noise_{record_},
        pointings_{record_},
        coverage_{pointings_},
        files_{options_.open_input ? cutout::InputFiles{record_, options_.open_input}
                                   : cutout::InputFiles{record_, options_.recording_folders,
                                                        "second look", options_.arrays}} {
    options_.calibrations.check();
  }

  void add(const io::Detection& given) {
    io::Detection row = checked(given);
    Trace trace = trace_of(row);
    row.period_s /= pulses_in_a_period(row);
    trace.row = rows_.add(row);
    traces_.push_back(trace);
    own_flags_.push_back(band_flags(row, record_.inputs[row.input], options_.mask));
    if (row.lines > 1) combs_[trace.row] = {row.lines, row.spacing_hz};
  }

  void finish(const std::function<void(std::span<const io::Candidate>)>& take) {
    Signals signals{drain(traces_), pointings_, options_.poll};
    signals.for_each_row(
        [&](std::uint32_t row) { signals.flags(row) = own_flags_[signals[row].row]; });
    join_in_time(signals);
    join_trains(signals);
    join_beams(signals);
    join_scans(signals);
    clear_zero_drifts(signals);
    join_combs(signals, combs_);
    join_related_lines(signals);
    join_nights(signals, [&](const Trace& trace) {
      io::Detection row;
      rows_.fetch(trace.row, row);
      return at_barycentre(row);
    });
    find_returning_lines(signals);
    note_joint_scans(signals, coverage_);
    flag_copies(signals);
    if (options_.look_again) {
      judge_coherence(signals, rows_, files_);
      look_again(signals, coverage_, files_);
      if (options_.look_notes != nullptr) exchange_notes(signals, files_, *options_.look_notes);
    }
    if (options_.take_off_line) hand_over_off_lines(signals, rows_, options_.take_off_line);
    hand_over_candidates(signals, Verdicts{signals, coverage_}, rows_, noise_.knows_trials(),
                         [&](std::span<io::Candidate> batch, std::span<const double> cn0_hz) {
                           for (std::size_t index = 0; index < batch.size(); ++index) {
                             add_physical_units(batch[index], cn0_hz[index]);
                           }
                           take(batch);
                         });
  }

  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> warnings = coverage_.warnings();
    if (const std::vector<std::string> missing = files_.warnings(); !missing.empty()) {
      warnings.push_back(missing.front());
      if (missing.size() > 1)
        warnings.back() += fmt::format(" ({} more alike)", missing.size() - 1);
    }
    if (!noise_.knows_trials() && rows_.size() > 0) {
      warnings.emplace_back(
          "the detections do not say what was searched, so false_alarms is empty");
    }
    const io::InputRecord* untimed = pointings_.first_untimed();
    if (untimed != nullptr && pointings_.has_off_inputs()) {
      warnings.push_back(untimed->info.path.string() +
                         " has no start time, so drift is not followed between scans; search it "
                         "with `start_time`");
    }
    return warnings;
  }

 private:
  // With the resolution that a hand-made table may have left out.
  [[nodiscard]] io::Detection checked(io::Detection row) const {
    const auto refuse = [&](std::string_view problem) {
      throw io::InputError{fmt::format("the {} at {} s and {} Hz {}", io::name_of(row.kind),
                                       row.time_s, row.frequency_hz, problem)};
    };
    if (row.input < 0 || row.input >= std::ssize(record_.inputs)) {
      refuse(fmt::format("is from input {}, which the record of the run lacks", row.input));
    }
    if (!(row.bandwidth_hz > 0)) {
      row.bandwidth_hz =
          record_.inputs[row.input].info.sample_rate_hz / static_cast<double>(row.fft_length);
    }
    if (!(row.duration_s > 0)) row.duration_s = 1 / row.bandwidth_hz;
    const double place = traits_of(row.kind).has_frequency ? row.frequency_hz : row.delay_s;
    for (const double value :
         {row.time_s, place, row.drift_hz_s, row.bandwidth_hz, row.duration_s}) {
      if (!(std::abs(value) < 1e18)) refuse("lacks a time, frequency, drift or bandwidth");
    }
    if (!(row.power >= 0)) refuse("lacks a power");
    if (row.fft_length < 1 && !record_.inputs[row.input].filterbank) refuse("lacks an FFT length");
    return row;
  }

  Trace trace_of(const io::Detection& row) {
    const io::InputRecord& input = record_.inputs[row.input];
    // A removed spike is only turned down, and its copies remain.
    const bool is_traced = row.origin == io::Origin::removed_line && io::is_summed_tone(row.kind);
    Trace trace = tracks::trace_of(row, is_traced ? io::searched_rate_hz(input) : 0);
    trace.pointing = pointings_.add(row);
    trace.time_s += pointings_.start_s(trace.pointing);
    trace.significance = static_cast<float>(std::fmin(noise_.significance(row), 1e30));
    // A search of a filterbank takes out each signal that it reports.
    trace.removed = is_traced || input.filterbank;
    trace.keeps_skirts = input.filterbank.has_value();
    return trace;
  }

  void add_physical_units(io::Candidate& row, double cn0_hz) {
    const auto [known, is_new] = calibrations_.try_emplace({row.input, row.beam});
    if (const io::InputRecord& input = record_.inputs[row.input]; is_new)
      known->second =
          options_.calibrations.of(io::target_of(input, row.beam), input.info.source_name);
    row.flux_w_m2 = known->second.flux_w_m2(cn0_hz);
    row.eirp_w = known->second.eirp_w(cn0_hz);
    if (const std::optional<SkyLine> line = at_barycentre(row)) {
      row.barycentric_frequency_hz = line->frequency_hz;
      row.barycentric_drift_hz_s = line->drift_hz_s;
    }
  }

  std::optional<SkyLine> at_barycentre(const io::Detection& row) {
    const SkyLine seen{row.frequency_hz, row.drift_hz_s};
    const auto& filterbank = record_.inputs[row.input].filterbank;
    if (filterbank && !filterbank->rest_frame.empty()) {
      return filterbank->rest_frame == "barycentric" ? std::optional{seen} : std::nullopt;
    }
    const std::optional<io::Site>& site = sites_[row.input];
    if (!site || !traits_of(row.kind).has_frequency || !(std::abs(row.mjd) < 1e6) ||
        !std::isfinite(row.ra_deg + row.dec_deg)) {
      return std::nullopt;
    }
    return frames_.try_emplace(*site, *site)
        .first->second.from_site(seen, row.mjd, row.ra_deg, row.dec_deg);
  }

  const io::RunRecord record_;
  const Options options_;
  const NoiseModel noise_;
  Pointings pointings_;
  const Coverage coverage_;
  cutout::InputFiles files_;
  const std::vector<std::optional<io::Site>> sites_ = sites_of(record_, options_.site);
  std::map<io::Site, BarycentricFrame> frames_;
  std::map<std::pair<int, int>, Calibration> calibrations_;  // by input and beam
  RowStore rows_;
  std::deque<Trace> traces_;
  std::deque<io::Flags> own_flags_;  // by row: those that it earns alone
  std::map<std::uint32_t, CombRow> combs_;
};

Sifter::Sifter(io::RunRecord record, Options options)
    : work_{std::make_unique<Work>(std::move(record), std::move(options))} {}

Sifter::~Sifter() = default;

void Sifter::add(std::span<const io::Detection> rows) {
  for (const io::Detection& row : rows) work_->add(row);
}

void Sifter::finish(const std::function<void(std::span<const io::Candidate>)>& take) {
  work_->finish(take);
}

std::vector<std::string> Sifter::warnings() const { return work_->warnings(); }

std::vector<io::Candidate> sift_rows(const io::RunRecord& record,
                                     std::span<const io::Detection> rows, Options options) {
  Sifter sifter{record, std::move(options)};
  sifter.add(rows);
  std::vector<io::Candidate> all;
  sifter.finish([&](std::span<const io::Candidate> some) {
    all.insert(all.end(), some.begin(), some.end());
  });
  return all;
}

}  // namespace multibeam::sift
