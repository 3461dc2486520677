#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace multibeam::io {

// Spans the years 1700 to 2250. Like Unix time, it has no leap seconds.
using UtcTime = std::chrono::sys_time<std::chrono::nanoseconds>;

// ISO 8601 and the other spellings that have one meaning: "2025-11-15 17:34:32+01:00",
// "20251115T173432Z", "15 Nov 2025 5:34 PM", "15/11/2025", "MJD 60994.7", or Unix seconds. A time
// without a zone is UTC. Throws an InputError that quotes the text; "01/02/2025" is ambiguous.
UtcTime parse_time(std::string_view text);

// "2025-11-15T17:34:32.232Z", with as many decimals as it takes.
std::string iso_text(UtcTime time);

// The Modified Julian Date, `later_s` after `time`.
double to_mjd(UtcTime time, double later_s = 0);

// These give nothing for a date that does not exist or is out of range.
std::optional<UtcTime> time_from_date(int year, int month, int day, double second_of_day = 0);
std::optional<UtcTime> time_from_unix(double seconds, double later_s = 0);
std::optional<UtcTime> time_from_mjd(double mjd, double later_s = 0);
std::optional<UtcTime> time_after(UtcTime time, double later_s);

double seconds_between(UtcTime earlier, UtcTime later);

inline constexpr double julian_date_of_mjd_zero = 2400000.5;
inline constexpr double seconds_per_day = 86400;

}  // namespace multibeam::io
