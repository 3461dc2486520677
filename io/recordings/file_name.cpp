#include "io/recordings/file_name.h"

#include <climits>
#include <regex>
#include <string>

#include "io/error.h"
#include "io/grouped_digits.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

std::optional<UtcTime> time_in_name(const std::string& digits) try {
  return parse_time(digits);
} catch (const InputError&) {
  return std::nullopt;  // they only look like a date
}

// The first number that is followed by Hz, kHz, MHz or GHz, unless it has two readings.
std::optional<double> frequency_with_unit(const std::string& name) {
  static const std::regex frequency{R"((?:\d(?:([pe])|([ _'])))?([0.,]*[1-9][\d.,]*)([kmg]?hz))"};
  std::smatch parts;
  if (!std::regex_search(name, parts, frequency)) return std::nullopt;
  const std::string digits = parts.str(3).substr(parts.str(3).find_first_not_of(".,"));
  const bool has_prefix = parts[4] != "hz";
  // It may only end a longer number, as in 1420p4MHz, 1.42e9Hz and 1_420_405_751Hz.
  const bool is_group = digits.size() == 3 && (!has_prefix || digits[0] == '0');
  if (parts[1].matched || (parts[2].matched && is_group)) return std::nullopt;
  const std::optional<std::string> number = ungrouped(digits, has_prefix ? "." : "");
  return number ? std::optional{parse_frequency_hz(*number + parts.str(4))} : std::nullopt;
}

}  // namespace

NameFacts facts_in_name(const std::filesystem::path& path) {
  static const std::regex gqrx{R"((?:^|_)gqrx_([^_]*_[^_]*)_([^_]*)_([^_]*)_fc)"};
  static const std::regex utc{R"(\d{8}[_t]\d{6}z)"};
  static const std::regex kiwi{R"(^\d{8}t\d{6}z_([^_]*)_)"};  // TIME_CENTRE_STATION_iq
  const std::string name = lower_case(path.stem().string().substr(0, NAME_MAX));
  std::smatch parts;
  if (std::regex_search(name, parts, gqrx)) {
    return {time_in_name(parts[1]), to_number(parts.str(2)), to_number(parts.str(3)), true};
  }
  NameFacts facts{.center_frequency_hz = frequency_with_unit(name)};
  if (std::regex_search(name, parts, utc)) facts.start_time = time_in_name(parts[0]);
  if (std::regex_search(name, parts, kiwi) && to_number(parts.str(1))) {
    facts.center_frequency_hz = to_number(parts.str(1));
  }
  return facts;
}

}  // namespace multibeam::io
