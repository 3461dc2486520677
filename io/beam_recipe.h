#pragma once

#include <array>
#include <complex>
#include <filesystem>
#include <string>
#include <vector>

#include "io/recording.h"

namespace multibeam::io {

// What a .bfr5 file says about forming beams from an array's antennas.
struct BeamRecipe {
  int antennas = 0;
  int polarizations = 0;
  int channels = 0;
  std::vector<Beam> beams;
  std::vector<std::complex<float>> calibration;  // [channel][polarization][antenna]
  // These two are empty if the file's are absent or unreadable, and it has the antennas' positions.
  std::vector<double> unix_times_s;  // rising
  std::vector<double> delays_ns;     // [time][beam][antenna]; positive if the wave arrives early
  // These may be empty.
  std::vector<double> channels_ghz;
  std::vector<std::string> antenna_names;
  std::vector<std::array<double, 3>> positions_m;  // along the Earth's own axes, from any origin
  std::optional<Beam> phase_center;
  double ut1_less_utc_s = 0;
  std::string instrument;
  std::string telescope;
  std::string observation_id;  // it is only written
};

// Throws InputError.
BeamRecipe read_beam_recipe(const std::filesystem::path& path, bool allow_outside_links = false);

// Throws as OutputFile does.
void write_beam_recipe(const BeamRecipe& recipe, const std::filesystem::path& path, bool overwrite);

}  // namespace multibeam::io
