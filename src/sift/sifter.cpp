#include "src/sift/sifter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "io/error.h"
#include "src/sift/band_flags.h"
#include "src/sift/barycentre.h"
#include "src/sift/cadence.h"
#include "src/sift/coherence.h"
#include "src/sift/elsewhere.h"
#include "src/sift/noise_model.h"
#include "src/sift/related_lines.h"
#include "src/sift/row_store.h"
#include "src/sift/scans.h"
#include "src/sift/second_look.h"

namespace multibeam::sift {
namespace {

using io::Flag;
using io::traits_of;

constexpr std::size_t most_leads_of_a_sort = 8192;
constexpr std::uint16_t no_lead = UINT16_MAX;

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

}  // namespace

// What a candidate adds to its strongest detection. Times count from that detection's.
struct Summary {
  float start_s = 0;
  float end_s = 0;
  std::uint32_t detections = 0;
  std::uint32_t head = tracks::none;  // of the candidate that this trace is in
  std::uint16_t beams = 1;
  std::uint16_t on_scans = 1;
  std::uint16_t lead = no_lead;
  io::Flags flags;
};

class Sifter::Work {
 public:
  Work(io::RunRecord record, Options options)
      : record_{std::move(record)},
        options_{std::move(options)},
        noise_{record_},
        pointings_{record_},
        files_{record_, options_.recording_folders, "second look"} {
    options_.calibration.check();
  }

  void add(const io::Detection& given) {
    const io::Detection row = checked(given);
    Trace trace = trace_of(row);
    if (record_.inputs[row.input].off_source) {
      trace.row = static_cast<std::uint32_t>(off_.size());
      trace.time_s -= pointings_.unknown_start_s(trace.pointing);
      off_.push_back(trace);
    } else {
      trace.row = rows_.add(row);
      const std::optional<double> tuning = tuning_hz(record_.inputs[row.input], row);
      own_flags_.push_back(band_flags(row, tuning, options_.mask));
      mirrors_hz_.push_back(tuning && traits_of(row.kind).has_frequency ? *tuning
                                                                        : io::not_applicable);
      on_.push_back(trace);
    }
  }

  void finish(const std::function<void(std::span<const io::Candidate>)>& take) {
    const Groups groups{drain(on_), pointings_, options_.poll};
    const Index& traces = groups.rows();
    std::vector<Summary> summaries = summarise(groups);
    std::vector<Lead> leads = choose_leads(groups, summaries);
    review(leads);
    const std::vector<std::uint32_t> order = ranked(traces, summaries, leads);
    constexpr std::size_t at_a_time = 1 << 14;
    std::vector<io::Candidate> batch;
    for (std::size_t first = 0; first < order.size(); first += at_a_time) {
      batch.assign(std::min(at_a_time, order.size() - first), {});
      tracks::for_each(batch.size(), 1024, options_.poll, [&](std::size_t i) {
        const std::uint32_t trace = order[first + i];
        const Summary& summary = summaries[trace];
        const Lead* lead = summary.lead == no_lead ? nullptr : &leads[summary.lead];
        batch[i] = lead != nullptr ? lead->row : describe(traces[trace], summary);
        complete(batch[i], lead, summary);
        batch[i].rank = static_cast<std::int64_t>(first + i + 1);
      });
      for (io::Candidate& row : batch) add_barycentric(row);
      take(batch);
    }
  }

  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> warnings = unguarded_bands(record_);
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
    if (untimed != nullptr && std::ranges::any_of(record_.inputs, &io::InputRecord::off_source)) {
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

  // By row; only a candidate's head has any detections.
  std::vector<Summary> summarise(const Groups& groups) {
    const Index& traces = groups.rows();
    const Groups off{drain(off_), pointings_, options_.poll};
    for (const std::uint32_t position : off.rows().by_rank()) {
      const Trace& line = off.rows()[position];
      if (off.is_root(position) && line.is_lasting() && line.is_significant())
        off_lines_.push_back(line);
    }
    const std::vector<Elsewhere> elsewhere = look_elsewhere(groups, off, pointings_, options_.poll);
    std::vector<Summary> summaries(traces.size());
    // A group joins a stronger one in another beam, whose own evidence decides the flags.
    for (const std::uint32_t position : traces.by_rank()) {
      const std::uint32_t stronger = elsewhere[position].stronger;
      summaries[position].head = stronger == tracks::none ? position : summaries[stronger].head;
    }
    for (std::uint32_t position = 0; position < traces.size(); ++position) {
      const Trace& trace = traces[position];
      const std::uint32_t head = summaries[position].head = summaries[groups.head(position)].head;
      Summary& summary = summaries[head];
      const double head_s = traces[head].time_s;
      summary.start_s = std::min(summary.start_s, static_cast<float>(trace.start_s() - head_s));
      summary.end_s = std::max(summary.end_s, static_cast<float>(trace.end_s() - head_s));
      ++summary.detections;
    }
    tracks::for_each(traces.size(), 1024, options_.poll, [&](std::size_t position) {
      Summary& summary = summaries[position];
      if (summary.detections == 0) return;
      summary.beams = elsewhere[position].beams;
      summary.flags = own_flags_[traces[position].row];
      if (elsewhere[position].off_source) summary.flags.insert(Flag::off_source);
      if (elsewhere[position].rules_out_sky) summary.flags.insert(Flag::multibeam);
      if (groups.is_in_depths(traces[position])) return;
      const double mirror_hz = mirrors_hz_[traces[position].row];
      if (!std::isnan(mirror_hz) && is_mirror_image(groups, position, mirror_hz)) {
        summary.flags.insert(Flag::iq_image);
      }
    });
    return summaries;
  }

  // The strongest clean candidates, and the strongest flagged ones.
  std::vector<Lead> choose_leads(const Groups& groups, std::vector<Summary>& summaries) const {
    const Index& traces = groups.rows();
    std::vector<Lead> leads;
    std::array<std::size_t, 2> chosen{};
    std::set<std::pair<std::uint32_t, double>> other_scans;
    for (const std::uint32_t position : traces.by_rank()) {
      if (!groups.is_root(position)) continue;
      const Trace& trace = traces[position];
      const std::uint32_t head = summaries[position].head;
      Summary& summary = summaries[head];
      const double scan_s = pointings_.start_s(trace.pointing);
      if (head == position) {
        if (chosen.at(summary.flags.empty() ? 0 : 1)++ >= most_leads_of_a_sort) continue;
        summary.lead = static_cast<std::uint16_t>(leads.size());
        Lead& lead = leads.emplace_back(describe(trace, summary), trace, pointings_);
        lead.start_s = trace.time_s + summary.start_s;
        lead.end_s = trace.time_s + summary.end_s;
      } else if (summary.lead != no_lead) {
        leads[summary.lead].add(trace, pointings_);
      } else if (scan_s != pointings_.start_s(traces[head].pointing)) {
        summary.on_scans += other_scans.emplace(head, scan_s).second ? 1 : 0;
      }
    }
    return leads;
  }

  void review(std::span<Lead> leads) {
    for (Lead& lead : leads) add_barycentric(lead.row);
    follow_through_scans(leads, off_lines_, pointings_, options_.poll);
    join_nights(leads, pointings_);
    flag_returning(leads, off_lines_, pointings_);
    flag_aliases(leads, pointings_);
    flag_broadband(leads);
    if (options_.look_again) {
      judge_coherence(leads, record_, files_, options_.poll);
      look_again(leads, record_, pointings_, files_, options_.poll);
    }
    flag_families(leads);
  }

  // The heads of all candidates. With OFF scans, what stands out in more ON scans comes first.
  [[nodiscard]] std::vector<std::uint32_t> ranked(const Index& traces,
                                                  std::span<const Summary> summaries,
                                                  std::span<const Lead> leads) const {
    const bool has_off_scans = std::ranges::any_of(record_.inputs, &io::InputRecord::off_source);
    const auto merit = [&](std::uint32_t trace) {
      const Summary& summary = summaries[trace];
      if (summary.lead == no_lead) {
        return std::tuple{summary.flags.empty(), 1, double{traces[trace].significance}};
      }
      const io::Candidate& row = leads[summary.lead].row;
      const bool counts = has_off_scans && row.flags.empty() &&
                          row.significance > -std::log10(io::significant_false_alarms);
      return std::tuple{row.flags.empty(), counts ? row.on_scans : 1, row.significance};
    };
    std::vector<std::uint32_t> order, others;
    for (const bool clean : {true, false}) {
      for (const std::uint32_t trace : traces.by_rank()) {
        const Summary& summary = summaries[trace];
        if (summary.detections == 0 || summary.flags.empty() != clean) continue;
        if (summary.lead == no_lead) {
          others.push_back(trace);
        } else if (!leads[summary.lead].is_absorbed()) {
          order.push_back(trace);
        }
      }
    }
    std::ranges::stable_sort(order, std::greater{}, merit);
    const auto first_other = order.insert(order.end(), others.begin(), others.end());
    std::ranges::inplace_merge(order, first_other, std::greater{}, merit);
    return order;
  }

  [[nodiscard]] io::Candidate describe(const Trace& trace, const Summary& summary) const {
    io::Candidate candidate;
    rows_.fetch(trace.row, candidate);
    candidate.beams = summary.beams;
    candidate.detections = summary.detections;
    candidate.on_scans = summary.on_scans;
    candidate.flags = summary.flags;
    candidate.significance = trace.significance;
    return candidate;
  }

  void complete(io::Candidate& row, const Lead* lead, const Summary& summary) const {
    const io::InputRecord& input = record_.inputs[row.input];
    if (traits_of(row.kind).is_tone) row.snr = io::snr_of(row, input);
    const double cn0_hz =
        lead != nullptr && std::isfinite(lead->cn0_hz) ? lead->cn0_hz : cn0_hz_of(row, input);
    row.flux_w_m2 = options_.calibration.flux_w_m2(cn0_hz);
    row.eirp_w = options_.calibration.eirp_w(cn0_hz);
    // Several scans measure a drift better than one.
    if (lead != nullptr && lead->path && lead->scans.size() > 1) {
      row.drift_hz_s += lead->path->at(lead->head.time_s).drift_hz_s - lead->head.drift_hz_s;
      row.start_frequency_hz = row.frequency_hz - row.drift_hz_s * row.time_s;
    }
    if (row.detections > 1) {
      row.duration_s = std::max(row.duration_s, lead != nullptr ? lead->end_s - lead->start_s
                                                                : summary.end_s - summary.start_s);
    }
    row.false_alarms =
        noise_.knows_trials() ? std::pow(10.0, -row.significance) : io::not_applicable;
  }

  void add_barycentric(io::Candidate& row) {
    const auto& filterbank = record_.inputs[row.input].filterbank;
    if (filterbank && !filterbank->rest_frame.empty()) {
      if (filterbank->rest_frame != "barycentric") return;
      row.barycentric_frequency_hz = row.frequency_hz;
      row.barycentric_drift_hz_s = row.drift_hz_s;
      return;
    }
    const std::optional<io::Site>& site = sites_[row.input];
    if (!site || !traits_of(row.kind).has_frequency || !(std::abs(row.mjd) < 1e6) ||
        !std::isfinite(row.ra_deg + row.dec_deg)) {
      return;
    }
    const SkyLine line = frames_.try_emplace(*site, *site)
                             .first->second.from_site({row.frequency_hz, row.drift_hz_s}, row.mjd,
                                                      row.ra_deg, row.dec_deg);
    row.barycentric_frequency_hz = line.frequency_hz;
    row.barycentric_drift_hz_s = line.drift_hz_s;
  }

  const io::RunRecord record_;
  const Options options_;
  const NoiseModel noise_;
  Pointings pointings_;
  cutout::InputFiles files_;
  const std::vector<std::optional<io::Site>> sites_ = sites_of(record_, options_.site);
  std::map<io::Site, BarycentricFrame> frames_;
  RowStore rows_;
  std::deque<double> mirrors_hz_;    // by row: what an image would be mirrored about
  std::deque<io::Flags> own_flags_;  // by row: those that it earns alone
  std::deque<Trace> on_, off_;
  std::vector<Trace> off_lines_;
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
