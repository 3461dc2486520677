#include "src/sift/loans.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "src/sift/likeness.h"
#include "src/sift/relations.h"

namespace multibeam::sift {

bool may_borrow(const Event& event) { return is_carrier(event) && !event.removed; }

// Loans are lower limits, so a small one is enough where the power is known not to last.
double telling_debt(const Event& carrier) {
  return (is_fleeting(carrier) ? 0.05 : 0.35) * summed_power(carrier);
}

bool is_far_fainter(const Event& carrier, const Event& spike) {
  return 5 * carrier.excess < spike.excess;
}

std::vector<Loan> loans_to(const EventIndex& events, const Event& carrier, std::size_t effort) {
  std::vector<Loan> loans;
  events.search(surroundings(carrier), no_event, effort, [&](std::uint32_t other) {
    if (events[other].feed != carrier.feed) return;
    const double power = power_lent(events[other], carrier);
    if (power > 0) loans.push_back({other, power});
  });
  const auto spectrum = [&](const Loan& loan) {
    const Event& lender = events[loan.lender];
    return std::pair{is_spike(lender) ? no_event : loan.lender,
                     std::floor((lender.time_s - carrier.start_s()) * carrier.bandwidth_hz)};
  };
  std::ranges::sort(loans, {}, [&](const Loan& loan) {
    return std::tuple{spectrum(loan), -loan.power, loan.lender};
  });
  loans.erase(std::ranges::unique(loans, {}, spectrum).begin(), loans.end());
  return loans;
}

std::vector<std::uint32_t> owners_among(const EventIndex& events, const Event& carrier,
                                        std::span<const Loan> loans) {
  constexpr double wander_bins = 32;
  std::vector owners{std::ranges::max(loans, {}, &Loan::power).lender};
  const Event& chief = events[owners.front()];
  for (const Loan& loan : loans) {
    const Event& lender = events[loan.lender];
    const bool near =
        std::abs(lender.frequency_hz - chief.frequency_hz) <= wander_bins * wider_hz(lender, chief);
    const bool along =
        lender.bandwidth_hz <= 2 * carrier.bandwidth_hz && drifts_agree(lender, carrier);
    if (is_spike(lender) && (near || along)) owners.push_back(loan.lender);
  }
  return owners;
}

}  // namespace multibeam::sift
