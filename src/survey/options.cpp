#include "src/survey/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/input_file.h"
#include "io/text.h"

namespace multibeam::survey {
namespace {

using Json = nlohmann::ordered_json;

// JSON has no number for an open end.
Json json_of_range(double low, double high) {
  return Json::array({std::max(low, -DBL_MAX), std::min(high, DBL_MAX)});
}

std::optional<run::Range> range_at(const Json& tree, const char* key) {
  if (!tree.contains(key)) return std::nullopt;
  const auto end = [&](int which) {
    const double value = tree[key].at(which);
    return std::abs(value) == DBL_MAX ? value * HUGE_VAL : value;
  };
  return run::Range{end(0), end(1)};
}

// With only what is set. Recipes come and go with their recordings, so they are left out.
Json json_of_search(run::Request search) {
  Json tree = Json::object();
  if (search.preset) tree["preset"] = *search.preset;
  for (const std::string_view key : search.settings.keys) {
    const std::string line = io::GivenSettings{{key}, search.settings.values}.text();
    tree["settings"][std::string{key}] = io::trim(line.substr(line.find('=') + 1));
  }
  if (search.has_budget()) tree["budget_s"] = search.budget_s;
  const run::Selection& part = search.selection;
  if (part.frequency_hz)
    tree["frequency_hz"] = json_of_range(part.frequency_hz->low, part.frequency_hz->high);
  if (part.time_s) tree["time_s"] = json_of_range(part.time_s->low, part.time_s->high);
  if (!part.beams.empty()) tree["beams"] = part.beams;
  search.overrides.beam_recipe.reset();
  if (Json set = io::to_json(search.overrides); !set.empty()) tree["recordings"] = std::move(set);
  return tree;
}

void read_search(const Json& tree, run::Request& search) {
  if (tree.contains("preset")) search.preset = tree["preset"];
  const Json settings = tree.value("settings", Json::object());
  for (const auto& [key, value] : settings.items())
    search.settings.add_text(key + " = " + value.get<std::string>(), "survey.json");
  search.budget_s = tree.value("budget_s", 0.0);
  search.selection = {range_at(tree, "frequency_hz"), range_at(tree, "time_s"),
                      tree.value("beams", std::vector<std::string>{})};
  auto recipe = std::move(search.overrides.beam_recipe);
  search.overrides = io::overrides_from(tree.value("recordings", Json::object()));
  search.overrides.beam_recipe = std::move(recipe);
}

void require_same_search(const Store& store, const Json& given, const Json& kept) {
  for (const auto& [key, value] : given.items()) {
    if (value.is_object()) {
      require_same_search(store, value, kept.value(key, Json::object()));
    } else if (const Json before = kept.value(key, Json{}); before != value) {
      const std::string text = before.is_string() ? before.get<std::string>() : before.dump();
      io::refuse_file(
          store.folder(),
          fmt::format("was searched with {}; leave out the options of the search, or "
                      "start another survey",
                      before.is_null() ? "the default " + key : fmt::format("{} = {}", key, text)));
    }
  }
}

Json json_of_quantity(const sift::ByTarget& quantity) {
  return quantity.table.empty() ? Json(quantity.all) : Json(quantity.table);
}

void read_unless_given(const Json& tree, sift::ByTarget& quantity) {
  if (quantity.is_given() || tree.is_null()) return;
  tree.is_object() ? void(tree.get_to(quantity.table)) : void(tree.get_to(quantity.all));
}

}  // namespace

Options options_in_force(const Store& store, Options given) {
  auto& recipe = given.search.overrides.beam_recipe;
  if (recipe && !exists(*recipe)) io::refuse_file(*recipe, "is not there");
  if (recipe) recipe = absolute(*recipe);
  store.read_options([&](const Json& kept) {
    const Json search = json_of_search(given.search);
    if (search.empty() || store.has_detections()) {
      require_same_search(store, search, kept.at("search"));
      read_search(kept.at("search"), given.search);
    }
    if (!recipe) recipe = io::overrides_from(kept.at("recipes")).beam_recipe;
    if (!given.has_mask) {
      std::vector<io::FrequencyRange> ranges;
      for (const Json& range : kept.at("mask_hz")) ranges.push_back({range.at(0), range.at(1)});
      given.mask = io::FrequencyMask{std::move(ranges)};
    }
    read_unless_given(kept.at("sefd_jy"), given.calibrations.sefd_jy);
    read_unless_given(kept.at("distance_pc"), given.calibrations.distance_pc);
  });
  given.calibrations.check();
  return given;
}

void keep(const Store& store, const Options& options) {
  Json mask = Json::array();
  for (const auto& [low_hz, high_hz] : options.mask.ranges())
    mask.push_back(json_of_range(low_hz, high_hz));
  store.keep({{"search", json_of_search(options.search)},
              {"recipes", io::to_json({.beam_recipe = options.search.overrides.beam_recipe})},
              {"mask_hz", mask},
              {"sefd_jy", json_of_quantity(options.calibrations.sefd_jy)},
              {"distance_pc", json_of_quantity(options.calibrations.distance_pc)}});
}

}  // namespace multibeam::survey
