#include "io/time.h"

#include <date/date.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <regex>
#include <sstream>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace chrono = std::chrono;

constexpr double mjd_of_unix_epoch = 40587;
constexpr std::size_t longest_time_text = 100;

// In these formats a space matches any spaces or none, and _ stands for the mark between parts.
constexpr std::array date_formats{"%Y_%m_%d", "%d_%b_%Y", "%b_%d_%Y", "%Y_%b_%d"};

// Without the words and marks that say nothing: "Sat, 15th Nov 2025 at 17:34 UTC".
std::string plain_time_text(std::string_view text) {
  static const std::array<std::pair<std::regex, const char*>, 4> rules{
      {{std::regex{R"((:\d\d|\d{6}),(\d+)(?![\d:]| +\w{3} +\d))"}, "$1.$2"},
       {std::regex{R"((\.\d{9})\d+)"}, "$1"},
       {std::regex{R"(\b(sep)t\b|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|\b([a-z]{3})\.)"},
        "$1$3 "},
       {std::regex{R"((^|[^a-z])(utc?|gmt|at|st|nd|rd|th|[tz])(?![a-z]))"}, "$1 "}}};
  std::string plain = lower_case(text);
  for (const auto& [pattern, replacement] : rules) {
    plain = std::regex_replace(plain, pattern, replacement);
  }
  std::ranges::replace_if(
      plain, [](char mark) { return std::string_view{",/_'\""}.find(mark) != std::string::npos; },
      ' ');
  return std::string{trim(plain)};
}

// "17:34:32.5", "1734", "5.34 pm" or "17-34 +01:00", as the time since midnight in UTC.
std::optional<chrono::nanoseconds> read_clock(const std::string& text) {
  static const std::regex clock{
      R"([-. ]*(?:(\d\d?)(?:([-.:]| *)(\d\d?)(?:\2(\d\d?(?:\.\d+)?))?)? *([ap]m)? *)"
      R"((?:([-+])(\d\d?):?(\d\d)?)?)?)"};
  std::smatch parts;
  if (!std::regex_match(text, parts, clock)) return {};
  const auto part = [&](int index) { return to_number(parts.str(index)).value_or(0); };
  double hours = part(1);
  if (parts[5].matched) {
    if (hours < 1 || hours > 12) return {};
    hours = std::fmod(hours, 12) + (parts[5] == "pm" ? 12 : 0);
  }
  const double minutes = 60 * hours + part(3);
  if (minutes > 24 * 60 || part(3) > 59 || part(4) >= 61 || part(7) >= 15 || part(8) > 59)
    return {};
  const double zone_minutes = (parts[6] == "-" ? -1 : 1) * (60 * part(7) + part(8));
  return chrono::minutes{std::llround(minutes - zone_minutes)} +
         chrono::nanoseconds{std::llround(part(4) * 1e9)};
}

// The date in this format, and then perhaps a clock.
std::optional<UtcTime> read_with_clock(const std::string& text, const std::string& date_format) {
  for (const char mark : {'-', ' ', '.'}) {
    std::string format = date_format;
    std::ranges::replace(format, '_', mark);
    std::istringstream stream{text};
    date::sys_days day;
    if (date::from_stream(stream, format.c_str(), day).fail()) continue;
    const auto midnight = time_from_unix(seconds_per_day * day.time_since_epoch().count());
    const auto clock = read_clock({std::istreambuf_iterator<char>{stream}, {}});
    if (midnight && clock) return *midnight + *clock;
  }
  return {};
}

// C and the date command print the clock before the year: "Nov 15 17:34:32 2025".
std::string with_clock_last(const std::string& text) {
  static const std::regex early{
      R"(^([a-z .-]*(?:\d\d?[a-z .-]+)?)(\d\d?:[\d:.]+(?: *[ap]m)?(?: *[-+][\d:]+)?) +)"
      R"((.*?\d{4}.*?)( +[-+][\d:]+)?$)"};
  return std::string{trim(std::regex_replace(text, early, "$1$3 $2$4"))};
}

[[noreturn]] void refuse_time(std::string_view text, std::string_view problem) {
  throw InputError{
      fmt::format("{} {}; write it like 2025-11-15T17:34:32Z", in_quotes(text), problem)};
}

std::optional<UtcTime> time_from_number(std::string_view text) {
  const std::string lowered = lower_case(text);
  if (lowered.starts_with("mjd")) {
    const auto mjd = to_number(text.substr(3));
    return mjd ? time_from_mjd(*mjd) : std::nullopt;
  }
  // The range keeps Unix seconds apart from 20251115, 20251115173432 and milliseconds.
  const auto seconds = to_number(text);
  if (!seconds || *seconds < 1e8 || *seconds > 5e9) return std::nullopt;
  const double whole_s = std::floor(*seconds);
  return time_from_unix(whole_s, std::round((*seconds - whole_s) * 1e6) / 1e6);
}

}  // namespace

UtcTime parse_time(std::string_view text) {
  text = trim(text);
  if (const auto time = time_from_number(text)) return *time;
  // Such a run of digits could be cut in several ways, as 2025111 can.
  static const std::regex uncut{R"((^|[^.\d])(\d{3}|\d{5}|\d{7}|\d{9,13}|\d{15,})(?!\d))"};
  static const std::regex four_digits{R"(\d{4})"};
  static const std::regex named_zone{R"(:\d\d[.\d]* *([ap]m )?(?![ap]m$)[a-z]+( +\d{4})?$)"};
  const std::string plain = with_clock_last(plain_time_text(text.substr(0, longest_time_text)));
  if (text.size() > longest_time_text || std::regex_search(plain, uncut)) {
    refuse_time(text, "is not a date and time");
  }
  for (const char* format : date_formats) {
    if (const auto time = read_with_clock(plain, format)) return *time;
  }
  const auto day_first = read_with_clock(plain, "%d_%m_%Y");
  const auto month_first = read_with_clock(plain, "%m_%d_%Y");
  if (day_first && month_first && day_first != month_first) {
    refuse_time(text, "could start with the day or the month");
  }
  if (day_first) return *day_first;
  if (month_first) return *month_first;
  if (std::regex_search(plain_time_text(text), named_zone)) {
    refuse_time(text, "has a time zone that is neither UTC nor an offset");
  }
  refuse_time(text, std::regex_search(plain, four_digits) ? "is not a date and time"
                                                          : "has no four-digit year");
}

std::string iso_text(UtcTime time) {
  std::string text = date::format(std::locale::classic(), "%FT%T", time);
  while (text.ends_with("000")) text.resize(text.size() - 3);
  if (text.ends_with('.')) text.pop_back();
  return text + 'Z';
}

double to_mjd(UtcTime time, double later_s) {
  return mjd_of_unix_epoch + (seconds_between(UtcTime{}, time) + later_s) / seconds_per_day;
}

std::optional<UtcTime> time_from_date(int year, int month, int day, double second_of_day) {
  if (year < 0 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31)
    return std::nullopt;
  const auto date = chrono::year{year} / month / day;
  if (!date.ok()) return std::nullopt;
  const auto days = chrono::sys_days{date}.time_since_epoch().count();
  return time_from_unix(static_cast<double>(days) * seconds_per_day, second_of_day);
}

std::optional<UtcTime> time_from_unix(double seconds, double later_s) {
  constexpr long double farthest_s = 8.9e9;
  const long double total_s = static_cast<long double>(seconds) + later_s;
  if (!(std::abs(total_s) < farthest_s)) return std::nullopt;
  return UtcTime{chrono::nanoseconds{std::llround(total_s * 1e9L)}};
}

std::optional<UtcTime> time_from_mjd(double mjd, double later_s) {
  const double day = std::floor(mjd);
  return time_from_unix((day - mjd_of_unix_epoch) * seconds_per_day,
                        (mjd - day) * seconds_per_day + later_s);
}

std::optional<UtcTime> time_after(UtcTime time, double later_s) {
  const auto whole = chrono::floor<chrono::seconds>(time);
  return time_from_unix(static_cast<double>(whole.time_since_epoch().count()),
                        seconds_between(whole, time) + later_s);
}

double seconds_between(UtcTime earlier, UtcTime later) {
  // Their difference in nanoseconds can overflow 64 bits.
  const auto later_ns = static_cast<long double>(later.time_since_epoch().count());
  return static_cast<double>((later_ns - earlier.time_since_epoch().count()) / 1e9L);
}

}  // namespace multibeam::io
