#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "io/settings/settings.h"

namespace multibeam::io {

// Whether a work unit's header has a tag of the same name.
enum class InHeader : std::uint8_t { never, sometimes, always };

struct SettingKey {
  std::string_view name;
  InHeader in_header;
  std::variant<double Settings::*, std::int64_t Settings::*, bool Settings::*, KindSet Settings::*,
               std::vector<std::int64_t> Settings::*, std::vector<DriftRange> Settings::*>
      field;
  double lowest = 0;
  double highest = 0;
  bool power_of_two = false;  // or 0, where `lowest` allows it
};

inline constexpr double longest_setting_length = 1 << 22;
inline constexpr double widest_drift_hz_s = 1e6;

// Reading, checking, writing and recording settings all go by this table.
inline constexpr std::array setting_keys{
    SettingKey{"kinds", InHeader::never, &Settings::kinds},
    SettingKey{"fft_lengths", InHeader::never, &Settings::fft_lengths},
    SettingKey{"drift_ranges", InHeader::never, &Settings::drift_ranges},
    SettingKey{"chirp_resolution", InHeader::always, &Settings::chirp_resolution, 1e-3, 1e6},
    SettingKey{"step_widening", InHeader::never, &Settings::step_widening, 0, 16},
    SettingKey{"coherence_s", InHeader::never, &Settings::coherence_s, 1e-3, 1e6},
    SettingKey{"subband_hz", InHeader::never, &Settings::subband_hz, 1, 1e9},
    SettingKey{"block_s", InHeader::never, &Settings::block_s, 0, 1e7},
    SettingKey{"whole_scan_s", InHeader::never, &Settings::whole_scan_s, 0, 1e7},
    SettingKey{"bsmooth_chunk_size", InHeader::always, &Settings::bsmooth_chunk_size, 8,
               longest_setting_length, true},
    SettingKey{"bsmooth_boxcar_length", InHeader::always, &Settings::bsmooth_boxcar_length, 1,
               longest_setting_length},
    SettingKey{"strong_line_thresh", InHeader::never, &Settings::strong_line_thresh, 0, 1e30},
    SettingKey{"merge", InHeader::never, &Settings::merge},
    SettingKey{"spike_thresh", InHeader::always, &Settings::spike_thresh, 1, 1e9},
    SettingKey{"carrier_thresh", InHeader::never, &Settings::carrier_thresh, 1, 700},
    SettingKey{"carrier_snr", InHeader::never, &Settings::carrier_snr, 0, 1e9},
    SettingKey{"follow_ups", InHeader::never, &Settings::follow_ups, 0, 1e6},
    SettingKey{"false_alarms", InHeader::never, &Settings::false_alarms, 0, 1e6},
    SettingKey{"max_curvature_hz_s2", InHeader::never, &Settings::max_curvature_hz_s2, -1, 1e3},
    SettingKey{"extra_doublings", InHeader::never, &Settings::extra_doublings, -8, 8},
    SettingKey{"max_width_hz", InHeader::never, &Settings::max_width_hz, -1, 1e9},
    SettingKey{"cadence", InHeader::never, &Settings::cadence},
    SettingKey{"autocorr_fftlen", InHeader::sometimes, &Settings::autocorr_fftlen, 0,
               longest_setting_length, true},
    SettingKey{"autocorr_thresh", InHeader::always, &Settings::autocorr_thresh, 1, 1e9},
    SettingKey{"gauss_pot_length", InHeader::always, &Settings::gauss_pot_length, 4, 1024},
    SettingKey{"gauss_power_thresh", InHeader::always, &Settings::gauss_power_thresh, 0, 1e9},
    SettingKey{"gauss_peak_power_thresh", InHeader::always, &Settings::gauss_peak_power_thresh, 0,
               1e9},
    SettingKey{"gauss_chi_sq_thresh", InHeader::always, &Settings::gauss_chi_sq_thresh, 0, 1e9},
    SettingKey{"gauss_null_chi_sq_thresh", InHeader::always, &Settings::gauss_null_chi_sq_thresh, 0,
               1e9},
    SettingKey{"pulse_thresh", InHeader::always, &Settings::pulse_thresh, 1, 700},
    SettingKey{"pulse_display_thresh", InHeader::always, &Settings::pulse_display_thresh, 0, 1e9},
    SettingKey{"pulse_beams", InHeader::always, &Settings::pulse_beams, 1e-3, 1e6},
    SettingKey{"pulse_min", InHeader::always, &Settings::pulse_min, 1, 1e9},
    SettingKey{"pulse_max", InHeader::always, &Settings::pulse_max, 1, 1e9},
    SettingKey{"pulse_fft_max", InHeader::always, &Settings::pulse_fft_max, 0, 1e9},
    SettingKey{"pulse_pot_length", InHeader::always, &Settings::pulse_pot_length, 0, 65536},
    SettingKey{"triplet_thresh", InHeader::always, &Settings::triplet_thresh, 1, 1e9},
    SettingKey{"triplet_min", InHeader::always, &Settings::triplet_min, 1, 1e9},
    SettingKey{"triplet_max", InHeader::always, &Settings::triplet_max, 1, 1e9},
    SettingKey{"pot_overlap_factor", InHeader::always, &Settings::pot_overlap_factor, 0, 1},
    SettingKey{"pot_t_offset", InHeader::always, &Settings::pot_t_offset, 0, 1e3},
    SettingKey{"pot_min_slew", InHeader::always, &Settings::pot_min_slew, 0, 1e3},
    SettingKey{"pot_max_slew", InHeader::always, &Settings::pot_max_slew, 0, 1e3},
    SettingKey{"max_signals", InHeader::sometimes, &Settings::max_signals, 0, 1e15},
};

}  // namespace multibeam::io
