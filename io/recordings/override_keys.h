#pragma once

#include <array>
#include <string_view>
#include <variant>

#include "io/recording.h"
#include "io/recordings/limits.h"
#include "io/text.h"

namespace multibeam::io {

struct OverrideKey {
  using Of = RecordingOverrides;

  std::string_view name;
  std::variant<std::optional<double> Of::*, std::optional<UtcTime> Of::*,
               std::optional<std::string> Of::*, std::optional<std::filesystem::path> Of::*,
               bool Of::*>
      field;
  std::string_view value_name;  // empty for a switch
  std::string_view help;
  // Of a number.
  double (*parse)(std::string_view) = nullptr;
  double lowest = 0;
  double highest = 0;
};

// The command line, Python and a result's record all go by this table.
inline constexpr std::array override_keys{
    OverrideKey{"sample_rate_hz", &RecordingOverrides::sample_rate_hz, "HZ",
                "Samples a second, such as 2.4MHz, if the file does not say or is wrong",
                parse_frequency_hz, limits::lowest_rate_hz, limits::highest_rate_hz},
    OverrideKey{"center_frequency_hz", &RecordingOverrides::center_frequency_hz, "HZ",
                "Sky frequency at the middle of the band, such as 1420.4MHz", parse_frequency_hz,
                -limits::highest_frequency_hz, limits::highest_frequency_hz},
    OverrideKey{"start_time", &RecordingOverrides::start_time, "TIME",
                "Time of the first sample, such as 2025-11-15T17:34:32Z"},
    OverrideKey{"datatype", &RecordingOverrides::datatype, "TYPE",
                "Sample type of a file with no header: cu8, ci8, ci16_le, cf32_le, ri16_le, ..."},
    OverrideKey{"sample_order", &RecordingOverrides::sample_order, "ORDER",
                "Order of DADA samples: TFP or TPF, slowest first, or an instrument such as UWB"},
    OverrideKey{"dataset", &RecordingOverrides::dataset, "NAME",
                "The HDF5 dataset, Digital RF channel, SigMF recording or VDIF threads to read"},
    OverrideKey{"beam_width_deg", &RecordingOverrides::beam_width_deg, "DEG",
                "Width of the beam at half power, in degrees", parse_angle_deg, 1e-9, 360},
    OverrideKey{"slew_deg_s", &RecordingOverrides::slew_deg_s, "DEG_S",
                "Degrees a second that the beam moves across the sky; 0 is tracking", parse_number,
                0, 360},
    OverrideKey{"ra_deg", &RecordingOverrides::ra_deg, "DEG",
                "Right ascension, in degrees or as hours:minutes:seconds", parse_ra_deg, 0, 360},
    OverrideKey{"dec_deg", &RecordingOverrides::dec_deg, "DEG",
                "Declination, in degrees or as degrees:minutes:seconds", parse_angle_deg, -90, 90},
    OverrideKey{"site", &RecordingOverrides::site, "NAME|LAT,LON,HEIGHT_M",
                "Where the telescope is, such as GBT, for barycentric frequencies"},
    OverrideKey{"beam_recipe", &RecordingOverrides::beam_recipe, "FILE.bfr5|FOLDER",
                "Form this recipe's beams from the antennas. In a folder, the OBSID picks it"},
    OverrideKey{"beam_convention", &RecordingOverrides::beam_convention, "seticore|blade",
                "Whose calibration the recipe holds, if the telescope's name does not tell"},
    OverrideKey{"swap_iq", &RecordingOverrides::swap_iq, "",
                "Exchange I and Q, which mirrors the band"},
    OverrideKey{"lower_sideband", &RecordingOverrides::lower_sideband, "",
                "Real samples are a lower sideband, which lies below the centre frequency"},
    OverrideKey{"allow_outside_links", &RecordingOverrides::allow_outside_links, "",
                "Let HDF5 links and SigMF paths lead out of the recording's folder"},
};

// Throws InputError.
void apply_override(RecordingOverrides& overrides, const OverrideKey& key, std::string_view text);

}  // namespace multibeam::io
