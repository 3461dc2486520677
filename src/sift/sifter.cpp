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
#include "src/sift/coincidence.h"
#include "src/sift/kin.h"
#include "src/sift/noise_model.h"
#include "src/sift/off_scans.h"
#include "src/sift/relations.h"
#include "src/sift/row_store.h"
#include "src/sift/scans.h"
#include "src/sift/second_look.h"

namespace multibeam::sift {
namespace {

using io::Flag;
using io::Kind;

constexpr std::size_t most_leads_of_a_sort = 8192;
constexpr std::uint16_t no_lead = UINT16_MAX;

std::vector<Event> drain(std::deque<Event>& events) {
  std::vector<Event> all;
  all.reserve(events.size());
  for (; !events.empty(); events.pop_front()) all.push_back(events.front());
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

bool lacks_start_time(const io::InputRecord& input) {
  return !input.info.start_time && input.info.sample_rate_hz > 0;
}

}  // namespace

// What a candidate adds to its strongest detection. Times count from that detection's.
struct Summary {
  float start_s = 0;
  float end_s = 0;
  std::uint32_t detections = 0;
  std::uint32_t head = no_event;  // of the candidate that this event is in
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
        workers_{options_.poll},
        noise_{record_},
        feeds_{record_},
        files_{record_, options_.recording_folders, "second look"} {
    options_.calibration.check();
  }

  void add(const io::Detection& given) {
    const io::Detection row = checked(given);
    Event event = event_of(row);
    if (record_.inputs[row.input].off_source) {
      off_.push_back(event);
    } else {
      event.row = rows_.add(row);
      const std::optional<double> tuning = tuning_hz(record_.inputs[row.input], row);
      event.flags = band_flags(row, tuning, options_.mask);
      mirrors_hz_.push_back(tuning && row.kind != Kind::autocorr ? *tuning : io::not_applicable);
      on_.push_back(event);
    }
  }

  void finish(const std::function<void(std::span<const io::Candidate>)>& take) {
    const EventIndex events{drain(on_), workers_};
    std::vector<Summary> summaries = summarise(events);
    std::vector<Lead> leads = choose_leads(events, summaries);
    review(leads);
    const std::vector<std::uint32_t> order = ranked(events, summaries, leads);
    constexpr std::size_t at_a_time = 1 << 14;
    std::vector<io::Candidate> batch;
    for (std::size_t first = 0; first < order.size(); first += at_a_time) {
      batch.assign(std::min(at_a_time, order.size() - first), {});
      workers_.for_each(batch.size(), 1024, [&](std::size_t i) {
        const std::uint32_t event = order[first + i];
        const Summary& summary = summaries[event];
        const Lead* lead = summary.lead == no_lead ? nullptr : &leads[summary.lead];
        batch[i] = lead != nullptr ? lead->row : describe(events[event], summary);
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
    const auto untimed = std::ranges::find_if(record_.inputs, lacks_start_time);
    if (untimed != record_.inputs.end() &&
        std::ranges::any_of(record_.inputs, &io::InputRecord::off_source)) {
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
    const double place = row.kind == Kind::autocorr ? row.delay_s : row.frequency_hz;
    for (const double value :
         {row.time_s, place, row.drift_hz_s, row.bandwidth_hz, row.duration_s}) {
      if (!(std::abs(value) < 1e18)) refuse("lacks a time, frequency, drift or bandwidth");
    }
    if (!(row.power >= 0)) refuse("lacks a power");
    if (row.fft_length < 1 && !record_.inputs[row.input].filterbank) refuse("lacks an FFT length");
    return row;
  }

  Event event_of(const io::Detection& row) {
    constexpr double most = 1e30;
    const io::InputRecord& input = record_.inputs[row.input];
    const double excess = row.kind == Kind::gaussian && row.mean_power > 0
                              ? row.power / row.mean_power
                          : row.kind == Kind::pulse ? row.power
                                                    : row.power - 1;
    const double significance = noise_.significance(row);
    const std::uint32_t feed = feeds_.add(row);
    Event event{
        .time_s = feeds_.start_s(feed) + row.time_s,
        .frequency_hz = row.frequency_hz,
        .drift_hz_s = static_cast<float>(row.drift_hz_s),
        .drift_error_hz_s = static_cast<float>(drift_error_hz_s(row.bandwidth_hz, row.duration_s)),
        .duration_s = static_cast<float>(row.duration_s),
        .bandwidth_hz = static_cast<float>(row.bandwidth_hz),
        .excess = static_cast<float>(std::clamp(excess, 0.0, most)),
        .period_s = static_cast<float>(row.period_s),
        .significance = static_cast<float>(significance < most ? significance : most),
        .steadiness = static_cast<float>(row.steadiness),
        .feed = feed,
        .kind = row.kind};
    if (row.kind == Kind::carrier && !input.workloads.empty()) {
      const double strong = input.workloads.front().settings.strong_line_thresh;
      // What was taken out of the samples has no steadiness.
      event.removed = strong > 0 && row.power >= strong && std::isnan(row.steadiness);
      event.wanders = row.bandwidth_hz * static_cast<double>(row.fft_length) >
                      2 * input.workloads.front().sample_rate_hz;
    }
    // A search of a filterbank reports each signal once.
    if (input.filterbank) event.removed = true;
    if (row.kind == Kind::autocorr) {
      event.frequency_hz = row.delay_s;
      event.bandwidth_hz =
          static_cast<float>(1.5 / (row.bandwidth_hz * static_cast<double>(row.fft_length)));
      event.drift_hz_s = event.drift_error_hz_s = 0;
    }
    return event;
  }

  // Without start times the gap between scans is unknown, so all are taken to start together.
  [[nodiscard]] std::vector<Event> on_common_clock(std::vector<Event> tracks) const {
    if (std::ranges::any_of(record_.inputs, lacks_start_time)) {
      for (Event& track : tracks) track.time_s -= feeds_.start_s(track.feed);
    }
    return tracks;
  }

  std::vector<std::uint32_t> find_off_source(const EventIndex& events, const Groups& groups) {
    if (off_.empty()) return {};
    std::vector<Event> off_tracks;
    {
      const EventIndex off{drain(off_), workers_};
      off_tracks = tracks_of(off, Groups{off, feeds_, workers_}, false);
    }
    std::ranges::copy_if(off_tracks, std::back_inserter(off_lines_), [](const Event& track) {
      return is_lasting(track) && track.significant();
    });
    return seen_off_source(on_common_clock(tracks_of(events, groups, true)),
                           on_common_clock(std::move(off_tracks)), workers_);
  }

  // By event; only a candidate's strongest has any detections.
  std::vector<Summary> summarise(const EventIndex& events) {
    const Groups groups{events, feeds_, workers_};
    const std::vector<std::uint32_t> off_source = find_off_source(events, groups);
    std::vector<BeamSightings> sightings = compare_beams(events, groups, feeds_, workers_);
    std::vector<Summary> summaries(events.size());
    for (const std::uint32_t event : off_source) {
      summaries[groups.leader(event)].flags.insert(Flag::off_source);
    }
    std::uint32_t significant_events = 0;
    // A group joins a stronger one in another beam, whose own evidence decides the flags.
    for (const std::uint32_t position : events.by_rank()) {
      const Event& event = events[position];
      significant_events += event.significant() ? 1 : 0;
      std::uint32_t& head = sightings[position].stronger;
      if (groups.leader(position) != position) head = groups.leader(position);
      head = head == no_event ? position : sightings[head].stronger;
      summaries[position].head = head;
      Summary& summary = summaries[head];
      const double head_s = events[head].time_s;
      summary.start_s = std::min(summary.start_s, static_cast<float>(event.start_s() - head_s));
      summary.end_s = std::max(summary.end_s, static_cast<float>(event.end_s() - head_s));
      ++summary.detections;
    }
    workers_.for_each(events.size(), 1024, [&](std::size_t position) {
      Summary& summary = summaries[position];
      if (summary.detections == 0) return;
      const double mirror_hz = mirrors_hz_[events[position].row];
      summary.beams = sightings[position].beams;
      summary.flags.insert(events[position].flags);
      if (sightings[position].rules_out_sky) summary.flags.insert(Flag::multibeam);
      if (!std::isnan(mirror_hz) &&
          is_mirror_image(events, groups, position, mirror_hz, significant_events)) {
        summary.flags.insert(Flag::iq_image);
      }
    });
    return summaries;
  }

  // The strongest clean candidates, and the strongest flagged ones.
  std::vector<Lead> choose_leads(const EventIndex& events, std::vector<Summary>& summaries) const {
    std::vector<Lead> leads;
    std::array<std::size_t, 2> chosen{};
    std::set<std::pair<std::uint32_t, double>> other_scans;
    for (const std::uint32_t position : events.by_rank()) {
      const Event& event = events[position];
      const std::uint32_t head = summaries[position].head;
      Summary& summary = summaries[head];
      const double scan_s = feeds_.start_s(event.feed);
      if (head == position) {
        if (chosen.at(summary.flags.empty() ? 0 : 1)++ >= most_leads_of_a_sort) continue;
        summary.lead = static_cast<std::uint16_t>(leads.size());
        leads.emplace_back(describe(event, summary), event, feeds_);
      } else if (summary.lead != no_lead) {
        leads[summary.lead].add(event, feeds_);
      } else if (scan_s != feeds_.start_s(events[head].feed)) {
        summary.on_scans += other_scans.emplace(head, scan_s).second ? 1 : 0;
      }
    }
    return leads;
  }

  void review(std::span<Lead> leads) {
    for (Lead& lead : leads) add_barycentric(lead.row);
    follow_through_scans(leads, off_lines_, feeds_, workers_);
    join_nights(leads, feeds_);
    flag_returning(leads, off_lines_, feeds_);
    flag_aliases(leads, feeds_);
    flag_broadband(leads, feeds_);
    if (options_.look_again) {
      judge_coherence(leads, record_, files_, options_.poll);
      look_again(leads, record_, feeds_, files_, options_.poll);
    }
    flag_families(leads);
  }

  // The heads of all candidates. With OFF scans, what stands out in more ON scans comes first.
  [[nodiscard]] std::vector<std::uint32_t> ranked(const EventIndex& events,
                                                  std::span<const Summary> summaries,
                                                  std::span<const Lead> leads) const {
    const bool has_off_scans = std::ranges::any_of(record_.inputs, &io::InputRecord::off_source);
    const auto merit = [&](std::uint32_t event) {
      const Summary& summary = summaries[event];
      if (summary.lead == no_lead) {
        return std::tuple{summary.flags.empty(), 1, double{events[event].significance}};
      }
      const io::Candidate& row = leads[summary.lead].row;
      const bool counts = has_off_scans && row.flags.empty() &&
                          row.significance > -std::log10(io::significant_false_alarms);
      return std::tuple{row.flags.empty(), counts ? row.on_scans : 1, row.significance};
    };
    std::vector<std::uint32_t> order, others;
    for (const bool clean : {true, false}) {
      for (const std::uint32_t event : events.by_rank()) {
        const Summary& summary = summaries[event];
        if (summary.detections == 0 || summary.flags.empty() != clean) continue;
        if (summary.lead == no_lead) {
          others.push_back(event);
        } else if (!leads[summary.lead].is_absorbed()) {
          order.push_back(event);
        }
      }
    }
    std::ranges::stable_sort(order, std::greater{}, merit);
    const auto first_other = order.insert(order.end(), others.begin(), others.end());
    std::ranges::inplace_merge(order, first_other, std::greater{}, merit);
    return order;
  }

  [[nodiscard]] io::Candidate describe(const Event& event, const Summary& summary) const {
    io::Candidate candidate;
    rows_.fetch(event.row, candidate);
    candidate.beams = summary.beams;
    candidate.detections = summary.detections;
    candidate.on_scans = summary.on_scans;
    candidate.flags = summary.flags;
    candidate.significance = event.significance;
    return candidate;
  }

  void complete(io::Candidate& row, const Lead* lead, const Summary& summary) const {
    const io::InputRecord& input = record_.inputs[row.input];
    if (row.kind == Kind::carrier || row.kind == Kind::spike) row.snr = io::snr_of(row, input);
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
    const std::optional<io::Site>& site = sites_[row.input];
    if (!site || row.kind == Kind::autocorr || !(std::abs(row.mjd) < 1e6) ||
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
  const Workers workers_;
  const NoiseModel noise_;
  Feeds feeds_;
  cutout::InputFiles files_;
  const std::vector<std::optional<io::Site>> sites_ = sites_of(record_, options_.site);
  std::map<io::Site, BarycentricFrame> frames_;
  RowStore rows_;
  std::deque<double> mirrors_hz_;  // by row: what an image would be mirrored about
  std::deque<Event> on_, off_;
  std::vector<Event> off_lines_;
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
