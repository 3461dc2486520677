#include "io/time.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace chrono = std::chrono;

constexpr double mjd_of_unix_epoch = 40587;
constexpr std::string_view digits = "0123456789";
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";

std::string_view take_run(std::string_view& text, std::string_view allowed) {
  const std::string_view run = text.substr(0, text.find_first_not_of(allowed));
  text.remove_prefix(run.size());
  return run;
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

int value_of(std::string_view run) {
  return run.size() <= 4 ? static_cast<int>(to_integer(run).value_or(-1)) : -1;
}

// Counts from 1; 0 if `word` is not the start of one of the names.
template <std::size_t Count>
int number_of_name(std::string_view word, const std::array<std::string_view, Count>& names) {
  for (std::size_t i = 0; i < Count && word.size() >= 3; ++i) {
    if (names[i].starts_with(word)) return static_cast<int>(i) + 1;
  }
  return 0;
}

// Reads the parts of a date and time in whatever order they come.
class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : original_{text}, lowered_{lower_case(text)} {}

  UtcTime scan() {
    for (std::string_view rest = lowered_; !rest.empty();) {
      if (digits.find(rest[0]) != std::string_view::npos) {
        scan_number(rest);
      } else if (letters.find(rest[0]) != std::string_view::npos) {
        scan_word(take_run(rest, letters));
      } else if (has_clock_ && (rest[0] == '+' || rest[0] == '-')) {
        scan_zone(rest);
      } else if (take_run(rest, " \t,./_'\"").empty() && !take(rest, "-")) {
        refuse();
      }
    }
    const auto [year, month, day] = date();
    const auto time = time_from_date(year, month, day, 3600.0 * hour_ + second_of_hour_ - zone_s_);
    if (!time) refuse();
    return *time;
  }

 private:
  [[noreturn]] void refuse(std::string_view problem = "is not a date and time") const {
    throw InputError{
        fmt::format("{} {}; write it like 2025-11-15T17:34:32Z", in_quotes(original_), problem)};
  }

  void scan_number(std::string_view& rest) {
    const std::string_view run = take_run(rest, digits);
    if (date_parts_.empty() && (run.size() == 8 || run.size() == 14)) {
      date_parts_ = {run.substr(0, 4), run.substr(4, 2), run.substr(6, 2)};
      if (run.size() == 14) scan_clock(run.substr(8), rest);
    } else if (rest.starts_with(':') || date_parts_.size() + (named_month_ != 0 ? 1 : 0) == 3) {
      scan_clock(run, rest);
    } else {
      date_parts_.push_back(run);
    }
  }

  // 17:34:32.232, or 173432 and 17-34-32 as in file names.
  void scan_clock(std::string_view run, std::string_view& rest) {
    std::array<std::string_view, 3> parts{run, "0", "0"};
    if (run.size() == 4 || run.size() == 6) {
      for (std::size_t i = 0; 2 * i < run.size(); ++i) parts.at(i) = run.substr(2 * i, 2);
    } else if (rest.find_first_of(":-._") == 0) {
      const std::string_view separator = rest.substr(0, 1);
      for (std::size_t i = 1; i < 3 && take(rest, separator); ++i) {
        parts.at(i) = take_run(rest, digits);
      }
    }
    hour_ = value_of(parts[0]);
    const int minute = value_of(parts[1]);
    const int second = value_of(parts[2]);
    if (has_clock_ || std::min({hour_, minute, second}) < 0 || minute > 59 || second > 60 ||
        3600 * hour_ + 60 * minute > 86400) {
      refuse();
    }
    has_clock_ = true;
    second_of_hour_ = 60.0 * minute + second;
    if (take(rest, ".") || take(rest, ",")) {
      second_of_hour_ += parse_number("0." + std::string{take_run(rest, digits)} + "0");
    }
  }

  void scan_zone(std::string_view& rest) {
    const int sign = rest[0] == '-' ? -1 : 1;
    rest.remove_prefix(1);
    const std::string_view run = take_run(rest, digits);
    const int hours = value_of(run.size() == 4 ? run.substr(0, 2) : run);
    const int minutes = value_of(run.size() == 4   ? run.substr(2)
                                 : take(rest, ":") ? take_run(rest, digits)
                                                   : "0");
    if (hours < 0 || hours > 14 || minutes < 0 || minutes > 59) refuse();
    zone_s_ = sign * (3600 * hours + 60 * minutes);
  }

  void scan_word(std::string_view word) {
    constexpr std::array<std::string_view, 12> months{
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    constexpr std::array<std::string_view, 7> weekdays{
        "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
    constexpr std::array<std::string_view, 10> fillers{"t",  "z",  "ut", "utc", "gmt",
                                                       "at", "st", "nd", "rd",  "th"};
    if (const int month = number_of_name(word, months); month != 0 && named_month_ == 0) {
      named_month_ = month;
    } else if ((word == "am" || word == "pm") && hour_ >= 1 && hour_ <= 12) {
      hour_ = hour_ % 12 + (word == "pm" ? 12 : 0);
    } else if (number_of_name(word, weekdays) == 0 && std::ranges::count(fillers, word) == 0) {
      if (has_clock_) refuse("has a time zone that is neither UTC nor an offset");
      refuse();
    }
  }

  // Year, month and day.
  [[nodiscard]] std::array<int, 3> date() const {
    if (date_parts_.size() != (named_month_ != 0 ? 2 : 3)) refuse();
    const int first = value_of(date_parts_.front());
    const int second = value_of(date_parts_[1]);
    const int last = value_of(date_parts_.back());
    if (date_parts_.front().size() == 4) {
      return {first, named_month_ != 0 ? named_month_ : second, last};
    }
    if (date_parts_.back().size() != 4) refuse("has no four-digit year");
    if (named_month_ != 0) return {last, named_month_, first};
    if (first <= 12 && second <= 12 && first != second)
      refuse("could start with the day or the month");
    return {last, std::min(first, second), std::max(first, second)};
  }

  std::string_view original_;
  std::string lowered_;
  std::vector<std::string_view> date_parts_;
  int named_month_ = 0;
  bool has_clock_ = false;
  int hour_ = 0;
  double second_of_hour_ = 0;
  int zone_s_ = 0;
};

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
  return DateScanner{text}.scan();
}

std::string iso_text(UtcTime time) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss clock{time - midnight};
  std::string fraction = fmt::format(".{:09}", clock.subseconds().count());
  while (fraction.ends_with("000")) fraction.resize(fraction.size() - 3);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     fraction == "." ? "" : fraction);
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
