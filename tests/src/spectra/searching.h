#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "io/settings/settings_text.h"
#include "src/run/run.h"
#include "src/simulate/filterbank.h"
#include "src/spectra/filterbank_search.h"
#include "tests/src/spectra/devices.h"

namespace multibeam::spectra {

using Rows = std::vector<io::Detection>;

// Green Bank's finest product, which is the simulation's default.
inline constexpr double channel_hz = 187.5e6 / 0x1p26;
inline constexpr double row_s = 51 / channel_hz;
inline constexpr double center_hz = 1420e6;

struct Tone {
  double offset_hz = 0;  // at the middle time
  double drift_hz_s = 0;
  double sigmas = 0;
  int rows = 16;

  [[nodiscard]] double smear() const { return std::abs(drift_hz_s) * row_s / channel_hz; }

  // Its `sigmas` are right to a few percent, if it drifts or lies on a channel's centre.
  [[nodiscard]] std::string toml() const {
    const double squares = drift_hz_s == 0 ? 1 : 1 / std::hypot(smear() + 0.45, 1.35);
    return fmt::format("[[signal]]\nkind = 'tone'\noffset_hz = {}\ndrift_hz_s = {}\ncn0_hz = {}\n",
                       offset_hz - drift_hz_s * rows * row_s / 2, drift_hz_s,
                       sigmas * channel_hz / std::sqrt(102 * rows * squares));
  }

  [[nodiscard]] bool matches(const io::Detection& row) const {
    const double near_hz = channel_hz * (1 + smear() / 2);
    return std::abs(row.frequency_hz - center_hz - offset_hz) < near_hz &&
           std::abs(row.drift_hz_s - drift_hz_s) * rows * row_s / 2 < 2 * near_hz;
  }
};

inline std::shared_ptr<const io::Filterbank> simulated(std::string toml,
                                                       const std::vector<Tone>& tones = {}) {
  for (const Tone& tone : tones) toml += tone.toml();
  return simulate::make_filterbank(simulate::parse_scene(toml, "scene.toml"));
}

inline constexpr const char* small_band = "[filterbank]\nchannels_per_coarse = 65536\n";

class Searching : public OnEachDevice {
 protected:
  // Noise then passes about once in a thousand searches of the small band.
  Searching() { settings("carrier_thresh = 24"); }

  void settings(const std::string& toml) {
    request.settings = {};
    request.settings.add_text(toml, "");
  }

  Rows search(run::Input input, const std::string& device = GetParam()) {
    request.inputs = {std::move(input)};
    request.resources.device = device;
    Rows rows;
    const auto keep = [&](auto found) { rows.insert(rows.end(), found.begin(), found.end()); };
    outcome = run::run_search(open_search, request, {.found = keep});
    return rows;
  }

  Rows search(std::shared_ptr<const io::Filterbank> filterbank) {
    return search({.filterbank = std::move(filterbank)}, GetParam());
  }

  // With change(row, channel, power) applied to each pixel.
  template <class Change>
  Rows search_changed(const io::Filterbank& filterbank, const Change& change) {
    const io::FilterbankInfo& info = filterbank.info();
    std::vector<float> power = filterbank.read({0, info.channels, 0, info.rows});
    for (std::int64_t at = 0; at < std::ssize(power); ++at) {
      change(at / info.channels, at % info.channels, power[at]);
    }
    return search(io::filterbank_of(info, power));
  }

  static void expect_each_once(const Rows& rows, const std::vector<Tone>& tones) {
    std::string found;
    for (const io::Detection& row : rows) {
      found += fmt::format("\n{:.1f} Hz, {:.3f} Hz/s, {:.1f} Hz wide, snr {:.1f}",
                           row.frequency_hz - center_hz, row.drift_hz_s, row.width_hz, row.snr);
    }
    EXPECT_EQ(rows.size(), tones.size()) << found;
    for (const Tone& tone : tones) {
      EXPECT_EQ(std::ranges::count_if(rows, [&](const auto& row) { return tone.matches(row); }), 1)
          << tone.offset_hz << " Hz, " << tone.drift_hz_s << " Hz/s";
    }
  }

  run::Request request;
  run::Outcome outcome;
};

}  // namespace multibeam::spectra
