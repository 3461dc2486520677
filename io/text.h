#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Text as people type and save it.
namespace multibeam::io {

// UTF-8 with "\n" line ends, from `encoding` or the one that a byte-order mark names, with any line
// ends. A stray byte becomes U+FFFD.
std::string decode_text(std::string_view bytes, const char* encoding = "UTF-8");

// The same for a file. Throws InputError if it cannot be read or is longer than `most_bytes`.
std::string read_text_file(const std::filesystem::path& path,
                           std::size_t most_bytes = std::size_t{64} << 20);

std::string_view trim(std::string_view text);  // of white space, no-break spaces too
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);  // parts are trimmed

// With control characters and invalid UTF-8 replaced by '?', so that it is safe on a terminal.
std::string printable(std::string_view text);
// Printable, shortened and in quotes, for an error message.
std::string in_quotes(std::string_view text);

// These take spaces and quotes around the number, "+5", "4e6", "1_000" and a typographic minus.
// A comma is refused, since 1,234 has two meanings. Numbers are finite; "64.0" is an integer.
std::optional<double> to_number(std::string_view text);
std::optional<std::int64_t> to_integer(std::string_view text);

// Each of these throws an InputError that quotes the text. The caller adds where it stood.
double parse_number(std::string_view text);
std::int64_t parse_integer(std::string_view text);
double parse_frequency_hz(std::string_view text);      // 1420.4MHz, 2.4M, 48 kS/s, 1e6
double parse_duration_s(std::string_view text);        // 90, 250ms, 1.5min, 2h
std::int64_t parse_size_bytes(std::string_view text);  // 4GiB, 4G (the same), 500MB
double parse_angle_deg(std::string_view text);         // 0.05, 3arcmin, -12:10:58.8, 12d10m58.8s
double parse_ra_deg(std::string_view text);            // 257.5 in degrees; 17:10:04, 17h10m04s

// The two ends of a range. An empty one is endless, and a unit after the second alone serves both.
std::pair<double, double> parse_ends(std::string_view low, std::string_view high,
                                     double (*parse)(std::string_view));

// For people to read: "1420.4 MHz", "1.5 min", "4 GiB", "3 blocks".
std::string frequency_text(double frequency_hz);
std::string duration_text(double duration_s);
std::string size_text(double bytes);
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace multibeam::io
