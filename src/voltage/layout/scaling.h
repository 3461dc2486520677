#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/settings/settings.h"

// The presets suit 2^20 samples at about 10 kHz. This fits them to recordings that are shorter or
// slower.
namespace multibeam::voltage {

struct Scaled {
  io::Settings settings;
  std::int64_t block_samples = 0;
  std::int64_t unit_samples = 0;   // any multiple of this can be a block
  std::vector<std::string> notes;  // what was changed, and why
};

std::int64_t fewest_searchable_samples(const io::Settings& settings);

// What `step_widening` = 0 stands for.
double usual_step_widening(const io::Settings& settings);

// A carrier that drifts far in one block needs wider subbands, with longer FFTs to match. Settings
// that name their own lengths are left alone.
io::Settings with_room_for_drift(io::Settings settings, double sample_rate_hz, double duration_s,
                                 bool scanning);

// `samples` is at least fewest_searchable_samples(). Gaussians need a block that is a power of two
// long, so a `scanning` recording gets one.
Scaled scale_settings(const io::Settings& settings, double sample_rate_hz, std::int64_t samples,
                      bool scanning);

// A tone is weakened by its own share of the flattening boxcar. A cut-out keeps the boxcar's width
// in hertz, so that its tones have the power that they had in the whole recording.
void flatten_as_wider_band(io::Settings& scaled, const io::Settings& asked, double sample_rate_hz);

}  // namespace multibeam::voltage
