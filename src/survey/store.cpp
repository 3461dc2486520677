#include "src/survey/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "io/error.h"
#include "io/input_file.h"
#include "io/output_file.h"

namespace multibeam::survey {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// By Part.
constexpr std::array<std::pair<const char*, const char*>, 4> part_names{
    {{"observations", ".h5"}, {"off_lines", ".h5"}, {"looks", ".json"}, {"pictures", ".jsonl"}}};

std::string text_of_json(const auto& tree) {
  return tree.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <class Tree = Json>
void write_json(const fs::path& path, const Tree& tree) {
  io::OutputFile file{path, true};
  file.write(text_of_json(tree));
  file.commit();
}

template <class Tree = Json, class Take>
auto read_json(const fs::path& path, const Take& take) try {
  return take(Tree::parse(io::read_whole_file(path, std::size_t{1} << 30)));
} catch (const Json::exception& error) {
  io::refuse_file(path, fmt::format("is damaged: {}", error.what()));
}

// JSON has no NaN.
double number_in(const Json& tree, const char* key) {
  return tree.at(key).is_null() ? io::not_applicable : tree.at(key).get<double>();
}

// A file that is still being written has a hidden name.
std::set<std::string> json_names(const fs::path& folder) {
  std::set<std::string> names;
  if (!fs::exists(folder)) return names;
  for (const fs::path& path : fs::directory_iterator{folder}) {
    if (path.extension() == ".json" && !path.filename().string().starts_with('.'))
      names.insert(path.stem().string());
  }
  return names;
}

void make_folder(const fs::path& folder) {
  if (std::error_code error; !fs::create_directories(folder, error) && error)
    io::fail_writing(folder, error.value());
}

}  // namespace

bool is_shortlisted(const io::Candidate& row) {
  return row.stands_out() || (row.flags.empty() && std::isnan(row.false_alarms));
}

Store::Store(fs::path folder, bool may_be_new) : folder_{std::move(folder)} {
  const fs::path path = folder_ / "survey.json";
  // Another shard may be making it.
  const auto is_foreign = [&](const fs::path& entry) {
    return !entry.filename().string().starts_with('.') && !fs::exists(path);
  };
  if (fs::exists(folder_) && !fs::is_directory(folder_))
    io::refuse_file(folder_, "is a file, and a survey is a folder");
  if (!fs::exists(path) && !may_be_new) io::refuse_file(folder_, "is not a survey's folder");
  if (fs::exists(folder_) && std::ranges::any_of(fs::directory_iterator{folder_}, is_foreign))
    io::refuse_file(folder_, "holds other files; give the survey a folder of its own");
  read_options([&](const Json& tree) {
    if (tree.at("format_version") > store_format_version)
      io::refuse_file(folder_, "was written by a later release; upgrade multibeam");
  });
}

std::string Store::name() const { return fs::canonical(folder_).filename().string(); }

void Store::read_options(const std::function<void(const Json&)>& take) const {
  if (fs::exists(folder_ / "survey.json")) read_json(folder_ / "survey.json", take);
}

void Store::keep(const Json& options) const {
  Json whole{{"format_version", store_format_version}};
  whole.update(options);
  bool is_kept = false;
  read_options([&](const Json& kept) { is_kept = text_of_json(kept) == text_of_json(whole); });
  make_folder(folder_);
  if (!is_kept) {
    // Under a name of its own, since shards that start together all write it.
    const fs::path own = folder_ / fmt::format(".survey-{:08x}", std::random_device{}());
    write_json(own, whole);
    fs::rename(own, folder_ / "survey.json");
  }
  make_folder(folder_ / "scans");
  for (const auto& [inner, extension] : part_names) make_folder(folder_ / inner);
}

bool Store::has_detections() const {
  return fs::exists(folder_ / "scans") && !fs::is_empty(folder_ / "scans");
}

fs::path Store::detections_path(const std::string& scan_key) const {
  return folder_ / "scans" / (scan_key + ".h5");
}

fs::path Store::path_of(Part part, const std::string& key) const {
  const auto& [inner, extension] = part_names.at(static_cast<std::size_t>(part));
  return folder_ / inner / (key + extension);
}

fs::path Store::record_path(const std::string& key) const {
  return path_of(Part::candidates, key).replace_extension(".json");
}

nlohmann::json Store::look_notes(const std::string& key) const {
  const fs::path path = path_of(Part::look_notes, key);
  return fs::exists(path) ? read_json<nlohmann::json>(path, [](auto notes) { return notes; })
                          : nlohmann::json::object();
}

void Store::keep_look_notes(const std::string& key, const nlohmann::json& notes) const {
  if (!notes.empty()) write_json(path_of(Part::look_notes, key), notes);
}

std::set<std::string> Store::keys() const { return json_names(folder_ / "observations"); }

bool Store::has(const std::string& key) const { return fs::exists(record_path(key)); }

StoredObservation Store::read(const std::string& key) const {
  const fs::path path = record_path(key);
  return read_json(path, [&](const Json& tree) {
    StoredObservation stored{{.fault = tree.at("fault")}, tree.at("detections")};
    io::RunRecord headers = io::run_record_from(tree.at("headers"), path.string());
    for (std::size_t index = 0; io::InputRecord & input : headers.inputs) {
      const Json& file = tree.at("files").at(index++);
      const bool is_off = std::exchange(input.off_source, false);
      (is_off ? stored.observation.off : stored.observation.on)
          .push_back({file.at("path").get<std::string>(), file.at("stamp"), std::move(input)});
    }
    if (stored.observation.on.empty()) io::refuse_file(path, "is damaged: it has no ON scan");
    return stored;
  });
}

void Store::finish(const std::string& key, const StoredObservation& stored) const {
  io::RunRecord headers;
  Json files = Json::array();
  for (const Scan& scan : stored.observation.scans()) {
    headers.inputs.emplace_back(scan.input).off_source =
        files.size() >= stored.observation.on.size();
    files.push_back({{"path", scan.path.string()}, {"stamp", scan.stamp}});
  }
  write_json(record_path(key), {{"fault", stored.observation.fault},
                                {"detections", stored.detections},
                                {"files", files},
                                {"headers", Json::parse(io::to_json_text(headers))}});
}

void Store::remove(const std::string& key) const {
  fs::remove(record_path(key));
  for (const Part part : {Part::candidates, Part::off_lines, Part::look_notes, Part::pictures})
    fs::remove(path_of(part, key));
}

std::set<std::string> Store::verdict_names() const { return json_names(folder_ / "verdicts"); }

Verdict Store::verdict(const std::string& name) const {
  return read_json(folder_ / "verdicts" / (name + ".json"), [](const Json& tree) {
    return Verdict{tree.at("id"),           tree.at("verdict"),    tree.at("note"),
                   tree.at("time"),         tree.at("target"),     number_in(tree, "mjd"),
                   tree.at("frequency_hz"), tree.at("drift_hz_s"), tree.at("bandwidth_hz")};
  });
}

void Store::add(Verdict verdict) const {
  const io::UtcTime now = std::chrono::system_clock::now();
  verdict.time = io::iso_text(std::chrono::floor<std::chrono::seconds>(now));
  make_folder(folder_ / "verdicts");
  write_json(
      folder_ / "verdicts" /
          fmt::format("{:019}-{:08x}.json", now.time_since_epoch().count(), std::random_device{}()),
      {{"id", verdict.id},
       {"verdict", verdict.verdict},
       {"note", verdict.note},
       {"time", verdict.time},
       {"target", verdict.target},
       {"mjd", verdict.mjd},
       {"frequency_hz", verdict.frequency_hz},
       {"drift_hz_s", verdict.drift_hz_s},
       {"bandwidth_hz", verdict.bandwidth_hz}});
}

}  // namespace multibeam::survey
