#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "src/cutout/input_files.h"
#include "src/cutout/spectrogram.h"

// What lies along tracks in a run's inputs, voltages and filterbanks alike. Second looks and
// pictures are both made from it.
namespace multibeam::cutout {

struct PatchRequest {
  int input = 0;
  int beam = 0;
  SpectrogramRequest sky;           // in the times of that input
  std::optional<int> channel;       // unset: the nearest
  std::optional<int> polarization;  // unset: all
  std::optional<int> antenna;       // of an array: only that one's share of the beam
};

// Nothing if the track lies outside the recording.
std::optional<int> channel_for(const PatchRequest& request, const io::RecordingInfo& info);

// The data around one track.
struct Patch {
  const io::Filterbank* filterbank = nullptr;
  std::vector<Zoom> zooms;  // or else these, by polarisation

  // Of what was asked for, or of anything within that. The mean over polarisations.
  [[nodiscard]] Spectrogram spectrogram(const SpectrogramRequest& request) const;
};

// Calls `take` for each request, on several threads at once, unless its track is outside the band
// or its input cannot be had. Requests share their reading as far as memory allows.
using TakePatch = std::function<void(std::size_t index, const Patch& patch)>;
void cut_patches(std::span<const PatchRequest> requests, InputFiles& files,
                 const std::function<void()>& poll, const TakePatch& take);

// With columns_per_bin columns to a bin, and the track in the middle one.
Spectrogram fine_spectrogram(const Patch& patch, SpectrogramRequest request);

}  // namespace multibeam::cutout
