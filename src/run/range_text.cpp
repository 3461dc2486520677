#include "src/run/range_text.h"

#include <fmt/core.h>

#include <limits>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::run {
namespace {

Range parse_range(std::string_view text, double (*parse)(std::string_view),
                  std::string_view example) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  const std::vector<std::string_view> ends = io::split(text, ':');
  if (ends.size() != 2) {
    throw io::InputError{
        fmt::format("{} is not a range; write it like {}", io::in_quotes(text), example)};
  }
  Range range{ends[0].empty() ? -endless : parse(ends[0]),
              ends[1].empty() ? endless : parse(ends[1])};
  if (io::to_number(ends[0]) && !ends[1].empty()) {
    const std::string_view unit = ends[1].substr(ends[1].find_last_of("0123456789.") + 1);
    const double in_that_unit = parse(std::string{ends[0]}.append(unit));
    if (in_that_unit < range.high) range.low = in_that_unit;
  }
  if (range.low >= range.high) {
    throw io::InputError{io::in_quotes(text) + " is empty; put the lower end first"};
  }
  return range;
}

}  // namespace

Range parse_frequency_range(std::string_view text) {
  return parse_range(text, io::parse_frequency_hz, "1420.3MHz:1420.5MHz");
}

Range parse_time_range(std::string_view text) {
  return parse_range(text, io::parse_duration_s, "90:300 or 5min:1h");
}

}  // namespace multibeam::run
