#include "src/upgrade/origin.h"

#include <cmath>

#include "io/kind_table.h"

namespace multibeam::upgrade {
namespace {

// The engines gave their powers as floats, and a removed line's was worked out as a double. The
// allowance is for a spreadsheet, which keeps 15 digits.
bool is_from_engine(double power) {
  return !(std::abs(power) < 1e38) || std::abs(static_cast<float>(power) - power) <= 1e-13 * power;
}

// Whether a table that was typed or saved with few digits has lost that sign.
bool is_rounded(double power) {
  const double scaled = power * std::pow(10, 10 - std::floor(std::log10(power)));
  return !(std::abs(scaled - std::round(scaled)) > 1e-4);
}

}  // namespace

// Neither of the other two origins was given a steadiness.
io::Origin origin_of(const io::Detection& row) {
  if (!io::traits_of(row.kind).is_tone || !std::isnan(row.steadiness)) return io::Origin::detector;
  if (row.coherent_power > 0) return io::Origin::follow_up;
  return is_from_engine(row.power) ? io::Origin::detector : io::Origin::removed_line;
}

void add_origin(io::Detection& row, const io::RunRecord& record) {
  if (row.origin != io::Origin::unstated) return;
  const bool is_known = row.input >= 0 && row.input < std::ssize(record.inputs);
  if (is_known && record.inputs[row.input].filterbank) {
    row.origin = io::Origin::detector;
    return;
  }
  row.origin = origin_of(row);
  if (row.origin == io::Origin::follow_up || !is_rounded(row.power)) return;
  // All that is left to go by: next to no carrier as strong as this stayed in the samples.
  const double strong = record.settings.strong_line_thresh;
  const bool was_removed = io::is_summed_tone(row.kind) && std::isnan(row.steadiness) &&
                           strong > 0 && row.power >= strong;
  row.origin = was_removed ? io::Origin::removed_line : io::Origin::detector;
}

}  // namespace multibeam::upgrade
