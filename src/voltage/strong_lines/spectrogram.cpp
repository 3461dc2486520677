#include "src/voltage/strong_lines/spectrogram.h"

#include <cmath>
#include <numbers>
#include <tuple>

#include "src/voltage/strong_lines/passband.h"

namespace multibeam::voltage::strong_lines {
namespace {

constexpr int group = kernels::Waterfall::scale_bins;

// The median of noise powers is ln 2 of their mean.
float noise_of(float median) { return median / std::numbers::ln2_v<float>; }

}  // namespace

Spectrogram::Spectrogram(kernels::Device& device, int length, std::int64_t samples)
    : device_{device},
      waterfall_{device.make_waterfall(length, samples)},
      length_{length},
      frames_{waterfall_->shape().frames},
      noise_(length),
      scales_(length / group),
      gain_(frames_) {}

void Spectrogram::survey(std::span<const Complex> samples) {
  // Below this lies the rounding of the transform, not noise.
  least_noise_ = std::max(waterfall_->take_even(samples.data()) * 1e-14F, 1e-30F);
  measure_noise();
  std::ranges::fill(gain_, 1.0F);
  measure_gains(0);
}

void Spectrogram::complete(std::span<const Complex> samples) {
  waterfall_->take_odd(samples.data());
  measure_gains(1);
}

void Spectrogram::release() {
  if (device_.is_cpu())
    waterfall_ = device_.make_waterfall(length_, std::int64_t{frames_ - 1} * hop());
}

std::vector<float> Spectrogram::noise_by_band(int band_bins, int cells_per_band) const {
  std::vector<float> levels = waterfall_->band_medians(band_bins, cells_per_band);
  for (float& level : levels) level = std::max(noise_of(level), least_noise_);
  return levels;
}

// Wide bands are not raised by a line's skirts, and narrow ones follow the passband into its dips.
void Spectrogram::measure_noise() {
  const int wide_bins = std::max(length_ / 64, group);
  const int narrow_bins = std::max(wide_bins / 4, group);
  const std::vector<float> wide = noise_by_band(wide_bins, 384);
  const bool is_flat = std::ranges::max(wide) < 2 * std::ranges::min(wide);
  const std::vector<float> narrow =
      is_flat || narrow_bins == wide_bins ? wide : noise_by_band(narrow_bins, 128);
  const auto at = [](const std::vector<float>& bands, int band) {
    return bands[std::clamp<std::ptrdiff_t>(band, 0, std::ssize(bands) - 1)];
  };
  const auto highest_around = [&](const std::vector<float>& bands, int bin) {
    const int band = bin / (length_ / static_cast<int>(bands.size()));
    return std::max({at(bands, band - 1), at(bands, band), at(bands, band + 1)});
  };
  for (int first = 0; first < length_; first += narrow_bins) {
    const float ceiling = std::min(highest_around(wide, first), highest_around(narrow, first));
    for (int bin = first; bin < first + narrow_bins; ++bin) {
      const int below = (bin + wide_bins / 2) / wide_bins - 1;
      const float along = static_cast<float>((bin + wide_bins / 2) % wide_bins) / wide_bins;
      noise_[bin] = std::min(std::lerp(at(wide, below), at(wide, below + 1), along), ceiling);
      scales_[bin / group] = 1 / ceiling;
    }
  }
}

void Spectrogram::refine_noise() {
  const std::vector<float> levels = passband_of(waterfall_->noise_means());
  for (std::size_t bin = 0; bin < levels.size(); ++bin) {
    noise_[bin] = std::max(levels[bin], least_noise_);
  }
}

bool Spectrogram::defeats_flattening(int boxcar_bins) const {
  return worst_flattening(noise_, boxcar_bins) > 1 + tolerated_excess(frames_);
}

void Spectrogram::measure_gains(int first_frame) {
  const int step = std::max(length_ / 128, 1);
  std::vector<float> some_noise;
  for (int bin = 0; bin < length_; bin += step) some_noise.push_back(noise_[bin]);
  const std::vector<float> medians = waterfall_->frame_medians(first_frame, some_noise);
  for (int frame = first_frame; frame < frames_; frame += 2) {
    const float gain = noise_of(medians[frame / 2]);
    gain_[frame] = gain > 1.6F || (gain < 0.6F && !is_end(frame)) ? gain : 1;
  }
  waterfall_->set_levels(scales_, gain_);
}

std::vector<Spectrogram::Peak> Spectrogram::peaks(float level) const {
  std::vector<Peak> found = waterfall_->peaks(level);
  const auto order = [](const Peak& peak) { return std::tuple{-peak.level, peak.frame, peak.bin}; };
  std::ranges::sort(found, {}, order);
  return found;
}

void Spectrogram::expect(std::span<const double> bins) const {
  std::vector<kernels::Cell> cells;
  for (int frame = 0; frame < frames_; ++frame) {
    if (bins[frame] > -1 && bins[frame] < length_) {
      cells.push_back({frame, static_cast<int>(bins[frame])});
    }
  }
  waterfall_->expect(cells);
}

void Spectrogram::erase(std::span<Complex> samples, std::vector<Patch> patches, bool level_band,
                        std::uint64_t seed) {
  std::ranges::sort(patches, {}, [](const Patch& patch) {
    return std::tuple{patch.frame, patch.low, patch.high, patch.keep};
  });
  std::vector<float> gains;
  if (level_band) {
    // The level that most of the passband has, even if that is under half of the band.
    gains = noise_;
    const auto typical = gains.end() - length_ / 4;
    std::ranges::nth_element(gains, typical);
    const float level = *typical;
    for (int bin = 0; bin < length_; ++bin) gains[bin] = std::sqrt(level / noise_[bin]);
  }
  waterfall_->erase(samples.data(), patches, noise_, gains, seed);
}

}  // namespace multibeam::voltage::strong_lines
