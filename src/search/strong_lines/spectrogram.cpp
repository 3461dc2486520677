#include "src/search/strong_lines/spectrogram.h"

#include <array>
#include <cmath>
#include <numbers>
#include <tuple>

#include "kernels/median.h"
#include "kernels/noise.h"
#include "src/search/strong_lines/passband.h"

namespace multibeam::search::strong_lines {
namespace {

// Loops run in groups of a fixed size, which is what the compiler vectorises.
constexpr int group = 16;

// The median of noise powers is ln 2 of their mean.
float noise_of(std::vector<float>& powers) {
  return kernels::median_of(powers) / std::numbers::ln2_v<float>;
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

// Leaves out claimed cells, and those that noise would reach once in 20,000.
void add_noise_cells(const float* __restrict power, const float* __restrict level_scale, int count,
                     float* __restrict sums, float* __restrict counts) {
  for (int start = 0; start < count; start += group) {
    for (int i = 0; i < group; ++i) {
      const float value = power[start + i];
      const float is_noise =
          (value >= 0 ? 1.0F : 0.0F) * (value * level_scale[start + i] < 10 ? 1.0F : 0.0F);
      sums[start + i] += is_noise * value;
      counts[start + i] += is_noise;
    }
  }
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

void Spectrogram::transform_back() {
  inverse_.run(spectrum_.data(), windowed_.data());
  apply_window(windowed_.data(), window_.data(), length_, spectrum_.data());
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
  // Below this lies the rounding of the transform, not noise.
  least_noise_ = std::max(std::ranges::max(highest_of_frame_) * 1e-14F, 1e-30F);
  measure_noise();
  std::ranges::fill(gain_, 1.0F);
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

// The median in each band, over cells that are scattered through the block.
std::vector<float> Spectrogram::noise_by_band(int band_bins, int cells_per_band) const {
  const int taken_frames = (frames_ - 2) / frame_step_;
  std::vector<float> levels(length_ / band_bins);
  std::vector<float> powers(cells_per_band);
  for (int band = 0; band < std::ssize(levels); ++band) {
    for (int i = 0; i < cells_per_band; ++i) {
      const int frame = frame_step_ * (1 + i * taken_frames / cells_per_band);
      const auto bin = static_cast<int>(kernels::random_word(band, i) >> 40) & (band_bins - 1);
      powers[i] = cell(frame, band * band_bins + bin);
    }
    levels[band] = std::max(noise_of(powers), least_noise_);
  }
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
      level_scale_[bin] = 1 / ceiling;
    }
  }
}

void Spectrogram::refine_noise() {
  std::vector<float> sums(length_), counts(length_);
  for (int frame = frame_step_; !is_end(frame); frame += frame_step_) {
    if (gain_[frame] != 1) continue;
    add_noise_cells(row(frame), level_scale_.data(), length_, sums.data(), counts.data());
  }
  const std::vector<float> levels = passband_of(sums, counts);
  for (std::size_t bin = 0; bin < levels.size(); ++bin) {
    noise_[bin] = std::max(levels[bin], least_noise_);
  }
}

// A level rests on some 36 bins of every other frame, and chance alone must not call for levelling.
bool Spectrogram::defeats_flattening(int boxcar_bins) const {
  const double scatter = 1.5 / std::sqrt(18.0 * frames_);
  return worst_flattening(noise_, boxcar_bins) > 1 + std::max(0.25, 7 * scatter);
}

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
  std::ranges::sort(found, {}, [](const Peak& peak) {
    return std::tuple{-peak.level, peak.frame, peak.bin};
  });
  return found;
}

void Spectrogram::claim(const Patch& patch) {
  float* power = row(patch.frame);
  for (int bin = patch.low; bin <= patch.high; ++bin) power[bin & (length_ - 1)] = -1;
}

}  // namespace multibeam::search::strong_lines
