#pragma once

#include <cstdint>
#include <vector>

namespace multibeam::kernels {

// In the order that a pass reports them.
enum class Detector : std::uint8_t { spike, autocorr, gaussian, triplet, pulse, carrier };
inline constexpr int detector_count = 6;

// What a detector found, in indices of the block. A hit that is not `reported` only contends for
// the best of its kind; a detector may leave out any that cannot win.
struct Hit {
  struct Gaussian {
    float chisqr, null_chisqr, max_power;
  };
  struct Triplet {
    std::int32_t first, last;  // within the window
    std::int32_t middle;       // the hot point between them that this report stands for
  };
  struct Pulse {
    std::int32_t first_adds;  // 3, 4 or 5
    std::int32_t span;        // the first fold's period is span / (first_adds - 1)
    std::int32_t halvings;
    float limit;  // the mean that the highest bin had to pass
  };
  struct Carrier {
    std::int32_t slope_bins;  // see track_shift()
  };

  Detector detector;
  bool reported;
  std::uint8_t polarization;    // 0 for a carrier
  std::uint32_t pass;           // position in the search order
  std::uint32_t bin;            // of the FFT; for an autocorrelation, of the DCT
  std::uint32_t place;          // the spectrum, the Gaussian's offset, or the window's number
  float power;                  // pulse: the highest bin's mean, less 1; carrier: mean on the track
  float mean_power;             // gaussian, triplet, pulse
  float score;                  // `power`, except for Gaussians and pulses
  std::uint32_t profile_start;  // into HitBatch::profiles
  std::uint32_t profile_size;
  union {
    Gaussian gaussian;
    Triplet triplet;
    Pulse pulse;
    Carrier carrier;
  };
};

struct HitBatch {
  std::vector<Hit> hits;
  std::vector<std::uint8_t> profiles;
};

}  // namespace multibeam::kernels
