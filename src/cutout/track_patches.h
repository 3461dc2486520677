#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "src/cutout/input_files.h"
#include "src/cutout/spectrogram.h"

// Power along tracks in a run's inputs, voltages and filterbanks alike.
namespace multibeam::cutout {

// Neighbouring columns overlap, so that a tone loses almost nothing between two.
inline constexpr int columns_per_bin = 4;

struct PatchRequest {
  int input = 0;
  int beam = 0;
  SpectrogramRequest sky;  // with a sky frequency, and the times of that input
};

std::vector<ZoomRequest> zooms_for(std::span<const PatchRequest> requests);

// Requests that one reading serves.
struct StreamRequests {
  int input = 0;
  io::StreamIndex stream;
  double tuning_offset_hz = 0;
  std::vector<std::size_t> indices;
  std::vector<PatchRequest> tuned;  // with frequencies from the stream's 0 Hz
};

// By input. What lies outside its recording is left out.
std::vector<StreamRequests> group_by_stream(std::span<const PatchRequest> requests,
                                            const io::RunRecord& record);

// The mean over polarisations, with the track in the middle column. Unset where the track is
// outside the band, or the input cannot be had. Each stream is read once.
std::vector<std::optional<Spectrogram>> cut_patches(std::span<const PatchRequest> requests,
                                                    const io::RunRecord& record, InputFiles& files,
                                                    const std::function<void()>& poll);

}  // namespace multibeam::cutout
