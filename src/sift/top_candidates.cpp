#include "src/sift/top_candidates.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "io/kind_table.h"
#include "io/time.h"
#include "src/scans/cadence.h"
#include "src/sift/sifter.h"

namespace multibeam::sift {
namespace {

// The plans are not known yet, so this only orders rows within a kind.
double rough_strength(const io::Detection& row) {
  return std::fmax(io::strength_of(row), row.coherent_power);
}

void keep_strongest(std::vector<io::Detection>& rows, std::size_t most) {
  if (rows.size() <= most) return;
  std::ranges::nth_element(
      rows, rows.begin() + static_cast<std::ptrdiff_t>(most), {}, [](const io::Detection& row) {
        return std::tuple{-rough_strength(row), row.time_s, row.frequency_hz, row.input, row.beam};
      });
  rows.resize(most);
}

// From the significance, since the number itself underflows for a strong signal.
std::string false_alarms_text(const io::Candidate& candidate) {
  if (std::isnan(candidate.false_alarms)) return "unknown";
  return candidate.significance > 99 ? "<1e-99" : fmt::format("{:.2g}", candidate.false_alarms);
}

std::string remarks(const io::Candidate& candidate) {
  std::string text = candidate.flags.empty() ? "clean" : candidate.flags.text();
  if (candidate.period_s > 0) text += fmt::format("  (period {:.6g} s)", candidate.period_s);
  if (candidate.delay_s > 0) text += fmt::format("  (delay {:.6g} s)", candidate.delay_s);
  return text;
}

}  // namespace

TopCandidates::TopCandidates(std::int64_t memory_bytes) {
  // A row is held twice over, copied for sifting, and comes back as a candidate.
  constexpr std::size_t row_bytes = 6 * sizeof(io::Candidate);
  most_of_each_kind_ = std::max(most_of_each_kind_, memory_bytes / row_bytes / kept_.size());
}

void TopCandidates::add(std::span<const io::Detection> rows) {
  for (const io::Detection& row : rows) {
    std::vector<io::Detection>& kept = kept_[io::index_of(row.kind)];
    kept.push_back(row);
    if (kept.size() == 2 * most_of_each_kind_) keep_strongest(kept, most_of_each_kind_);
  }
}

std::vector<io::Candidate> TopCandidates::top(const io::RunRecord& record,
                                              std::size_t count) const {
  std::vector<io::Detection> rows;
  for (std::vector<io::Detection> kept : kept_) {
    keep_strongest(kept, most_of_each_kind_);
    rows.insert(rows.end(), kept.begin(), kept.end());
  }
  if (rows.empty()) return {};
  io::RunRecord labelled = record;
  if (record.settings.cadence) scans::mark_off_scans(scans::roles_in_cadence(record), labelled);
  std::vector<io::Candidate> candidates = sift_rows(labelled, rows);
  candidates.resize(std::min(count, candidates.size()));
  return candidates;
}

std::vector<io::Candidate> TopCandidates::significant(const io::RunRecord& record) const {
  std::vector<io::Candidate> signals = top(record, SIZE_MAX);
  std::erase_if(signals, [](const io::Candidate& candidate) {
    return !(candidate.false_alarms < io::significant_false_alarms);
  });
  return signals;
}

std::string candidate_table(std::span<const io::Candidate> candidates) {
  if (candidates.empty()) return "";
  std::string table =
      fmt::format("{:>4}  {:<8} {:>4} {:>9} {:>17} {:>10} {:>9} {:>12}  {}\n", "rank", "kind",
                  "beam", "time_s", "frequency_hz", "drift_hz_s", "power", "false_alarms", "flags");
  for (const io::Candidate& each : candidates) {
    table +=
        fmt::format("{:>4}  {:<8} {:>4} {:>9.2f} {:>17.3f} {:>+10.4f} {:>9.4g} {:>12}  {}\n",
                    each.rank, io::name_of(each.kind), each.beam, each.time_s, each.frequency_hz,
                    each.drift_hz_s, each.power, false_alarms_text(each), remarks(each));
  }
  return table;
}

std::string signal_line(const io::Candidate& signal) {
  std::string when = fmt::format("{:.2f} s", signal.time_s);
  if (const auto date = io::time_from_mjd(signal.mjd)) {
    when += fmt::format(" ({})", io::iso_text(std::chrono::round<std::chrono::seconds>(*date)));
  }
  return fmt::format("{} at {}: {:.3f} Hz, {:+.4f} Hz/s, power {:.4g}, false_alarms {}, {}\n",
                     io::name_of(signal.kind), when, signal.frequency_hz, signal.drift_hz_s,
                     signal.power, false_alarms_text(signal), remarks(signal));
}

}  // namespace multibeam::sift
