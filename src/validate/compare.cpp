#include "src/validate/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <tuple>

#include "io/kind_table.h"
#include "io/time.h"

namespace multibeam::validate {
namespace {

using io::Detection;

constexpr std::size_t unpaired = std::numeric_limits<std::size_t>::max();
constexpr double anything = std::numeric_limits<double>::infinity();

// A .sah file rounds its times to this.
constexpr double sah_time_step_s = 1e-7 * io::seconds_per_day;

// Leftovers this close are shown as one signal that is off, not as one missing and one extra.
constexpr Tolerances roughly{anything, anything, 5, 2, 0.5, anything, anything, anything};

// Calls `off(name, ours, theirs)` for each value that is out of tolerance.
template <class Off>
void check_values(const Detection& ours, const Detection& theirs, const Tolerances& allowed,
                  const Off& off) {
  const auto within = [&](const char* name, double Detection::*field, double tolerance) {
    const double a = ours.*field;
    const double b = theirs.*field;
    if (std::isnan(a) != std::isnan(b) || std::abs(a - b) > tolerance) off(name, a, b);
  };
  const auto relative = [&](const char* name, double Detection::*field) {
    within(name, field,
           allowed.relative * std::max(std::abs(ours.*field), std::abs(theirs.*field)));
  };
  within("time_s", &Detection::time_s, allowed.time_s);
  within("start_frequency_hz", &Detection::start_frequency_hz, allowed.frequency_hz);
  within("drift_hz_s", &Detection::drift_hz_s, allowed.drift_hz_s);
  // The frequency at time_s may also differ by as much as the drift and the time explain.
  within("frequency_hz", &Detection::frequency_hz,
         allowed.frequency_hz + std::abs(theirs.drift_hz_s) * sah_time_step_s +
             std::abs(ours.drift_hz_s * ours.time_s - theirs.drift_hz_s * theirs.time_s));
  // A date or a position that one side does not know is no difference.
  if (std::abs(ours.mjd - theirs.mjd) * io::seconds_per_day > allowed.time_s)
    off("mjd", ours.mjd, theirs.mjd);
  if (std::abs(std::remainder(ours.ra_deg - theirs.ra_deg, 360)) > allowed.ra_deg) {
    off("ra_deg", ours.ra_deg, theirs.ra_deg);
  }
  if (std::abs(ours.dec_deg - theirs.dec_deg) > allowed.dec_deg) {
    off("dec_deg", ours.dec_deg, theirs.dec_deg);
  }
  const io::KindTraits& kind = io::traits_of(ours.kind);
  const bool is_fold = kind.is_periodic && kind.extent == io::Extent::sum;
  if (is_fold) {
    within("period_s", &Detection::period_s, allowed.pulse_period_s);
  } else {
    relative("period_s", &Detection::period_s);
  }
  relative("power", &Detection::power);
  if (!std::isnan(ours.mean_power + theirs.mean_power))
    relative("mean_power", &Detection::mean_power);
  relative("max_power", &Detection::max_power);
  relative("delay_s", &Detection::delay_s);
  // Older results have none for carriers and spikes.
  if (is_fold || !std::isnan(ours.snr + theirs.snr)) {
    relative("snr", &Detection::snr);
  }
  if (!std::isnan(ours.coherent_power + theirs.coherent_power)) {
    relative("coherent_power", &Detection::coherent_power);
  }
  // A result without widths did not count lines either. A width near 0 is measured in channels.
  const bool have_widths = !std::isnan(ours.width_hz + theirs.width_hz);
  if (have_widths) {
    within("width_hz", &Detection::width_hz,
           allowed.relative * std::max({ours.width_hz, theirs.width_hz, theirs.bandwidth_hz}));
  }
  const bool have_spacings = !std::isnan(ours.spacing_hz + theirs.spacing_hz);
  if (have_spacings) relative("spacing_hz", &Detection::spacing_hz);
  if (have_widths || have_spacings) {
    const auto our_lines = static_cast<double>(ours.lines);
    const auto their_lines = static_cast<double>(theirs.lines);
    if (std::abs(our_lines - their_lines) > allowed.lines) off("lines", our_lines, their_lines);
  }
  relative("thresh", &Detection::thresh);
  relative("sigma", &Detection::sigma);
  relative("chisqr", &Detection::chisqr);
  relative("null_chisqr", &Detection::null_chisqr);
}

// What partners have exactly in common.
auto identity_of(const Detection& signal) {
  return std::tuple{signal.kind, signal.fft_length,   signal.input,
                    signal.beam, signal.polarization, signal.channel};
}

bool are_partners(const Detection& ours, const Detection& theirs, const Tolerances& allowed) {
  bool same = identity_of(ours) == identity_of(theirs);
  if (same) check_values(ours, theirs, allowed, [&](const char*, double, double) { same = false; });
  return same;
}

std::string what_is_off(const Detection& ours, const Detection& theirs, const Tolerances& allowed) {
  std::string detail;
  const auto off = [&](const char* name, double a, double b) {
    detail += fmt::format("{}{} is {:.13g}, not {:.13g}", detail.empty() ? "" : "; ", name, a, b);
  };
  const auto exactly = [&](const char* name, auto field) {
    if (ours.*field == theirs.*field) return;
    off(name, static_cast<double>(ours.*field), static_cast<double>(theirs.*field));
  };
  exactly("fft_length", &Detection::fft_length);
  exactly("input", &Detection::input);
  exactly("beam", &Detection::beam);
  exactly("polarization", &Detection::polarization);
  exactly("channel", &Detection::channel);
  check_values(ours, theirs, allowed, off);
  return detail;
}

// A largest one-to-one pairing, by augmenting paths. Taking the first partner that fits would not
// do: it can use up the only partner of a later signal.
class Pairing {
 public:
  Pairing(std::span<const Detection> ours, std::span<const Detection> theirs,
          const Tolerances& allowed)
      : ours_{ours},
        theirs_{theirs},
        allowed_{allowed},
        partner_(ours.size(), unpaired),
        owner_(theirs.size(), unpaired),
        reached_from_(theirs.size(), unpaired),
        sorted_(theirs.size()) {
    for (std::size_t row = 0; row < std::min(ours.size(), theirs.size()); ++row) {
      if (are_partners(ours[row], theirs[row], allowed)) partner_[row] = owner_[row] = row;
    }
    if (std::ranges::count(partner_, unpaired) == 0) return;
    std::iota(sorted_.begin(), sorted_.end(), 0);
    std::ranges::sort(sorted_, {}, [&](std::size_t row) { return place_of(theirs_[row]); });
    for (std::size_t row = 0; row < ours.size(); ++row) {
      if (partner_[row] == unpaired) augment(row);
    }
  }

  [[nodiscard]] std::size_t partner_of_ours(std::size_t row) const { return partner_[row]; }
  [[nodiscard]] std::size_t partner_of_theirs(std::size_t row) const { return owner_[row]; }

 private:
  using Place = std::tuple<decltype(identity_of(Detection{})), double, double>;

  [[nodiscard]] Place place_of(const Detection& signal, int cells_up = 0,
                               double later_s = 0) const {
    return {identity_of(signal),
            std::floor(signal.start_frequency_hz / allowed_.frequency_hz) + cells_up,
            signal.time_s + later_s};
  }

  // The rows that may hold a partner, in one cell of frequency.
  [[nodiscard]] std::span<const std::size_t> near(const Detection& signal, int cells_up) const {
    const auto place = [&](std::size_t row) { return place_of(theirs_[row]); };
    const auto first =
        std::ranges::lower_bound(sorted_, place_of(signal, cells_up, -allowed_.time_s), {}, place);
    return {first,
            std::ranges::upper_bound(first, sorted_.end(),
                                     place_of(signal, cells_up, allowed_.time_s), {}, place)};
  }

  // Rows that a failed search reached stay marked, since no later path can lead through them.
  void augment(std::size_t start) {
    std::vector<std::size_t> queue{start};
    std::vector<std::size_t> reached;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const Detection& signal = ours_[queue[next]];
      for (const int cells_up : {0, -1, 1}) {
        for (const std::size_t row : near(signal, cells_up)) {
          if (reached_from_[row] != unpaired || !are_partners(signal, theirs_[row], allowed_)) {
            continue;
          }
          reached_from_[row] = queue[next];
          reached.push_back(row);
          if (owner_[row] == unpaired) {
            swap_along_path_to(row);
            for (const std::size_t marked : reached) reached_from_[marked] = unpaired;
            return;
          }
          queue.push_back(owner_[row]);
        }
      }
    }
  }

  void swap_along_path_to(std::size_t row) {
    while (row != unpaired) {
      owner_[row] = reached_from_[row];
      std::swap(row, partner_[reached_from_[row]]);
    }
  }

  std::span<const Detection> ours_;
  std::span<const Detection> theirs_;
  Tolerances allowed_;
  std::vector<std::size_t> partner_;       // of each of ours
  std::vector<std::size_t> owner_;         // of each of theirs
  std::vector<std::size_t> reached_from_;  // of each of theirs, in the current search
  std::vector<std::size_t> sorted_;        // theirs, by place_of()
};

// Rounding can put a signal that barely passes on either side. A triplet's weakest point and a
// carrier's limit are not stored, so they have no margin.
std::string margin_of(const Detection& signal, const io::Settings& settings) {
  const auto margin = io::traits_of(signal.kind).margin;
  const double ratio = margin != nullptr ? margin(signal, settings) : 0;
  if (!std::isfinite(ratio) || ratio < 1) return "";
  return fmt::format("{:.3f}% over its threshold", 100 * (ratio - 1));
}

// Each result holds only its signals that found no partner.
void list_leftovers(const io::Result& result, const io::Result& reference,
                    const Tolerances& allowed, std::vector<Difference>& differences) {
  const std::vector<Detection>& ours = result.detections;
  const std::vector<Detection>& theirs = reference.detections;
  const Pairing pairing{ours, theirs, roughly};
  for (std::size_t row = 0; row < theirs.size(); ++row) {
    const std::size_t partner = pairing.partner_of_theirs(row);
    if (partner == unpaired) {
      differences.push_back({Difference::Type::missing, false, theirs[row],
                             margin_of(theirs[row], reference.record.settings)});
    } else {
      differences.push_back({Difference::Type::off, false, theirs[row],
                             what_is_off(ours[partner], theirs[row], allowed)});
    }
  }
  for (std::size_t row = 0; row < ours.size(); ++row) {
    if (pairing.partner_of_ours(row) == unpaired) {
      differences.push_back({Difference::Type::extra, false, ours[row],
                             margin_of(ours[row], result.record.settings)});
    }
  }
}

void compare_best(const std::optional<Detection>& ours, const std::optional<Detection>& theirs,
                  const Tolerances& allowed, Comparison& comparison) {
  comparison.result_signals += ours ? 1 : 0;
  comparison.reference_signals += theirs ? 1 : 0;
  if (ours && theirs && are_partners(*ours, *theirs, allowed)) {
    ++comparison.paired;
  } else if (ours && theirs) {
    comparison.differences.push_back(
        {Difference::Type::off, true, *theirs, what_is_off(*ours, *theirs, allowed)});
  } else if (theirs) {
    comparison.differences.push_back({Difference::Type::missing, true, *theirs, ""});
  } else if (ours) {
    comparison.differences.push_back({Difference::Type::extra, true, *ours, ""});
  }
}

}  // namespace

Comparison compare(const io::Result& result, const io::Result& reference,
                   const Tolerances& tolerances) {
  Comparison comparison{.result_signals = result.detections.size(),
                        .reference_signals = reference.detections.size()};
  const Pairing pairing{result.detections, reference.detections, tolerances};
  io::Result ours_left{.record = {.settings = result.record.settings}};
  io::Result theirs_left{.record = {.settings = reference.record.settings}};
  for (std::size_t row = 0; row < result.detections.size(); ++row) {
    const std::size_t partner = pairing.partner_of_ours(row);
    if (partner == unpaired) ours_left.detections.push_back(result.detections[row]);
    comparison.same_order = comparison.same_order && partner == row;
  }
  for (std::size_t row = 0; row < reference.detections.size(); ++row) {
    if (pairing.partner_of_theirs(row) == unpaired)
      theirs_left.detections.push_back(reference.detections[row]);
  }
  comparison.paired = result.detections.size() - ours_left.detections.size();
  list_leftovers(ours_left, theirs_left, tolerances, comparison.differences);
  for (std::size_t kind = 0; kind < io::all_kinds.size(); ++kind) {
    compare_best(result.best[kind], reference.best[kind], tolerances, comparison);
  }
  return comparison;
}

}  // namespace multibeam::validate
