#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

struct Unit {
  std::string_view names;  // in lower case and apart by spaces, where they are read
  double factor;
};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// The text as from_chars wants it.
std::string bare_number(std::string_view text) {
  constexpr std::string_view typographic_minus = "\xE2\x88\x92";
  text = trim(text);
  if (text.size() >= 2 && (text.front() == '"' || text.front() == '\'') &&
      text.back() == text.front()) {
    text = trim(text.substr(1, text.size() - 2));
  }
  std::string bare;
  if (text.starts_with(typographic_minus)) {
    text.remove_prefix(typographic_minus.size());
    bare = "-";
  } else if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool groups_digits = text[i] == '_' && i > 0 && i + 1 < text.size() &&
                               is_digit(text[i - 1]) && is_digit(text[i + 1]);
    if (!groups_digits) bare += text[i];
  }
  return bare;
}

[[noreturn]] void refuse(std::string_view text, std::string_view what, std::string_view examples) {
  const bool has_comma = text.find(',') != std::string_view::npos;
  throw InputError{fmt::format("{} is not {}; write it like {}{}", in_quotes(text), what, examples,
                               has_comma ? ", with a decimal point and no comma" : "")};
}

// A number and one of `units`. Long double keeps 1420.4 MHz a whole number of hertz.
std::optional<double> to_quantity(std::string_view text, std::span<const Unit> units) {
  const std::string bare = bare_number(text);
  const char* const end = bare.data() + bare.size();
  long double number = 0;
  const auto [rest, error] = std::from_chars(bare.data(), end, number);
  if (error != std::errc{}) return std::nullopt;
  const std::string name = lower_case(trim({rest, end}));
  if (name.empty()) return to_number(bare);
  const auto unit = std::ranges::find_if(units, [&](const Unit& each) {
    return std::ranges::count(split(each.names, ' '), name) > 0;
  });
  if (unit == units.end()) return std::nullopt;
  const auto value = static_cast<double>(number * unit->factor);
  return std::isfinite(value) ? std::optional{value} : std::nullopt;
}

// "12:10:58.8", "12 10 58.8" or "12d10m58.8s", in units of the first part.
std::optional<double> to_sexagesimal(std::string_view text, std::string_view first_mark) {
  const std::string bare = lower_case(bare_number(text));
  const bool negative = bare.starts_with('-');
  std::string_view rest = std::string_view{bare}.substr(negative ? 1 : 0);
  const std::array<std::array<std::string_view, 2>, 3> marks{
      {{first_mark, first_mark == "d" ? "°" : first_mark}, {"m", "'"}, {"s", "\""}}};
  double sum = 0;
  double parts_per_unit = 1;
  for (const auto& part_marks : marks) {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789."));
    const auto part = to_number(digits);
    if (!part || (parts_per_unit > 1 && *part > 60)) return std::nullopt;
    sum += *part / parts_per_unit;
    parts_per_unit *= 60;
    rest.remove_prefix(digits.size());
    for (const std::string_view mark : {part_marks[0], part_marks[1], std::string_view{":"}}) {
      if (rest.starts_with(mark)) rest.remove_prefix(mark.size());
    }
    rest = trim(rest);
    if (rest.empty()) return negative ? -sum : sum;
  }
  return std::nullopt;
}

constexpr std::array<Unit, 3> angle_units{
    {{"deg d °", 1}, {"arcmin", 1.0 / 60}, {"arcsec", 1.0 / 3600}}};

// In the largest of `units`, which ascend, that leaves at least 1.
std::string scaled_text(double value, std::span<const Unit> units, int digits) {
  const Unit* chosen = units.data();
  for (const Unit& unit : units) {
    if (std::abs(value) >= unit.factor || (value == 0 && unit.factor == 1)) chosen = &unit;
  }
  return fmt::format("{:.{}g} {}", value / chosen->factor, digits, chosen->names);
}

}  // namespace

std::optional<double> to_number(std::string_view text) {
  const std::string bare = bare_number(text);
  double value = 0;
  const auto [rest, error] = std::from_chars(bare.data(), bare.data() + bare.size(), value);
  if (error != std::errc{} || rest != bare.data() + bare.size() || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value;
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  const std::string bare = bare_number(text);
  std::int64_t value = 0;
  const auto [rest, error] = std::from_chars(bare.data(), bare.data() + bare.size(), value);
  if (error == std::errc{} && rest == bare.data() + bare.size()) return value;
  const auto number = to_number(bare);
  if (!number || *number != std::floor(*number) || std::abs(*number) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

double parse_number(std::string_view text) {
  if (const auto value = to_number(text)) return *value;
  refuse(text, "a number", "2.5 or 4e6");
}

std::int64_t parse_integer(std::string_view text) {
  if (const auto value = to_integer(text)) return *value;
  refuse(text, "a whole number", "1024");
}

double parse_frequency_hz(std::string_view text) {
  // Letter case is ignored because people write "mhz" for megahertz. Only "mHz" is millihertz.
  if (const std::string_view bare = trim(text); bare.ends_with("mHz")) {
    if (const auto value = to_number(bare.substr(0, bare.size() - 3))) return *value / 1000;
  }
  constexpr auto units = std::to_array<Unit>({{"hz s/s sps", 1},
                                              {"k khz ks/s ksps", 1e3},
                                              {"m mhz ms/s msps", 1e6},
                                              {"g ghz gs/s gsps", 1e9}});
  if (const auto value = to_quantity(text, units)) return *value;
  refuse(text, "a frequency", "1420.4MHz, 48kHz or 2.4e6");
}

double parse_duration_s(std::string_view text) {
  constexpr auto units = std::to_array<Unit>({{"ns", 1e-9},
                                              {"us µs", 1e-6},
                                              {"ms", 1e-3},
                                              {"s sec", 1},
                                              {"m min", 60},
                                              {"h", 3600},
                                              {"d", 86400}});
  if (const auto value = to_quantity(text, units)) return *value;
  refuse(text, "a time", "90, 250ms, 1.5min or 2h");
}

std::int64_t parse_size_bytes(std::string_view text) {
  constexpr auto units = std::to_array<Unit>({{"b", 1},
                                              {"k kib", 0x1p10},
                                              {"kb", 1e3},
                                              {"m mib", 0x1p20},
                                              {"mb", 1e6},
                                              {"g gib", 0x1p30},
                                              {"gb", 1e9},
                                              {"t tib", 0x1p40},
                                              {"tb", 1e12}});
  const auto value = to_quantity(text, units);
  if (!value || *value < 0 || *value >= 0x1p62) refuse(text, "a size", "4GiB or 500MB");
  return std::llround(*value);
}

double parse_angle_deg(std::string_view text) {
  if (const auto value = to_quantity(text, angle_units)) return *value;
  if (const auto value = to_sexagesimal(text, "d")) return *value;
  refuse(text, "an angle", "12.18 (degrees), 3arcmin or -12:10:58.8");
}

double parse_ra_deg(std::string_view text) {
  constexpr double degrees_per_hour = 15;
  if (const auto value = to_quantity(text, angle_units)) return *value;
  if (const auto value = to_sexagesimal(text, "h")) return *value * degrees_per_hour;
  refuse(text, "a right ascension", "257.5 (degrees) or 17:10:04 (hours)");
}

std::pair<double, double> parse_ends(std::string_view low, std::string_view high,
                                     double (*parse)(std::string_view)) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  std::pair ends{low.empty() ? -endless : parse(low), high.empty() ? endless : parse(high)};
  if (to_number(low) && !high.empty()) {
    const std::string_view unit = high.substr(high.find_last_of("0123456789.") + 1);
    const double in_that_unit = parse(std::string{low}.append(unit));
    if (in_that_unit <= ends.second) ends.first = in_that_unit;
  }
  return ends;
}

std::string frequency_text(double frequency_hz) {
  constexpr std::array<Unit, 3> units{{{"Hz", 1}, {"kHz", 1e3}, {"MHz", 1e6}}};
  return scaled_text(frequency_hz, units, 12);
}

std::string duration_text(double duration_s) {
  constexpr std::array<Unit, 5> units{
      {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}}};
  return scaled_text(duration_s, units, 4);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_text(double bytes) {
  constexpr std::array<Unit, 5> units{
      {{"bytes", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}}};
  return scaled_text(bytes, units, 4);
}

}  // namespace multibeam::io
