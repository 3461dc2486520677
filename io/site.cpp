#include "io/site.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

struct Telescope {
  std::string_view name;
  std::string_view other_names;  // with the codes of pulsar timing programs
  std::optional<int> sigproc_id;
  Site site;
};

// An array is at its centre. A kilometre changes a velocity by at most 0.07 m/s.
constexpr std::array telescopes{
    Telescope{"Arecibo", "AO", 1, {18.3441, -66.7528, 483}},
    Telescope{"ATA", "Allen Telescope Array,Hat Creek,HCRO", 9, {40.8174, -121.4707, 1019}},
    Telescope{"CHIME", "CH", 20, {49.3207, -119.6237, 555}},
    Telescope{"Effelsberg", "EFF,EF", 8, {50.5248, 6.8836, 418}},
    Telescope{"FAST", "Tianyan,FA", 21, {25.6529, 106.8567, 1109}},
    Telescope{"GBT", "Green Bank,Green Bank Telescope,GB", 6, {38.4331, -79.8398, 824}},
    Telescope{"GMRT", "uGMRT,GM", 7, {19.0930, 74.0566, 497}},
    Telescope{"Lovell", "Jodrell Bank,Jodrell,JB", 5, {53.2365, -2.3086, 179}},
    // Its stations all over Europe write one number.
    Telescope{"LOFAR core", "Superterp", {}, {52.9151, 6.8698, 49}},
    Telescope{"MeerKAT", "MK", 64, {-30.7111, 21.4439, 1087}},
    Telescope{"MWA", "MW", 30, {-26.7033, 116.6708, 378}},
    Telescope{"Nancay", "NRT,Nançay,NCY,NC", 3, {47.3736, 2.1975, 191}},
    Telescope{"Ooty", "ORT", 2, {11.3834, 76.6662, 2240}},
    Telescope{"Parkes", "Murriyang,PKS,PK", 4, {-32.9984, 148.2635, 415}},
    Telescope{"SRT", "Sardinia,SR", 10, {39.4931, 9.2452, 672}},
    Telescope{"VLA", "JVLA,EVLA,Very Large Array,VL", 12, {34.0788, -107.6184, 2117}},
};

std::string letters_of(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  return letters;
}

const Telescope* telescope_named(std::string_view name) {
  const std::string wanted = letters_of(name);
  const auto* const found = std::ranges::find_if(telescopes, [&](const Telescope& each) {
    return wanted == letters_of(each.name) ||
           std::ranges::count(split(each.other_names, ','), wanted, letters_of) > 0;
  });
  return found == telescopes.end() ? nullptr : found;
}

}  // namespace

std::string_view telescope_name(int sigproc_id) {
  const auto* const found = std::ranges::find(telescopes, sigproc_id, &Telescope::sigproc_id);
  return found == telescopes.end() ? "" : found->name;
}

std::optional<int> sigproc_id_of(std::string_view name) {
  const Telescope* telescope = telescope_named(name);
  return telescope == nullptr ? std::nullopt : telescope->sigproc_id;
}

std::optional<Site> site_in(std::string_view text) {
  try {
    return text.empty() ? std::nullopt : std::optional{parse_site(text)};
  } catch (const InputError&) {
    return {};
  }
}

Site parse_site(std::string_view text) {
  if (const Telescope* telescope = telescope_named(text)) return telescope->site;
  const std::vector<std::string_view> parts = split(text, ',');
  if (parts.size() != 3) {
    std::vector<std::string_view> names;
    std::ranges::transform(telescopes, std::back_inserter(names), &Telescope::name);
    throw InputError{fmt::format("{} is no known site; give LAT,LON,HEIGHT_M or one of {}",
                                 in_quotes(text), fmt::join(names, ", "))};
  }
  const Site site{parse_angle_deg(parts[0]), parse_angle_deg(parts[1]), parse_number(parts[2])};
  if (std::abs(site.latitude_deg) > 90 || std::abs(site.longitude_deg) > 360 ||
      std::abs(site.height_m) > 1e4) {
    throw InputError{in_quotes(text) +
                     " is not on the Earth; give degrees north, degrees east and metres"};
  }
  return site;
}

}  // namespace multibeam::io
