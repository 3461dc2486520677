#include "src/survey/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <nlohmann/json.hpp>

#include "io/error.h"
#include "io/results/candidates.h"
#include "src/search/search.h"
#include "src/sift/sift.h"
#include "src/survey/pictures.h"
#include "src/survey/searches.h"

namespace multibeam::survey {
namespace {

struct Sifted {
  bool damaged = false;
  std::vector<std::string> warnings;
};

// Once its scans are searched.
Sifted finish_observation(const Store& store, const Plan::Entry& entry, const Options& options,
                          const std::function<void()>& poll) {
  nlohmann::json notes = nlohmann::json::object();
  for (const std::string& earlier : entry.replaces) notes.update(store.look_notes(earlier));
  sift::Request request{.output = store.path_of(Part::candidates, entry.key),
                        .off_lines = store.path_of(Part::off_lines, entry.key),
                        .overwrite = true,
                        .options = {.mask = options.mask,
                                    .poll = poll,
                                    .calibrations = options.calibrations,
                                    .look_notes = &notes}};
  const Searches searches{store, entry.observation, options.search};
  for (const Scan& scan : entry.observation.scans()) {
    const bool is_on = request.detections.size() < entry.observation.on.size();
    (is_on ? request.detections : request.off).push_back(searches.path_of(scan));
    request.options.recording_folders.push_back(scan.path.parent_path());
  }
  sift::Outcome outcome = sift::sift_files(request);
  store.keep_look_notes(entry.key, notes);
  store_pictures(store, entry.key, entry.replaces, request.options.recording_folders, poll);
  const io::RunRecord record = io::open_candidates(request.output)->record();
  store.finish(entry.key, {entry.observation, outcome.detections});
  const auto is_damaged = [](const io::InputRecord& input) {
    return std::ranges::any_of(input.not_searched, &io::Omission::damaged);
  };
  return {std::ranges::any_of(record.inputs, is_damaged), std::move(outcome.warnings)};
}

// Sifts one observation on a thread of its own, while the next is searched.
class Addition {
 public:
  Addition(const Store& store, const Plan& plan, const run::Observer& observer)
      : store_{store}, plan_{plan}, observer_{observer} {
    for (const Plan::Entry& entry : plan.entries) {
      if (entry.is_new) entries_.push_back(&entry);
    }
  }
  Addition(const Addition&) = delete;
  Addition& operator=(const Addition&) = delete;
  ~Addition() { is_abandoned_ = true; }

  Outcome run() {
    outcome_.damaged = !plan_.unreadable.empty();
    for (const std::string& warning : plan_.warnings) warn(warning);
    for (const auto& [key, successors] : plan_.outdated) remove_if_replaced(key);
    for (; done_ < entries_.size(); ++done_) {
      const Plan::Entry& entry = *entries_[done_];
      const bool is_searched = leaving_out_if_bad(entry, [&] { search(entry); });
      await_sift();
      if (!is_searched) continue;
      sifting_entry_ = &entry;
      sifting_ = std::async(std::launch::async, finish_observation, std::cref(store_),
                            std::cref(entry), std::cref(plan_.options), [this] {
                              if (is_abandoned_) throw std::runtime_error{"stopped"};
                            });
      // Cutting voltages takes the GPU, whose memory the next search plans to use.
      if (!entry.observation.on.front().input.filterbank) await_sift();
    }
    await_sift();
    return outcome_;
  }

 private:
  // Many observations would give the same one.
  void warn(std::string_view text) {
    if (warnings_.emplace(text).second) observer_.warning(text);
  }

  void show_progress(double own_share) {
    const auto count = static_cast<double>(entries_.size());
    share_ = std::clamp((static_cast<double>(done_) + own_share) / count, share_, 1.0);
    observer_.progress({outcome_.added, std::ssize(entries_), share_});
  }

  bool leaving_out_if_bad(const Plan::Entry& entry, const std::function<void()>& work) try {
    work();
    return true;
  } catch (const io::InputError& error) {
    warn(fmt::format("the observation of {} is left out: {}",
                     entry.observation.on.front().path.string(), error.what()));
    outcome_.damaged = true;
    return false;
  }

  void search(const Plan::Entry& entry) {
    std::vector<Scan> next;
    if (done_ + 1 < entries_.size())
      next = Searches{store_, entries_[done_ + 1]->observation, plan_.options.search}.left();
    show_progress(0);
    Searches{store_, entry.observation, plan_.options.search}.run(
        {.warning = [&](std::string_view text) { warn(text); },
         .progress = [&](const run::Progress& now) { show_progress(now.share); }},
        next.empty() ? "" : next.front().path);
  }

  void await_sift() {
    if (!sifting_.valid()) return;
    while (sifting_.wait_for(std::chrono::milliseconds{100}) != std::future_status::ready)
      show_progress(0);
    leaving_out_if_bad(*sifting_entry_, [&] {
      const Sifted sifted = sifting_.get();
      for (const std::string& warning : sifted.warnings) warn(warning);
      outcome_.damaged |= sifted.damaged;
      ++outcome_.added;
      for (const std::string& key : sifting_entry_->replaces) remove_if_replaced(key);
    });
  }

  // At once, so that a run which is stopped leaves no signal in the store twice.
  void remove_if_replaced(const std::string& key) const {
    const auto is_stored = [&](const std::string& next) { return store_.has(next); };
    if (std::ranges::all_of(plan_.outdated.at(key), is_stored)) store_.remove(key);
  }

  const Store& store_;
  const Plan& plan_;
  const run::Observer& observer_;
  std::vector<const Plan::Entry*> entries_;
  std::size_t done_ = 0;
  double share_ = 0;
  std::set<std::string> warnings_;
  Outcome outcome_;
  std::atomic<bool> is_abandoned_ = false;
  const Plan::Entry* sifting_entry_ = nullptr;
  std::future<Sifted> sifting_;  // last, so that its thread has ended before the rest goes
};

}  // namespace

double forecast_seconds(const Store& store, const Plan& plan) {
  std::map<std::tuple<std::string, double, std::int64_t>, double> seconds_by_shape;
  double seconds = 0;
  for (const Plan::Entry& entry : plan.entries) {
    const Searches searches{store, entry.observation, plan.options.search};
    for (const Scan& scan : entry.is_new ? searches.left() : std::vector<Scan>{}) {
      if (scan.is_table()) continue;
      const auto [known, is_new] = seconds_by_shape.try_emplace(
          {scan.layout(), std::round(scan.high_hz() - scan.low_hz()), scan.input.info.samples});
      if (is_new) known->second = search::forecast(searches.request_for({&scan, 1})).seconds;
      seconds += known->second;
    }
  }
  return seconds;
}

Outcome carry_out(const Store& store, const Plan& plan, const run::Observer& observer) {
  keep(store, plan.options);
  return Addition{store, plan, observer}.run();
}

}  // namespace multibeam::survey
