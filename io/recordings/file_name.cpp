#include "io/recordings/file_name.h"

#include <algorithm>
#include <string>
#include <vector>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

// In the pattern, '#' stands for a digit.
bool matches(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern, [](char letter, char wanted) {
    return wanted == '#' ? letter >= '0' && letter <= '9' : letter == wanted;
  });
}

std::optional<UtcTime> time_matching(std::string_view name, std::string_view pattern) {
  for (std::size_t at = 0; at + pattern.size() <= name.size(); ++at) {
    if (!matches(name.substr(at, pattern.size()), pattern)) continue;
    try {
      return parse_time(name.substr(at, pattern.size()));
    } catch (const InputError&) {
      return std::nullopt;  // digits that only look like a date
    }
  }
  return std::nullopt;
}

// The first number that is followed by Hz, kHz, MHz or GHz.
std::optional<double> frequency_with_unit(std::string_view name) {
  for (std::size_t at = name.find("hz"); at != std::string_view::npos;
       at = name.find("hz", at + 1)) {
    const bool has_prefix = at > 0 && name.find_first_of("kmg", at - 1) == at - 1;
    const std::string_view before = name.substr(0, has_prefix ? at - 1 : at);
    const std::size_t start = before.find_last_not_of("0123456789.") + 1;
    if (to_number(before.substr(start)) > 0)
      return parse_frequency_hz(name.substr(start, at + 2 - start));
  }
  return std::nullopt;
}

}  // namespace

NameFacts facts_in_name(const std::filesystem::path& path) {
  const std::string name = lower_case(path.stem().string());
  const std::vector<std::string_view> parts = split(name, '_');
  // gqrx_DATE_TIME_CENTRE_RATE_fc
  const auto gqrx = std::ranges::find(parts, "gqrx");
  if (parts.end() - gqrx >= 6 && gqrx[5].starts_with("fc")) {
    return {time_matching(name, "########_######"), to_number(gqrx[3]), to_number(gqrx[4]), true};
  }
  NameFacts facts{.start_time = time_matching(name, "########_######z"),
                  .center_frequency_hz = frequency_with_unit(name)};
  if (!facts.start_time) facts.start_time = time_matching(name, "########t######z");
  // KiwiSDR: TIME_CENTRE_STATION_iq
  if (parts.size() >= 3 && matches(parts[0], "########t######z") && to_number(parts[1])) {
    facts.center_frequency_hz = to_number(parts[1]);
  }
  return facts;
}

}  // namespace multibeam::io
