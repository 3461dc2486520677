#include "kernels/cpu/waterfall.h"

#include <array>
#include <cmath>
#include <numeric>

#include "kernels/cpu/fft.h"
#include "kernels/cpu/levels.h"
#include "kernels/cpu/pages.h"
#include "kernels/median.h"

namespace multibeam::kernels::cpu {
namespace {

// Loops run in groups of a fixed size, which is what the compiler vectorises.
constexpr int group = Waterfall::scale_bins;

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

void add_noise_cells(const float* __restrict power, const float* __restrict scales, int count,
                     float* __restrict sums, float* __restrict counts) {
  for (int start = 0; start < count; start += group) {
    for (int i = 0; i < group; ++i) {
      const float value = power[start + i];
      const bool is_quiet = value * scales[start / group] < Waterfall::loudest_noise;
      const float is_noise = (value >= 0 ? 1.0F : 0.0F) * (is_quiet ? 1.0F : 0.0F);
      sums[start + i] += is_noise * value;
      counts[start + i] += is_noise;
    }
  }
}

// Returns the sum of the powers.
float add_to_outline(const Complex* __restrict spectrum, int count, float* __restrict sums,
                     float* __restrict highest) {
  const auto* parts = reinterpret_cast<const float*>(spectrum);
  std::array<float, group> totals{};
  for (int start = 0; start < count; start += group) {
    for (int i = 0; i < group; ++i) {
      const int bin = start + i;
      const float value = parts[2 * bin] * parts[2 * bin] + parts[2 * bin + 1] * parts[2 * bin + 1];
      sums[bin] += value;
      totals[i] += value;
      highest[bin] = value > highest[bin] ? value : highest[bin];
    }
  }
  return std::reduce(totals.begin(), totals.end());
}

class CpuWaterfall final : public Waterfall {
 public:
  CpuWaterfall(int length, std::int64_t samples)
      : Waterfall{length, samples},
        length_{length},
        forward_{{.length = length}},
        inverse_{{.length = length, .direction = FftDirection::inverse}},
        window_{make_window()},
        windowed_(length),
        spectrum_(length),
        highest_of_frame_(shape_.frames) {}

  float take_even(const Complex* samples) override {
    if (!pages_) pages_ = map_pages(sizeof(float) * shape_.frames * length_);
    cells_ = reinterpret_cast<float*>(pages_.get());
    std::ranges::fill(highest_of_frame_, 0.0F);
    take(samples, 0);
    return std::ranges::max(highest_of_frame_);
  }

  void take_odd(const Complex* samples) override { take(samples, 1); }

  std::vector<float> probe(const Complex* samples, std::span<const Cell> cells) override {
    std::vector<float> powers;
    for (const Cell& cell : cells) {
      transform(samples, cell.frame);
      powers.push_back(std::norm(spectrum_[cell.bin]));
    }
    return powers;
  }

  std::vector<Outline> outlines(std::span<const Complex* const> series) override {
    std::vector<Outline> all;
    for (const Complex* samples : series) all.push_back(outline_of(samples));
    return all;
  }

  std::vector<float> band_medians(int band_bins, int cells) override {
    std::vector<float> medians(length_ / band_bins);
    std::vector<float> powers(cells);
    for (int band = 0; band < std::ssize(medians); ++band) {
      for (int i = 0; i < cells; ++i) {
        const Cell cell = shape_.scattered(band, band_bins, i, cells);
        powers[i] = row(cell.frame)[cell.bin];
      }
      medians[band] = median_of(powers);
    }
    return medians;
  }

  std::vector<float> frame_medians(int first_frame, std::span<const float> noise) override {
    const std::size_t step = length_ / noise.size();
    std::vector<float> medians;
    std::vector<float> shares(noise.size());
    for (int frame = first_frame; frame < shape_.frames; frame += 2) {
      for (std::size_t i = 0; i < noise.size(); ++i) shares[i] = row(frame)[i * step] / noise[i];
      medians.push_back(median_of(shares));
    }
    return medians;
  }

  void set_levels(std::span<const float> scales, std::span<const float> gains) override {
    scales_.assign(scales.begin(), scales.end());
    gains_.assign(gains.begin(), gains.end());
  }

  std::vector<Peak> peaks(float level) override {
    const float highest_scale = std::ranges::max(scales_);
    std::vector<Peak> found;
    for (int frame = frame_step_; !shape_.is_end(frame); frame += frame_step_) {
      const float least = level * std::max(gains_[frame], 1.0F);
      if (highest_of_frame_[frame] * highest_scale < least) continue;
      const float* power = row(frame);
      for (int start = 0; start < length_; start += group) {
        const float scale = scales_[start / group];
        int passing = 0;
        for (int i = 0; i < group; ++i) passing += power[start + i] * scale >= least;
        for (int bin = start; passing > 0 && bin < start + group; ++bin) {
          const bool is_top = (bin == 0 || power[bin] > power[bin - 1]) &&
                              (bin == length_ - 1 || power[bin] >= power[bin + 1]);
          if (is_top && power[bin] * scale >= least) {
            found.push_back({power[bin] * scale, frame, bin});
          }
        }
      }
    }
    return found;
  }

  std::vector<float> sums_along(const Fan& fan) override {
    std::vector<float> sums(2 * fan.each_way + 1);
    for (int frame = fan.first_frame; frame <= fan.last_frame; frame += fan.frame_step) {
      const float weight = 1 / std::max(gains_[frame], 1.0F);
      for (int path = -fan.each_way; path <= fan.each_way; ++path) {
        const int bin = fan.bin(frame, path);
        if (bin < 0 || bin >= length_) continue;
        sums[fan.each_way + path] +=
            weight * (std::max(row(frame)[bin], 0.0F) * scales_[bin / group]);
      }
    }
    return sums;
  }

  std::vector<float> noise_means() override {
    std::vector<float> sums(length_), counts(length_), means;
    for (int frame = frame_step_; !shape_.is_end(frame); frame += frame_step_) {
      if (gains_[frame] != 1) continue;
      add_noise_cells(row(frame), scales_.data(), length_, sums.data(), counts.data());
    }
    const float least_count = std::max(std::ranges::max(counts), 1.0F) * mean_bins / 8;
    for (int first = 0; first < length_; first += mean_bins) {
      const float count = std::accumulate(&counts[first], &counts[first] + mean_bins, 0.0F);
      const float sum = std::accumulate(&sums[first], &sums[first] + mean_bins, 0.0F);
      means.push_back(count < least_count ? -1 : sum / count);
    }
    return means;
  }

  void claim(const Patch& patch) override {
    for (int bin = patch.low; bin <= patch.high; ++bin) row(patch.frame)[bin & (length_ - 1)] = -1;
  }

  void erase(Complex* samples, std::span<const Patch> patches, std::span<const float> noise,
             std::span<const float> levelling, std::uint64_t seed) override {
    const int hop = shape_.hop();
    // A frame's second half is held back until the next frame has read those samples.
    std::vector<Complex> held(hop);
    bool holding = false;
    for (int frame = 0; frame < shape_.frames; ++frame) {
      const auto own = std::ranges::equal_range(patches, frame, {}, &Patch::frame);
      const bool changes = !levelling.empty() || !own.empty();
      if (changes) {
        transform(samples, frame);
        take_difference(frame, own, noise, levelling, seed);
        inverse_.run(spectrum_.data(), windowed_.data());
        apply_window(windowed_.data(), window_.data(), length_, spectrum_.data());
      }
      if (frame > 0) {
        Complex* out = &samples[std::int64_t{frame - 1} * hop];
        for (int i = 0; holding && i < hop; ++i) out[i] += held[i];
        for (int i = 0; changes && i < hop; ++i) out[i] += spectrum_[i];
      }
      holding = changes;
      if (holding) std::copy_n(&spectrum_[hop], hop, held.begin());
    }
  }

 private:
  float* row(int frame) { return &cells_[static_cast<std::size_t>(frame) * length_]; }

  void transform(const Complex* samples, int frame) {
    const int hop = shape_.hop();
    for (int half = 0; half < 2; ++half) {
      const std::int64_t part = frame + half - 1;
      if (part < 0 || part >= shape_.frames - 1) {
        std::fill_n(&windowed_[half * hop], hop, Complex{});
      } else {
        apply_window(&samples[part * hop], &window_[half * hop], hop, &windowed_[half * hop]);
      }
    }
    forward_.run(windowed_.data(), spectrum_.data());
  }

  void take(const Complex* samples, int first_frame) {
    frame_step_ = 2 - first_frame;
    for (int frame = first_frame; frame < shape_.frames; frame += 2) {
      transform(samples, frame);
      highest_of_frame_[frame] = take_power(spectrum_.data(), length_, row(frame));
    }
  }

  Outline outline_of(const Complex* samples) {
    const int frames = shape_.whole_even_frames();
    const std::span covered{samples + shape_.hop(), static_cast<std::size_t>(frames) * length_};
    Outline outline{.mean_magnitude = static_cast<float>(mean_magnitude_of(covered))};
    std::vector<float> sums(length_), highest(length_);
    for (int frame = 2; !shape_.is_end(frame); frame += 2) {
      transform(samples, frame);
      const float total = add_to_outline(spectrum_.data(), length_, sums.data(), highest.data());
      outline.frame_means.push_back(total / static_cast<float>(length_));
    }
    for (auto first = sums.begin(); first != sums.end(); first += mean_bins) {
      outline.means.push_back(std::reduce(first, first + mean_bins) /
                              static_cast<float>(mean_bins * frames));
    }
    for (auto first = highest.begin(); first != highest.end(); first += scale_bins) {
      outline.highest.push_back(*std::max_element(first, first + scale_bins));
    }
    return outline;
  }

  // Turns spectrum_ into what must be added to it.
  void take_difference(int frame, std::span<const Patch> patches, std::span<const float> noise,
                       std::span<const float> levelling, std::uint64_t seed) {
    const float fill_gain = fill_share * std::min(gains_[frame], 1.0F);
    Complex* wanted = windowed_.data();
    std::ranges::copy(spectrum_, wanted);
    std::vector<Complex> draws;
    for (std::size_t index = 0; index < patches.size(); ++index) {
      const Patch& patch = patches[index];
      draws.resize(std::min(patch.high - patch.low + 1, length_));
      fill_noise(derive_seed(seed, frame, index), 0, 1, draws);
      const float fill = fill_gain * (1 - patch.keep * patch.keep);
      for (int i = 0; i < std::ssize(draws); ++i) {
        const int bin = (patch.low + i) & (length_ - 1);
        wanted[bin] = patch.keep * wanted[bin] + std::sqrt(fill * noise[bin]) * draws[i];
      }
    }
    // An end frame's splash must not be raised along with a stopband.
    const float highest_gain = shape_.is_end(frame) ? 1 : HUGE_VALF;
    for (std::size_t bin = 0; bin < levelling.size(); ++bin) {
      wanted[bin] *= std::min(levelling[bin], highest_gain);
    }
    const float scale = 1.0F / static_cast<float>(length_);
    for (int bin = 0; bin < length_; ++bin) spectrum_[bin] = scale * (wanted[bin] - spectrum_[bin]);
  }

  int length_;
  int frame_step_ = 2;  // between the frames taken so far
  Fft forward_, inverse_;
  std::vector<float> window_;
  Buffer<Complex> windowed_, spectrum_;
  std::shared_ptr<std::byte> pages_;  // of the cells, which the heap would not give back
  std::vector<float> highest_of_frame_, scales_, gains_;
};

}  // namespace

std::unique_ptr<Waterfall> make_waterfall(int length, std::int64_t samples) {
  return std::make_unique<CpuWaterfall>(length, samples);
}

}  // namespace multibeam::kernels::cpu
