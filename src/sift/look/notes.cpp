#include "src/sift/look/notes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/results/candidates.h"
#include "io/time.h"

namespace multibeam::sift {
namespace {

using nlohmann::json;

// These do not depend on masks, or on which scans are ON.
constexpr std::array flags_of_looks{io::Flag::multibeam, io::Flag::broadband, io::Flag::incoherent,
                                    io::Flag::crossing};
constexpr std::array<std::pair<const char*, double Findings::*>, 3> measures{
    {{"cn0_hz", &Findings::cn0_hz},
     {"curvature_hz_s2", &Findings::curvature_hz_s2},
     {"coherent_ratio", &Findings::coherent_ratio}}};

class NoteKeeper {
 public:
  NoteKeeper(Signals& signals, cutout::InputFiles& files)
      : signals_{signals}, pointings_{signals.pointings()}, files_{files} {
    for (const io::InputRecord& input : pointings_.record().inputs) {
      const std::string start = input.info.start_time ? io::iso_text(*input.info.start_time) : "";
      names_.push_back(io::file_name_of(input) + " " + start);
    }
  }

  [[nodiscard]] std::string key_of(std::uint32_t root) const {
    const Trace& row = signals_[root];
    return fmt::format("{} {} {} {:.3f} {} {}", names_[pointings_.input_index(row.pointing)],
                       pointings_.beam(row.pointing), io::name_of(row.kind),
                       row.time_s - pointings_.start_s(row.pointing), row.frequency_hz,
                       row.drift_hz_s);
  }

  [[nodiscard]] json note_on(std::uint32_t head) const {
    const Findings& found = signals_.findings(head);
    json note = json::object();
    io::Flags flags;
    for (const io::Flag flag : flags_of_looks) {
      if (signals_.flags(signals_.roots(head)).contains(flag)) flags.insert(flag);
    }
    if (!flags.empty()) note["flags"] = flags.text();
    for (const auto& [name, member] : measures) {
      if (std::isfinite(found.*member)) note[name] = found.*member;
    }
    for (const std::uint32_t each : found.beams) note["beams"].push_back(place_of(each));
    for (const std::uint32_t each : found.seen_in) note["seen_in"].push_back(place_of(each));
    return note;
  }

  void recall(std::uint32_t root, const json& note) {
    const std::uint32_t head = signals_.head(root);
    const std::uint32_t own = signals_[head].pointing;
    for (const std::uint32_t other : gone_among(note, "seen_in")) {
      const Rows shown = signals_.scans_showing(signals_.roots(head));
      if (std::ranges::binary_search(shown, pointings_.scan(other))) continue;
      signals_.note(head).seen_in.push_back(other);
      signals_.note(head).seen_on_path += pointings_.same_target(own, other) ? 1 : 0;
    }
    if (root != head || !is_gone(pointings_.input_index(own))) return;
    Findings& found = signals_.note(head);
    for (const auto& [name, member] : measures) found.*member = note.value(name, found.*member);
    for (const std::uint32_t other : gone_among(note, "beams")) {
      if (std::ranges::count(found.beams, other) == 0) found.beams.push_back(other);
    }
    // An array's antennas may have overruled its other beams.
    if (std::isfinite(found.coherent_ratio)) {
      for (const std::uint32_t each : signals_.roots(head))
        signals_.flags(each).erase(io::Flag::multibeam);
    }
    signals_.flags(head).insert(io::flags_from_text(note.value("flags", "")));
  }

 private:
  [[nodiscard]] json place_of(std::uint32_t pointing) const {
    return json::array({names_[pointings_.input_index(pointing)], pointings_.beam(pointing)});
  }

  bool is_gone(std::size_t input) {
    const auto [known, is_new] = gone_.try_emplace(input);
    if (is_new) {
      const cutout::InputFiles::Opened& opened = files_.open(static_cast<int>(input));
      known->second = !opened.source && !opened.filterbank;
    }
    return known->second;
  }

  std::vector<std::uint32_t> gone_among(const json& note, const char* list) {
    std::vector<std::uint32_t> gone;
    for (const json& place : note.value(list, json::array())) {
      const auto name = std::ranges::find(names_, place.at(0).get<std::string>());
      const auto input = static_cast<int>(name - names_.begin());
      if (name != names_.end() && is_gone(input))
        gone.push_back(pointings_.add(input, place.at(1).get<int>()));
    }
    return gone;
  }

  Signals& signals_;
  Pointings& pointings_;
  cutout::InputFiles& files_;
  std::vector<std::string> names_;  // by input
  std::map<std::size_t, bool> gone_;
};

}  // namespace

void exchange_notes(Signals& signals, cutout::InputFiles& files, json& notes) {
  NoteKeeper keeper{signals, files};
  for (std::uint32_t root = 0; root < signals.size() && !notes.empty(); ++root) {
    if (!signals.is_root(root)) continue;
    if (const auto note = notes.find(keeper.key_of(root)); note != notes.end())
      keeper.recall(root, *note);
  }
  // A signal that a mask covers gets no look, and keeps the note that it had.
  for (std::uint32_t head = 0; head < signals.size(); ++head) {
    if (!signals.is_head(head) || signals.flags(head).contains(io::Flag::masked)) continue;
    if (json note = keeper.note_on(head); !note.empty())
      notes[keeper.key_of(head)] = std::move(note);
  }
}

}  // namespace multibeam::sift
