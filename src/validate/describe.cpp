#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "src/validate/compare.h"

namespace multibeam::validate {
namespace {

std::string describe_difference(const Difference& difference) {
  constexpr std::array names{"missing", "extra", "off"};
  const io::Detection& signal = difference.signal;
  std::string line = fmt::format(
      "{:<8}{}{} in beam {} at {:.3f} Hz, {:.3f} s, {:+.4f} Hz/s, FFT length {}, power {:.6g}",
      names.at(static_cast<std::size_t>(difference.type)), difference.best ? "best " : "",
      io::name_of(signal.kind), signal.beam, signal.frequency_hz, signal.time_s, signal.drift_hz_s,
      signal.fft_length, signal.power);
  if (!std::isnan(signal.period_s)) line += fmt::format(", period {:.6g} s", signal.period_s);
  if (!std::isnan(signal.delay_s)) line += fmt::format(", delay {:.6g} s", signal.delay_s);
  return line + (difference.detail.empty() ? "" : ": " + difference.detail) + '\n';
}

}  // namespace

std::string describe(const Comparison& comparison, std::size_t most_lines) {
  std::string text;
  const std::vector<Difference>& differences = comparison.differences;
  for (std::size_t line = 0; line < std::min(differences.size(), most_lines); ++line) {
    text += describe_difference(differences[line]);
  }
  if (differences.size() > most_lines) {
    text += fmt::format("and {} more; `all=true` lists them\n", differences.size() - most_lines);
  }
  if (comparison.agrees()) {
    return fmt::format(
        "The results agree: all {} signals pair, best signals included, in {} order.\n",
        comparison.paired, comparison.same_order ? "the same" : "another");
  }
  const auto count = [&](Difference::Type type) {
    return std::ranges::count(differences, type, &Difference::type);
  };
  return text + fmt::format("The results differ{}: {} paired, {} missing, {} extra, {} off.\n",
                            comparison.weakly_similar() ? ", but are weakly similar" : "",
                            comparison.paired, count(Difference::Type::missing),
                            count(Difference::Type::extra), count(Difference::Type::off));
}

}  // namespace multibeam::validate
