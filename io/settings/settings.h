#pragma once

#include <cstdint>
#include <vector>

#include "io/kind.h"

namespace multibeam::io {

// Drift rates up to ±limit_hz_s are tried at these FFT lengths.
struct DriftRange {
  double limit_hz_s = 0;
  std::vector<std::int64_t> fft_lengths;  // empty: all of them
  bool operator==(const DriftRange&) const = default;
};

// Everything that decides what a search finds. A field's name is its key in a settings file; those
// that SETI@home also has keep the name of its header tag. The presets hold the default values.
struct Settings {
  KindSet kinds;
  std::vector<std::int64_t> fft_lengths;  // powers of two from 8, ascending
  std::vector<DriftRange> drift_ranges;
  double chirp_resolution = 0;  // bins of smear between neighbouring drift rates
  double step_widening = 0;     // of those, where no detector watches a bin; 0: to suit the search
  double coherence_s = 0;       // longest time that the drift grid holds a tone in one bin

  double subband_hz = 0;    // a wider recording is cut into subbands sampled at about this rate
  double block_s = 0;       // 0: 2^20 samples of a subband, or what the recording can support
  double whole_scan_s = 0;  // with no block_s, a recording up to this long is one block

  std::int64_t bsmooth_chunk_size = 0;
  std::int64_t bsmooth_boxcar_length = 0;

  double strong_line_thresh = 0;  // 0: strong lines are left in
  bool merge = false;             // near-copies become one row

  double spike_thresh = 0;
  double carrier_thresh = 0;         // -ln of the chance that noise passes on one track
  double carrier_snr = 0;            // in sigmas; if not 0, it takes the place of carrier_thresh
  std::int64_t follow_ups = 0;       // weak carriers of a block that are followed coherently
  double false_alarms = 0;           // among those, in a whole scan
  double max_curvature_hz_s2 = 0;    // negative: what the Earth's rotation gives
  std::int64_t extra_doublings = 0;  // of the longest FFT length
  // Of a line in a filterbank; negative: 10 kHz, or 32 channels if that is more. It starts as in
  // the presets, so that a record or a fingerprint from before this key matches the default search.
  double max_width_hz = -1;
  bool cadence = false;  // also seek lines that only several scans together show

  std::int64_t autocorr_fftlen = 0;
  double autocorr_thresh = 0;

  std::int64_t gauss_pot_length = 0;
  double gauss_power_thresh = 0;
  double gauss_peak_power_thresh = 0;
  double gauss_chi_sq_thresh = 0;
  double gauss_null_chi_sq_thresh = 0;

  double pulse_thresh = 0;
  double pulse_display_thresh = 0;
  double pulse_beams = 0;
  std::int64_t pulse_min = 0;
  std::int64_t pulse_max = 0;
  std::int64_t pulse_fft_max = 0;
  std::int64_t pulse_pot_length = 0;

  double triplet_thresh = 0;
  std::int64_t triplet_min = 0;
  std::int64_t triplet_max = 0;

  double pot_overlap_factor = 0;
  double pot_t_offset = 0;
  double pot_min_slew = 0;  // degrees a second
  double pot_max_slew = 0;

  std::int64_t max_signals = 0;  // only a work unit stops there; 0: no limit

  bool operator==(const Settings&) const = default;
};

}  // namespace multibeam::io
