// The part of Spectrogram that changes the samples.

#include <cmath>
#include <tuple>

#include "kernels/noise.h"
#include "src/search/strong_lines/spectrogram.h"

namespace multibeam::search::strong_lines {

// Turns spectrum_ into what must be added to it.
void Spectrogram::take_difference(int frame, std::span<const Patch> patches,
                                  std::span<const float> gains, std::uint64_t seed) {
  // Frames overlap by half, so noise made in them comes out at half its power. The fill errs low:
  // too much would itself be a line.
  constexpr float fill_share = 2 * 0.95F;
  const float fill_gain = fill_share * std::min(gain_[frame], 1.0F);
  Complex* wanted = windowed_.data();
  std::ranges::copy(spectrum_, wanted);
  std::vector<Complex> noise;
  for (std::size_t index = 0; index < patches.size(); ++index) {
    const Patch& patch = patches[index];
    noise.resize(std::min(patch.high - patch.low + 1, length_));
    kernels::fill_noise(kernels::derive_seed(seed, frame, index), 0, 1, noise);
    const float fill = fill_gain * (1 - patch.keep * patch.keep);
    for (int i = 0; i < std::ssize(noise); ++i) {
      const int bin = (patch.low + i) & (length_ - 1);
      wanted[bin] = patch.keep * wanted[bin] + std::sqrt(fill * noise_[bin]) * noise[i];
    }
  }
  // An end frame's splash must not be raised along with a stopband.
  const float highest_gain = is_end(frame) ? 1 : HUGE_VALF;
  for (std::size_t bin = 0; bin < gains.size(); ++bin) {
    wanted[bin] *= std::min(gains[bin], highest_gain);
  }
  const float scale = 1.0F / static_cast<float>(length_);
  for (int bin = 0; bin < length_; ++bin) spectrum_[bin] = scale * (wanted[bin] - spectrum_[bin]);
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
  // A frame's second half is held back until the next frame has read those samples.
  std::vector<Complex> held(hop());
  bool holding = false;
  for (int frame = 0; frame < frames_; ++frame) {
    const auto own = std::ranges::equal_range(patches, frame, {}, &Patch::frame);
    const bool changes = level_band || !own.empty();
    if (changes) {
      transform(samples, frame);
      take_difference(frame, own, gains, seed);
      transform_back();
    }
    if (frame > 0) {
      Complex* out = &samples[std::int64_t{frame - 1} * hop()];
      for (int i = 0; holding && i < hop(); ++i) out[i] += held[i];
      for (int i = 0; changes && i < hop(); ++i) out[i] += spectrum_[i];
    }
    holding = changes;
    if (holding) std::copy_n(&spectrum_[hop()], hop(), held.begin());
  }
}

}  // namespace multibeam::search::strong_lines
