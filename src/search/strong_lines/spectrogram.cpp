#include "src/search/strong_lines/spectrogram.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/noise.h"

namespace multibeam::search::strong_lines {
namespace {

// Loops run in groups of a fixed size, which is what the compiler vectorises.
constexpr int group = 16;

// The median of noise powers is ln 2 of their mean.
float noise_of(std::vector<float>& powers) {
  const auto middle = powers.begin() + std::ssize(powers) / 2;
  std::nth_element(powers.begin(), middle, powers.end());
  return *middle / std::numbers::ln2_v<float>;
}

void apply_window(const Complex* __restrict in, const float* __restrict window, int count,
                  Complex* __restrict out) {
  const auto* from = reinterpret_cast<const float*>(in);
  auto* to = reinterpret_cast<float*>(out);
  for (int start = 0; start < count; start += group) {
    for (int i = 0; i < group; ++i) {
      to[2 * (start + i)] = from[2 * (start + i)] * window[start + i];
      to[2 * (start + i) + 1] = from[2 * (start + i) + 1] * window[start + i];
    }
  }
}

// Returns the highest.
float take_power(const Complex* __restrict spectrum, int count, float* __restrict power) {
  const auto* parts = reinterpret_cast<const float*>(spectrum);
  std::array<float, group> highest{};
  for (int start = 0; start < count; start += group) {
    for (int i = 0; i < group; ++i) {
      const float real = parts[2 * (start + i)];
      const float imag = parts[2 * (start + i) + 1];
      const float value = real * real + imag * imag;
      power[start + i] = value;
      highest[i] = value > highest[i] ? value : highest[i];
    }
  }
  return std::ranges::max(highest);
}

}  // namespace

Spectrogram::Spectrogram(int length, std::int64_t samples)
    : length_{length},
      frames_{static_cast<int>(samples / (length / 2)) + 1},
      forward_{{.length = length}},
      inverse_{{.length = length, .direction = kernels::cpu::FftDirection::inverse}},
      window_(length),
      windowed_(length),
      spectrum_(length),
      noise_(length),
      level_scale_(length),
      gain_(frames_),
      highest_of_frame_(frames_) {
  // The Vorbis window. Its signs alternate, which moves 0 Hz to the middle bin.
  for (int i = 0; i < length; ++i) {
    const double hann = std::pow(std::sin(std::numbers::pi * (i + 0.5) / length), 2);
    window_[i] = static_cast<float>(std::sin(std::numbers::pi / 2 * hann) * (i % 2 == 0 ? 1 : -1));
  }
}

void Spectrogram::transform(std::span<const Complex> samples, int frame) {
  for (int half = 0; half < 2; ++half) {
    const std::int64_t first = std::int64_t{frame + half - 1} * hop();
    Complex* out = &windowed_[half * hop()];
    if (first < 0 || first >= std::ssize(samples)) {
      std::fill_n(out, hop(), Complex{});
    } else {
      apply_window(&samples[first], &window_[half * hop()], hop(), out);
    }
  }
  forward_.run(windowed_.data(), spectrum_.data());
}

void Spectrogram::take_frames(std::span<const Complex> samples, int first_frame) {
  for (int frame = first_frame; frame < frames_; frame += 2) {
    transform(samples, frame);
    highest_of_frame_[frame] = take_power(spectrum_.data(), length_, row(frame));
  }
}

void Spectrogram::survey(std::span<const Complex> samples) {
  power_.resize(static_cast<std::size_t>(frames_) * length_);
  std::ranges::fill(highest_of_frame_, 0.0F);
  frame_step_ = 2;
  take_frames(samples, 0);
  highest_power_ = std::ranges::max(highest_of_frame_);
  measure_noise(384);
  measure_gains(0);
}

void Spectrogram::complete(std::span<const Complex> samples) {
  frame_step_ = 1;
  take_frames(samples, 1);
  measure_gains(1);
}

float Spectrogram::probe(std::span<const Complex> samples, int frame, int bin) {
  transform(samples, frame);
  return std::norm(spectrum_[std::clamp(bin, 0, length_ - 1)]);
}

// The median in each band, over unclaimed cells that are scattered through the block.
std::vector<float> Spectrogram::noise_by_band(int band_bins, int cells_per_band) const {
  const int bands = length_ / band_bins;
  const int taken_frames = (frames_ - 2) / frame_step_;
  // Below this lies the rounding of the transform, not noise.
  const float least = std::max(highest_power_ * 1e-14F, 1e-30F);
  std::vector<float> measured(bands);
  std::vector<float> powers;
  for (int band = 0; band < bands; ++band) {
    powers.clear();
    for (int i = 0; i < cells_per_band; ++i) {
      const int frame = frame_step_ * (1 + i * taken_frames / cells_per_band);
      const auto bin = static_cast<int>(kernels::random_word(band, i) >> 40) & (band_bins - 1);
      const float value = cell(frame, band * band_bins + bin);
      if (value >= 0) powers.push_back(value);
    }
    const bool enough = std::ssize(powers) >= cells_per_band / 16;
    measured[band] = enough ? std::max(noise_of(powers), least) : 0;
  }
  // A band that lines have claimed whole takes the level of the quieter of the nearest others.
  std::vector<float> filled = measured;
  for (int band = 0; band < bands; ++band) {
    for (int away = 1; filled[band] == 0 && away < bands; ++away) {
      const float below = measured[std::max(band - away, 0)];
      const float above = measured[std::min(band + away, bands - 1)];
      filled[band] = below > 0 && above > 0 ? std::min(below, above) : below + above;
    }
    if (filled[band] == 0) filled[band] = noise_[band * band_bins];
  }
  return filled;
}

// Wide bands are not raised by a line's skirts, and narrow ones follow the passband into its dips.
void Spectrogram::measure_noise(int cells_per_band) {
  const int wide_bins = std::max(length_ / 64, group);
  const int narrow_bins = wide_bins / 4;
  const std::vector<float> wide = noise_by_band(wide_bins, cells_per_band);
  const bool is_flat = std::ranges::max(wide) < 2 * std::ranges::min(wide);
  const std::vector<float> narrow = is_flat ? wide : noise_by_band(narrow_bins, 128);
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
      level_scale_[bin] = 1 / ceiling;
    }
  }
}

void Spectrogram::refine_noise() { measure_noise(2048); }

void Spectrogram::measure_gains(int first_frame) {
  const int step = std::max(length_ / 128, 1);
  std::vector<float> shares;
  for (int frame = first_frame; frame < frames_; frame += 2) {
    shares.clear();
    for (int bin = 0; bin < length_; bin += step) shares.push_back(cell(frame, bin) / noise_[bin]);
    const float gain = noise_of(shares);
    gain_[frame] = gain > 1.6F || (gain < 0.6F && !is_end(frame)) ? gain : 1;
  }
}

std::vector<Spectrogram::Peak> Spectrogram::peaks(float level) const {
  const float highest_scale = std::ranges::max(level_scale_);
  std::vector<Peak> found;
  for (int frame = frame_step_; !is_end(frame); frame += frame_step_) {
    const float least = level * loudness(frame);
    if (highest_of_frame_[frame] * highest_scale < least) continue;
    const float* power = &cell(frame, 0);
    const float* scale = level_scale_.data();
    for (int start = 0; start < length_; start += group) {
      int passing = 0;
      for (int i = 0; i < group; ++i) passing += power[start + i] * scale[start + i] >= least;
      for (int bin = start; passing > 0 && bin < start + group; ++bin) {
        const bool is_top =
            power[bin] > this->power(frame, bin - 1) && power[bin] >= this->power(frame, bin + 1);
        const float height = power[bin] * scale[bin];
        if (is_top && height >= least) found.push_back({height, frame, bin});
      }
    }
  }
  std::ranges::stable_sort(found, std::greater{}, &Peak::level);
  return found;
}

void Spectrogram::claim(const Patch& patch) {
  float* power = row(patch.frame);
  for (int bin = patch.low; bin <= patch.high; ++bin) power[bin & (length_ - 1)] = -1;
}

// Leaves in windowed_ what must be added to the frame's samples.
void Spectrogram::keep_difference(int frame, std::span<const Patch> patches, std::uint64_t seed) {
  // Frames overlap by half, so noise made in them comes out at half its power. The fill errs low:
  // too much would itself be a line.
  constexpr float fill_share = 2 * 0.95F;
  std::vector<float> keep(length_, 1.0F);
  for (const Patch& patch : patches) {
    for (int bin = patch.low; bin <= patch.high; ++bin) {
      keep[bin & (length_ - 1)] = std::min(keep[bin & (length_ - 1)], patch.keep);
    }
  }
  const float scale = 1.0F / static_cast<float>(length_);
  const float fill_gain = fill_share * std::min(gain_[frame], 1.0F);
  for (int low = 0; low < length_;) {
    const bool masked = keep[low] < 1;
    int end = low + 1;
    while (end < length_ && (keep[end] < 1) == masked) ++end;
    const std::span<Complex> run{&windowed_[low], static_cast<std::size_t>(end - low)};
    if (masked) {
      kernels::fill_noise(seed, std::int64_t{frame} * length_ + low, 1, run);
      for (int bin = low; bin < end; ++bin) {
        const float fill = std::sqrt(fill_gain * noise_[bin] * (1 - keep[bin] * keep[bin]));
        spectrum_[bin] = scale * ((keep[bin] - 1) * spectrum_[bin] + fill * windowed_[bin]);
      }
    } else {
      std::fill_n(&spectrum_[low], run.size(), Complex{});
    }
    low = end;
  }
  inverse_.run(spectrum_.data(), windowed_.data());
}

void Spectrogram::erase(std::span<Complex> samples, std::vector<Patch> patches,
                        std::uint64_t seed) {
  std::ranges::sort(patches, {}, &Patch::frame);
  // A frame's second half is held back until the next frame has read those samples.
  std::vector<Complex> held(hop());
  bool holding = false;
  for (int frame = 0; frame < frames_; ++frame) {
    const auto own = std::ranges::equal_range(patches, frame, {}, &Patch::frame);
    if (!own.empty()) {
      transform(samples, frame);
      keep_difference(frame, own, seed);
      apply_window(windowed_.data(), window_.data(), length_, spectrum_.data());
    }
    if (frame > 0) {
      Complex* out = &samples[std::int64_t{frame - 1} * hop()];
      for (int i = 0; holding && i < hop(); ++i) out[i] += held[i];
      for (int i = 0; !own.empty() && i < hop(); ++i) out[i] += spectrum_[i];
    }
    holding = !own.empty();
    if (holding) std::copy_n(&spectrum_[hop()], hop(), held.begin());
  }
}

}  // namespace multibeam::search::strong_lines
