#include "io/results/csv_sidecar.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "io/error.h"
#include "io/json_limits.h"
#include "io/results/formats.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

using Json = nlohmann::ordered_json;

Json encode_row(const Detection& row) {
  Json object = Json::object();
  for (const Column& column : detection_layout().columns) {
    Json& cell = object[std::string{column.name}];  // NaN is written as null
    if (column.type == Column::Type::text) {
      cell = column.text(row);
    } else if (column.type == Column::Type::float64) {
      cell = column.number(row);
    } else {
      cell = static_cast<std::int64_t>(column.number(row));
    }
  }
  if (!row.profile.empty()) object["profile"] = row.profile;
  return object;
}

// The library would wrap a number that does not fit a byte.
std::vector<std::uint8_t> decode_profile(const Json& points) {
  std::vector<std::uint8_t> profile;
  for (const double point : points.get<std::vector<double>>()) {
    if (point < 0 || point > 255) {
      throw InputError{fmt::format("a profile's point is {}, not from 0 to 255", point)};
    }
    profile.push_back(static_cast<std::uint8_t>(whole_number(point, sizeof(std::int32_t))));
  }
  return profile;
}

Detection decode_row(const Json& object) {
  Detection row{.origin = Origin::unstated};
  for (const Column& column : detection_layout().columns) {
    const auto cell = object.find(std::string{column.name});
    if (cell == object.end()) continue;
    if (column.type == Column::Type::text) {
      column.set_text(row, cell->get<std::string>());
    } else {
      column.set_number(row, cell->is_null() ? not_applicable : cell->get<double>());
    }
  }
  if (object.contains("profile")) row.profile = decode_profile(object.at("profile"));
  return row;
}

Sidecar decode_rows(const Json& json, const std::filesystem::path& path) {
  try {
    Sidecar sidecar;
    for (const Json& object : json.at("best")) {
      const Detection row = decode_row(object);
      sidecar.best.at(index_of(row.kind)) = row;
    }
    for (const Json& profile : json.at("profiles")) {
      sidecar.profiles[whole_number(profile.at("row").get<double>(), sizeof(std::int64_t))] = {
          profile.at("power").get<double>(), decode_profile(profile.at("points"))};
    }
    return sidecar;
  } catch (const InputError& error) {
    refuse_damaged_result(path, error.what());
  }
}

}  // namespace

std::filesystem::path sidecar_path(const std::filesystem::path& csv) {
  return csv.string() + ".json";
}

std::string sidecar_opening(std::string_view table) {
  return fmt::format("{{\n \"format_version\": {},\n \"table\": \"{}\",\n \"profiles\": [",
                     result_format_version, table);
}

std::string sidecar_profile(std::int64_t row_number, const Detection& row, bool first) {
  const Json profile{{"row", row_number}, {"power", row.power}, {"points", row.profile}};
  return (first ? "\n  " : ",\n  ") + profile.dump();
}

std::string sidecar_closing(const RunRecord& record, const BestSignals& best) {
  std::vector<std::string> rows;
  for (const std::optional<Detection>& row : best) {
    if (row) rows.push_back("\n  " + encode_row(*row).dump());
  }
  return fmt::format("\n ],\n \"best\": [{}\n ],{}\n", fmt::join(rows, ","),
                     to_json_text(record).substr(1));
}

std::optional<Sidecar> read_sidecar(const std::filesystem::path& csv) {
  const std::filesystem::path path = sidecar_path(csv);
  if (!std::filesystem::is_regular_file(path)) return std::nullopt;
  const std::string text = read_text_file(path, longest_json_bytes);
  require_json_limits(text, path);
  try {
    const Json json = Json::parse(text);
    check_format_version(path, json.at("format_version").get<double>());
    Sidecar sidecar = decode_rows(json, path);
    sidecar.record = run_record_from(json, path.string());
    return sidecar;
  } catch (const Json::exception& error) {
    refuse_damaged_result(path, error.what());
  }
}

}  // namespace multibeam::io
