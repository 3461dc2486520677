#include "src/survey/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "io/error.h"
#include "io/input_file.h"
#include "io/output_file.h"

namespace multibeam::survey {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

void write_json(const fs::path& path, const Json& json) {
  io::OutputFile file{path, true};
  file.write(json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
  file.commit();
}

template <class Take>
auto read_json(const fs::path& path, const Take& take) try {
  return take(Json::parse(io::read_whole_file(path, std::size_t{1} << 30)));
} catch (const Json::exception& error) {
  io::refuse_file(path, fmt::format("is damaged: {}", error.what()));
}

// JSON has no NaN.
double number_in(const Json& json, const char* key) {
  return json.at(key).is_null() ? io::not_applicable : json.at(key).get<double>();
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
  if (!fs::exists(path)) return;
  options_ = read_json(path, [&](const Json& json) {
    if (json.at("format_version") > store_format_version)
      io::refuse_file(folder_, "was written by a later release; upgrade multibeam");
    return KeptOptions{json.at("search").get<OptionList>(), json.at("sift").get<OptionList>()};
  });
}

void Store::keep(const KeptOptions& options) {
  make_folder(folder_);
  if (options_ != options) {
    const auto pairs = [](const OptionList& list) {
      Json all = Json::array();
      for (const auto& [name, value] : list) all.push_back(Json::array({name, value}));
      return all;
    };
    // Under a name of its own, since shards that start together all write it.
    const fs::path own = folder_ / fmt::format(".survey-{:08x}", std::random_device{}());
    write_json(own, {{"format_version", store_format_version},
                     {"search", pairs(options.search)},
                     {"sift", pairs(options.sift)}});
    fs::rename(own, folder_ / "survey.json");
  }
  options_ = options;
  for (const char* inner : {"scans", "observations"}) make_folder(folder_ / inner);
}

fs::path Store::detections_path(const std::string& scan_key) const {
  return folder_ / "scans" / (scan_key + ".h5");
}

fs::path Store::candidates_path(const std::string& key) const {
  return folder_ / "observations" / (key + ".h5");
}

std::set<std::string> Store::keys() const { return json_names(folder_ / "observations"); }

bool Store::has(const std::string& key) const {
  return fs::exists(candidates_path(key).replace_extension(".json"));
}

StoredObservation Store::read(const std::string& key) const {
  const fs::path path = candidates_path(key).replace_extension(".json");
  return read_json(path, [&](const Json& json) {
    StoredObservation stored{
        {.fault = json.at("fault")},        json.at("detections"),
        number_in(json, "limit_cn0_hz"),    number_in(json, "fast_limit_cn0_hz"),
        number_in(json, "limit_flux_w_m2"), number_in(json, "limit_eirp_w")};
    io::RunRecord headers = io::run_record_from(json.at("headers"), path.string());
    for (std::size_t index = 0; io::InputRecord & input : headers.inputs) {
      const Json& file = json.at("files").at(index++);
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
  write_json(candidates_path(key).replace_extension(".json"),
             {{"fault", stored.observation.fault},
              {"detections", stored.detections},
              {"limit_cn0_hz", stored.limit_cn0_hz},
              {"fast_limit_cn0_hz", stored.fast_limit_cn0_hz},
              {"limit_flux_w_m2", stored.limit_flux_w_m2},
              {"limit_eirp_w", stored.limit_eirp_w},
              {"files", files},
              {"headers", Json::parse(io::to_json_text(headers))}});
}

void Store::remove(const std::string& key) const {
  fs::remove(candidates_path(key).replace_extension(".json"));
  fs::remove(candidates_path(key));
}

std::set<std::string> Store::verdict_names() const { return json_names(folder_ / "verdicts"); }

Verdict Store::verdict(const std::string& name) const {
  return read_json(folder_ / "verdicts" / (name + ".json"), [](const Json& json) {
    return Verdict{json.at("id"),           json.at("verdict"),    json.at("note"),
                   json.at("time"),         json.at("target"),     number_in(json, "mjd"),
                   json.at("frequency_hz"), json.at("drift_hz_s"), json.at("bandwidth_hz")};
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
