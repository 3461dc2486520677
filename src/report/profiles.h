#pragma once

#include "src/report/contents.h"

// The curves that go with a candidate's waterfalls. `followed` has its track in the middle column.
namespace multibeam::report {

// The spectra in which the candidate was on: all for a carrier, one for a spike, and so on.
std::vector<int> lit_rows(const io::Candidate& candidate, const io::InputRecord& input,
                          const Spectrogram& followed);

// The mean of those spectra, or of all if there are none.
Curve mean_spectrum(const Spectrogram& followed, const std::vector<int>& rows);

// Fills in the card's profile and fit.
void draw_profile(const io::Candidate& candidate, const io::InputRecord& input,
                  const Spectrogram& followed, const Zoom& zoom, Card& card);

}  // namespace multibeam::report
