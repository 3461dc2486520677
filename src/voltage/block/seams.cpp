#include "src/voltage/block/seams.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/tracks/sameness.h"

namespace multibeam::voltage {
namespace {

constexpr double rounding_share = 1e-6;

Range span_s(const io::Detection& row) {
  return {row.time_s - row.duration_s / 2, row.time_s + row.duration_s / 2};
}

bool is_long(const io::Detection& row) {
  return row.kind == io::Kind::carrier || row.kind == io::Kind::pulse;
}

bool same_signal(const io::Detection& first, const io::Detection& second) {
  if (first.kind != second.kind || first.polarization != second.polarization) return false;
  const double shorter_s = std::min(first.duration_s, second.duration_s);
  // Long events of two overlapping blocks are one only if they rest mostly on the same samples.
  const double least_s = is_long(first) ? (0.5 + rounding_share) * shorter_s : 0;
  if (run::shared_s(first, span_s(second)) <= least_s) return false;
  // Each subband has its own echoes.
  return (first.kind != io::Kind::autocorr || first.frequency_hz == second.frequency_hz) &&
         tracks::coincides(first, second);
}

}  // namespace

bool keeps_time(const Block& block, const io::Detection& row) {
  const Range owned = block.owned_s();
  if (block.plan_inputs().settings.merge) return run::touches(row, owned);
  return owned.holds(row.time_s);
}

bool keeps_frequency(const Block& block, const io::Detection& row) {
  const Layout& layout = *block.layout;
  const bool whole_band = !layout.subbands.cut() && !layout.info.real_valued;
  if (whole_band || row.kind == io::Kind::autocorr) return true;
  const double margin_hz = block.plan_inputs().settings.merge
                               ? std::min(tracks::main_lobe_bins * row.bandwidth_hz,
                                          widest_seam_share * layout.subbands.sample_rate_hz())
                               : 0;
  // Bins lie exactly on the edges, so rounding must not decide which side they fall.
  const double nudged_hz = row.frequency_hz + row.bandwidth_hz / 1024;
  Range owned = block.owned_hz();
  if (block.subband > 0) owned.low -= margin_hz;
  if (block.subband < layout.subbands.count() - 1) owned.high += margin_hz;
  return owned.holds(nudged_hz);
}

Seam::Seam(const Block& block, std::vector<io::Detection> rows) : rows_{std::move(rows)} {
  const double rate_hz = block.layout->subbands.sample_rate_hz();
  const double start_s = block.start_s();
  std::erase_if(rows_, [&](const io::Detection& row) {
    return span_s(row).high <= start_s ||
           std::abs(row.frequency_hz - block.center_hz()) > rate_hz / 2;
  });
}

bool Seam::repeats(const io::Detection& row) const {
  return std::ranges::any_of(rows_,
                             [&](const io::Detection& other) { return same_signal(row, other); });
}

}  // namespace multibeam::voltage
