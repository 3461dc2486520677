#pragma once

#include <vector>

#include "src/cutout/track_patches.h"
#include "src/report/contents.h"

// Which parts of which recordings show a candidate.
namespace multibeam::report {

// The candidate's own beam, with the other beams of its recording and the nearest other scans.
std::vector<cutout::PatchRequest> views_of(const io::Candidate& candidate,
                                           const io::RunRecord& record);

// A Gaussian's width, which its row gives in points of the block's profile.
double sigma_s(const io::Candidate& candidate, const io::InputRecord& input);

// The own view's waterfall as it was recorded, with no drift removed.
SpectrogramRequest as_recorded(const SpectrogramRequest& followed);

}  // namespace multibeam::report
