#pragma once

#include "io/detection.h"
#include "src/cutout/track_patches.h"

// How a signal's power is spread over an array's antennas and beams.
namespace multibeam::cutout {

// The excess power along one track, summed over polarisations.
struct ArrayPower {
  // In one unit, after calibration.
  double own_beam = 0;
  std::vector<double> beams;  // if they were asked for
  std::vector<double> antennas;
  std::vector<double> antenna_noises;  // 0 for a dead antenna
  double spectra = 0;                  // that each is the mean of, in all polarisations

  [[nodiscard]] int working_antennas() const;
  [[nodiscard]] double incoherent() const;
  // From 0 to the number of working antennas.
  [[nodiscard]] double coherent_ratio() const;
};

enum class Beams : std::uint8_t { own, all };

// Along the track of each row. Unset where the input is no array, cannot be had, or does not hold
// it.
std::vector<std::optional<ArrayPower>> measure_in_array(std::span<const io::Detection> rows,
                                                        Beams beams, InputFiles& files,
                                                        const std::function<void()>& poll);

}  // namespace multibeam::cutout
