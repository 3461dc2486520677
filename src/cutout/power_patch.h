#pragma once

#include <functional>

#include "io/spectra/filterbank.h"
#include "src/cutout/spectrogram.h"

// Patches of a filterbank. What is damaged, or lies outside it, is NaN.
namespace multibeam::cutout {

struct PixelNoise {
  double mean = 0;
  double deviation = 0;
};

// Of the finite values, without the lines and bursts among them. NaN if there are none.
PixelNoise noise_among(std::span<const float> pixels);

// The same for a fine spectrogram, whose neighbouring columns share most of their noise.
PixelNoise noise_of(const Spectrogram& fine);

// Of some thousands of pixels around this place.
PixelNoise noise_near(const io::Filterbank& filterbank, double time_s, double frequency_hz);

// As spectrogram() gives for voltages. A column is the mean of
// about request.bin_hz of channels, and each row of the file is shifted by whole channels.
Spectrogram spectrogram(const io::Filterbank& filterbank, const SpectrogramRequest& request);

// With columns_per_bin columns to a bin. Each holds the channels around its place, in whatever
// shares of them fall in a bin.
Spectrogram fine_spectrogram(const io::Filterbank& filterbank, const SpectrogramRequest& request);

// The whole band, at up to so many times. A column shows its highest channel, so that a narrow line
// survives.
Spectrogram overview(const io::Filterbank& filterbank, int most_columns, int most_rows,
                     const std::function<void()>& poll);

}  // namespace multibeam::cutout
