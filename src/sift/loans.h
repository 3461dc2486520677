#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "src/sift/event_index.h"

// A straight track gathers power from whatever it crosses or touches. These are its accounts.
namespace multibeam::sift {

struct Loan {
  std::uint32_t lender;  // its position in the index
  double power;
};

// Whether it is a carrier that the engine found, and not a line that was traced.
bool may_borrow(const Event& event);

// A carrier that owes this much to others is no signal apart from them.
double telling_debt(const Event& carrier);

// Whether a spike is too bright to come from the carrier's tone alone.
bool is_far_fainter(const Event& carrier, const Event& spike);

// What lies on a carrier's track: stronger carriers, and the best spike in each of its spectra.
std::vector<Loan> loans_to(const EventIndex& events, const Event& carrier, std::size_t effort);

// The lenders that are one signal with a borrower: the chief one, and the spikes near that or along
// the borrower's track. The others may be lines that it merely crosses. `loans` is not empty.
std::vector<std::uint32_t> owners_among(const EventIndex& events, const Event& carrier,
                                        std::span<const Loan> loans);

}  // namespace multibeam::sift
