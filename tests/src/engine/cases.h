#pragma once

// Small blocks with every kind of signal, and settings under which noise alone fires each detector.

#include <cmath>

#include "io/settings/presets.h"
#include "tests/support/blocks.h"

namespace multibeam::test {

// A chirped path is allowed 0.01%.
inline constexpr double detector_tolerance = 1e-4;

struct Case {
  io::Settings settings = io::preset("full");
  engine::BlockShape shape{.samples = 1 << 16, .sample_rate_hz = 1024, .beam_width_deg = 0.05};

  Case() {
    settings.fft_lengths = {8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096};
    settings.drift_ranges = {{.limit_hz_s = 0.3}};
    settings.chirp_resolution = 2;
    settings.bsmooth_chunk_size = 4096;
    settings.bsmooth_boxcar_length = 1000;
    settings.spike_thresh = 10.5;
    settings.carrier_thresh = 7;
    settings.follow_ups = 0;  // the float64 search has none
    settings.autocorr_fftlen = 4096;
    settings.autocorr_thresh = 4.5;
    settings.gauss_peak_power_thresh = 2;
    settings.gauss_null_chi_sq_thresh = 1.5;
    settings.pulse_thresh = 11;
    settings.triplet_thresh = 5;
  }

  // Within the slews at which a work unit is fitted for Gaussians.
  Case& scanning() {
    shape.angle_range_deg = 0.41;
    return *this;
  }

  Case& work_unit() {
    shape.rules = io::seti_at_home_rules;
    shape.ifft_len = 8;
    settings.kinds.erase(io::Kind::carrier);
    settings.max_signals = 1 << 20;
    return *this;
  }

  [[nodiscard]] engine::Plan plan() const { return engine::make_plan(settings, shape); }

  [[nodiscard]] std::vector<std::complex<float>> samples(std::uint64_t seed = 1) const {
    TestBlock block{shape, seed};
    block.add_echo(150, 0.05F);
    block.add_tone(200.1, 0.125, 0.06);
    block.add_tone(-310, 0,
                   [](double time_s) { return 0.09 * std::exp(-std::pow(time_s - 20, 2) / 32); });
    block.add_tone(96, 0, [](double time_s) { return std::fmod(time_s, 1.3) < 0.06 ? 0.4 : 0; });
    return block.samples;
  }
};

}  // namespace multibeam::test
