#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/recording.h"
#include "io/spectra/filterbank.h"
#include "src/source/source.h"

// What a simulated recording holds. docs/simulation.md defines each field.
namespace multibeam::simulate {

enum class Shape : std::uint8_t {
  tone,
  crossing,  // a tone whose power is a Gaussian in time: highest at time_s, width_s at half power
  pulses,    // a tone that is on for width_s, centred on time_s and on every period_s from there
  triplet,   // three such pulses, the middle one at time_s
  echo,      // noise as wide as the band, and the same noise again delay_s later
  dc,        // a constant of `amplitude` times the noise's
  lines,     // `count` tones over span_hz from offset_hz up, with drifts within ±drift_hz_s
  comb,      // `count` tones, spacing_hz apart from offset_hz up, whose mean strength is cn0_hz
};

// How a line's power is spread over frequency.
enum class LineProfile : std::uint8_t { gaussian, lorentzian, flat };

// Throws io::InputError.
LineProfile line_profile_named(std::string_view name);

enum class Scans : std::uint8_t { all, on, off };

struct Direction {
  double ra_deg = 0;
  double dec_deg = 0;
};

struct Signal {
  Shape shape = Shape::tone;
  double offset_hz = 0;  // from the first channel's centre, at time 0
  double drift_hz_s = 0;
  double cn0_hz = 0;  // power at its highest, over the noise power in one hertz; per polarisation
  double time_s = 0;
  double width_s = 0;
  double period_s = 0;
  double delay_s = 0;
  double amplitude = 0;
  double wander_hz = 0;  // the farthest that the frequency strays from its straight track
  double wander_s = 30;  // roughly how long one swing takes
  double start_s = 0;
  double end_s = std::numeric_limits<double>::infinity();
  std::vector<int> beams;          // empty: all of them
  std::vector<int> polarizations;  // empty: all of them
  std::int64_t count = 0;
  double span_hz = 0;
  Scans scans = Scans::all;
  std::optional<Direction> direction;  // in an array; without one, it is interference
  double width_hz = 0;                 // at half power; 0: a pure tone. cn0_hz is all of its power
  LineProfile profile = LineProfile::gaussian;
  double spacing_hz = 0;
};

struct PowerScene {
  io::FilterbankInfo info;
  double adds = 1;  // the powers that each pixel is the mean of
  bool bandpass = false;
  bool dc_spike = false;
};

// What a signal's offset_hz counts from.
inline double middle_channel_hz(const io::FilterbankInfo& info) {
  return info.frequency_hz(std::floor(static_cast<double>(info.channels) / 2));
}

// `info` then has antennas for its beams.
struct ArrayScene {
  // From the array's middle, in the Earth's frame: towards longitude 0, longitude 90° and north.
  std::vector<std::array<double, 3>> positions_m;
  Direction center;  // which the antennas track
  std::vector<io::Beam> beams;
};

struct Cadence {
  int scans = 6;
  double gap_s = 20;
};

struct Scene {
  // The noise recording to make. Under a background it only mirrors that recording.
  io::RecordingInfo info{.format = "simulated",
                         .sample_rate_hz = 9765.625,
                         .center_frequency_hz = {1420e6},
                         .beams = {io::Beam{}},
                         .samples = std::int64_t{1} << 20};
  std::filesystem::path background;  // a real recording that takes the place of the noise
  io::RecordingOverrides background_overrides;
  std::uint64_t seed = 1;
  std::vector<Signal> signals;
  std::optional<PowerScene> power;  // makes it a filterbank, whose band and span `info` mirrors
  std::optional<ArrayScene> array;
  std::optional<Cadence> cadence;  // `info` is then of one scan, and times count from the first
};

// Both throw io::InputError. A relative background is sought beside the scene's file.
Scene read_scene(const std::filesystem::path& path);
Scene parse_scene(std::string_view toml, const std::filesystem::path& origin);

// A scene's background of voltages. An array's signals go into its antennas. Throws io::InputError.
source::SourcePointer open_background(const Scene& scene);

// What each seed is derived for.
enum class Purpose : std::uint8_t { noise, signal, antenna };

}  // namespace multibeam::simulate
