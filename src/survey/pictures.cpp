#include "src/survey/pictures.h"

#include <algorithm>
#include <fstream>

#include "io/input_file.h"
#include "io/output_file.h"
#include "src/report/cards.h"
#include "src/report/json.h"

namespace multibeam::survey {
namespace {

using nlohmann::json;

// A line starts with its candidate's id, so it is found without being parsed.
std::string start_of_line(const std::string& id) { return "[" + json(id).dump() + ","; }

void for_each_line(const Store& store, const std::string& key,
                   const std::function<void(const std::string& start, const std::string&)>& take) {
  std::ifstream file{store.path_of(Part::pictures, key)};
  for (std::string line; std::getline(file, line);) take(line.substr(0, line.find(',') + 1), line);
}

// It stands by itself, since a later sift may number the scans otherwise.
std::string line_of(const report::Card& card, const io::Candidate& row, const json& inputs) {
  const json stored{{"input", row.input}, {"inputs", inputs}, {"card", report::json_of(card)}};
  return json::array({row.id, stored}).dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace

void store_pictures(const Store& store, const std::string& key,
                    const std::vector<std::string>& earlier,
                    const std::vector<std::filesystem::path>& folders,
                    const std::function<void()>& poll) {
  constexpr std::size_t cards_at_a_time = 256;
  const auto reader = io::open_candidates(store.path_of(Part::candidates, key));
  report::Contents batch{.record = reader->record()};
  cutout::InputFiles files{batch.record, folders, "pictures"};
  std::optional<io::OutputFile> file;
  const auto write = [&](const std::string& line) {
    if (!file) file.emplace(store.path_of(Part::pictures, key), true);
    file->write(line + '\n');
  };

  for (int input = 0; !earlier.empty() && input < std::ssize(batch.record.inputs); ++input)
    files.open(input);
  std::set<std::string> kept;
  for (const std::string& other : files.warnings().empty() ? std::vector<std::string>{} : earlier) {
    for_each_line(store, other, [&](const std::string& start, const std::string& line) {
      if (kept.insert(start).second) write(line);
    });
  }

  const json inputs = report::inputs_of(batch.record);
  const auto draw_batch = [&] {
    report::draw_cards(batch, files, folders, poll);
    for (const report::Card& card : batch.cards) {
      if (card.waterfall) write(line_of(card, batch.candidates[card.candidate], inputs));
    }
    batch.cards.clear();
    batch.candidates.clear();
  };
  for (io::Candidate row; reader->read(row) && row.flags.empty(); row = {}) {
    if (!is_shortlisted(row) || !report::can_be_drawn(row, batch.record) ||
        kept.contains(start_of_line(row.id)))
      continue;
    batch.cards.push_back({.candidate = batch.candidates.size()});
    batch.candidates.push_back(row);
    if (batch.cards.size() == cards_at_a_time) draw_batch();
  }
  draw_batch();
  if (file) file->commit();
}

json card_of(const Store& store, const json& listed) {
  constexpr double neighbours_hz = 50e3;
  constexpr std::size_t most_neighbours = 200;
  const std::string key = listed.at("observation");
  const std::string id = listed.at("id");
  const double frequency_hz = listed.at("frequency_hz");
  const auto reader = io::open_candidates(store.path_of(Part::candidates, key));
  json shown{{"inputs", report::inputs_of(reader->record())}, {"others", json::array()}};
  for (io::Candidate row; reader->read(row); row = {}) {
    if (row.id == id) {
      shown["candidate"] = report::json_of(row);
    } else if (std::abs(row.frequency_hz - frequency_hz) < neighbours_hz &&
               shown["others"].size() < most_neighbours) {
      shown["others"].push_back({{"rank", row.id},
                                 {"kind", io::name_of(row.kind)},
                                 {"frequency_hz", row.frequency_hz},
                                 {"flags", row.flags.text()}});
    }
  }
  shown["candidate"].update(listed);
  const std::string wanted = start_of_line(id);
  for_each_line(store, key, [&](const std::string& start, const std::string& line) {
    if (start != wanted) return;
    const json stored = json::parse(line, nullptr, false);
    if (stored.is_discarded()) io::refuse_file(store.path_of(Part::pictures, key), "is damaged");
    shown.update(stored.at(1));
    shown["candidate"]["input"] = shown["input"];
  });
  return shown;
}

}  // namespace multibeam::survey
