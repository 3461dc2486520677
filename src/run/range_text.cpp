#include "src/run/range_text.h"

#include <fmt/format.h>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::run {
namespace {

Range parse_range(std::string_view text, double (*parse)(std::string_view),
                  std::string_view example) {
  const std::vector<std::string_view> ends = io::split(text, ':');
  if (ends.size() != 2) {
    throw io::InputError{
        fmt::format("{} is not a range; write it like {}", io::in_quotes(text), example)};
  }
  const auto [low, high] = io::parse_ends(ends[0], ends[1], parse);
  if (low >= high) {
    throw io::InputError{io::in_quotes(text) + " is empty; put the lower end first"};
  }
  return {low, high};
}

}  // namespace

Range parse_frequency_range(std::string_view text) {
  return parse_range(text, io::parse_frequency_hz, "1420.3MHz:1420.5MHz");
}

Range parse_time_range(std::string_view text) {
  return parse_range(text, io::parse_duration_s, "90:300 or 5min:1h");
}

std::string text_of(const std::optional<Range>& range) {
  return range ? fmt::format("{}:{};", range->low, range->high) : "all;";
}

}  // namespace multibeam::run
