#include "io/recordings/file_name.h"

#include <algorithm>
#include <string>
#include <vector>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// In the pattern, '#' stands for a digit.
bool matches(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern, [](char letter, char wanted) {
    return wanted == '#' ? is_digit(letter) : letter == wanted;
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

// Digits with points and commas as a plain number; nothing if they have two readings. Of the marks
// that could be either, only a point before kHz, MHz or GHz is taken as decimal.
std::optional<std::string> plain_number(std::string_view text, bool has_prefix) {
  const std::size_t first = text.find_first_of(".,");
  if (first == std::string_view::npos) return std::string{text};
  const std::size_t last = text.find_last_of(".,");
  // Up to `end`, the first mark stands before every group of three digits.
  const auto is_grouped = [&](std::size_t end) {
    if (first > 3 || text[0] == '0' || (end - first) % 4 != 0) return false;
    for (std::size_t at = first; at < end; ++at) {
      if ((at - first) % 4 == 0 ? text[at] != text[first] : !is_digit(text[at])) return false;
    }
    return true;
  };
  const bool decimal = first == last || text[first] != text[last];
  if (first == last ? is_grouped(text.size()) && !(has_prefix && text[last] == '.')
                    : !is_grouped(decimal ? last : text.size())) {
    return std::nullopt;
  }
  std::string number;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_digit(text[at])) number += text[at];
    if (at == last && decimal) number += '.';
  }
  return number;
}

// Whether a number only ends a longer one, as in 1420p4MHz, 1.42e9Hz and 1_420_405_751Hz.
bool continues_number(std::string_view before, std::string_view digits, bool has_prefix) {
  if (before.size() < 2 || !is_digit(before[before.size() - 2])) return false;
  if (before.ends_with('p') || before.ends_with('e')) return true;
  const bool is_group = digits.size() == 3 && (!has_prefix || digits[0] == '0');
  return is_group && std::string_view{" _'"}.find(before.back()) != std::string_view::npos;
}

// The first number that is followed by Hz, kHz, MHz or GHz, unless it has two readings.
std::optional<double> frequency_with_unit(std::string_view name) {
  for (std::size_t at = name.find("hz"); at != std::string_view::npos;
       at = name.find("hz", at + 1)) {
    const bool has_prefix = at > 0 && name.find_first_of("kmg", at - 1) == at - 1;
    const std::size_t end = has_prefix ? at - 1 : at;
    std::size_t start = name.substr(0, end).find_last_not_of("0123456789.,") + 1;
    while (start < end && !is_digit(name[start])) ++start;
    const std::string_view digits = name.substr(start, end - start);
    if (digits.find_first_of("123456789") == std::string_view::npos) continue;
    const std::optional<std::string> number = plain_number(digits, has_prefix);
    if (!number || continues_number(name.substr(0, start), digits, has_prefix)) break;
    return parse_frequency_hz(*number + std::string{name.substr(end, at + 2 - end)});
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
