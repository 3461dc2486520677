#pragma once

#include <optional>
#include <vector>

#include "src/report/contents.h"

// Which parts of which recordings show a candidate.
namespace multibeam::report {

struct View {
  Panel panel;
  int channel = 0;
  double tuning_offset_hz = 0;
  std::vector<int> polarizations;
  // Its frequencies count from the channel's 0 Hz. Unset if the track is outside the recording.
  std::optional<SpectrogramRequest> request;
};

// The candidate's own beam, with the other beams of its recording and the nearest other scans.
std::vector<View> views_of(const io::Candidate& candidate, const io::RunRecord& record);

// A Gaussian's width, which its row gives in points of the block's profile.
double sigma_s(const io::Candidate& candidate, const io::InputRecord& input);

// The own view's waterfall as it was recorded, with no drift removed.
SpectrogramRequest as_recorded(const SpectrogramRequest& followed);

// What must be read for both.
ZoomRequest zoom_for(const SpectrogramRequest& followed, bool own);

}  // namespace multibeam::report
