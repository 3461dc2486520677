#pragma once

#include "io/detection.h"
#include "src/cutout/track_patches.h"

// Narrow bands of an array. They are cut from each antenna, and steered afterwards.
namespace multibeam::cutout {

// zoom_in() for formed beams.
std::vector<Zoom> zoom_in_beams(const TunedStream& stream, std::span<const ZoomRequest> requests,
                                const std::function<void()>& poll);

// The excess power along one track, summed over polarisations.
struct ArrayPower {
  // In one unit, after calibration.
  double own_beam = 0;
  std::vector<double> beams;
  std::vector<double> antennas;
  std::vector<double> antenna_noises;  // 0 for a dead antenna
  double spectra = 0;                  // that each is the mean of, in all polarisations

  [[nodiscard]] int working_antennas() const;
  [[nodiscard]] double incoherent() const;
  // From 0 to the number of working antennas.
  [[nodiscard]] double coherent_ratio() const;
};

// Unset where the input is no array, cannot be had, or does not hold the track.
std::vector<std::optional<ArrayPower>> measure_in_array(std::span<const PatchRequest> requests,
                                                        const io::RunRecord& record,
                                                        InputFiles& files,
                                                        const std::function<void()>& poll);

// The track of a row, for that.
PatchRequest track_of(const io::Detection& row, const io::InputRecord& input);

}  // namespace multibeam::cutout
