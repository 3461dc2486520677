#pragma once

#include <span>
#include <vector>

// The noise level across the band, closely enough to fill masks and to level the band by.
namespace multibeam::voltage::strong_lines {

// The median of the nine around each of these means.
std::vector<float> running_medians(std::span<const float> means);

// A level for each bin, from Waterfall::noise_means(). It is a running median over 36 bins, which
// passes over lines and keeps the shape of a filter's edge. Bins with no mean take their
// neighbours' level. Empty if none has one.
std::vector<float> passband_of(std::span<const float> all_means);

// The most that any bin stands over the mean of the `boxcar_bins` around it. That is how far the
// engine's flattening would leave its noise too high.
double worst_flattening(std::span<const float> noise, int boxcar_bins);

// By how much that may pass 1 before the band is levelled.
double tolerated_excess(int frames);

}  // namespace multibeam::voltage::strong_lines
