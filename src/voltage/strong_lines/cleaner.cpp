#include "src/voltage/strong_lines/cleaner.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "kernels/median.h"
#include "kernels/noise.h"
#include "src/voltage/strong_lines/broadband.h"
#include "src/voltage/strong_lines/pulse_fit.h"

namespace multibeam::voltage::strong_lines {
namespace {

constexpr int short_frames_in_long = 16;
constexpr int shortest_frame = 32;
constexpr int most_seeds = 400;  // bounds the time that a block can take

bool has_loud_frames(const Spectrogram& spectrogram) {
  constexpr float loudest_noise = 2;  // once in a billion frames
  for (int frame = 0; frame < spectrogram.frames(); ++frame) {
    if (!spectrogram.is_end(frame) && spectrogram.loudness(frame) > loudest_noise) return true;
  }
  return false;
}

// Each frame's patch takes in its neighbours' width, since frames overlap. Where a block's end cuts
// a line off, it splashes across the band, and that frame is cleared as far as a spike could show.
void add_patches(const Spectrogram& spectrogram, const std::vector<Slice>& slices, bool lasting,
                 double keep, std::vector<Patch>& patches) {
  constexpr double splash_bins_per_level = 1 / 30.0;
  for (std::size_t i = 0; i < slices.size(); ++i) {
    Patch patch = slices[i].patch;
    const bool at_end = spectrogram.is_end(patch.frame);
    bool needed = lasting;
    double reach = 0;
    for (std::size_t j = std::max<std::size_t>(i, 1) - 1; j <= i + 1 && j < slices.size(); ++j) {
      const Slice& other = slices[j];
      needed |= other.present;
      if (!spectrogram.is_end(other.patch.frame))
        reach = std::max(reach, (other.patch.high - other.patch.low) / 2.0);
      if (at_end) {
        reach = std::max(reach,
                         splash_bins_per_level * other.power / spectrogram.noise(other.centre_bin));
      }
    }
    if (!needed) continue;
    const int bins = static_cast<int>(std::min(reach, spectrogram.length() / 2.0));
    const auto middle = static_cast<int>(std::lround(slices[i].centre_bin));
    patches.push_back({patch.frame, std::min(patch.low, middle - bins),
                       std::max(patch.high, middle + bins), static_cast<float>(keep)});
  }
}

}  // namespace

Cleaner::Cleaner(kernels::Device& device, kernels::Array<Complex>& on_host,
                 const CleanerRules& rules)
    : device_{device},
      on_host_{on_host},
      rules_{rules},
      long_frames_{device, rules.frame_samples, rules.samples} {
  if (rules.frame_samples >= shortest_frame * short_frames_in_long) {
    short_frames_.emplace(device, rules.frame_samples / short_frames_in_long, rules.samples);
  }
}

// For the steps that are rare and branchy. `edit` returns whether it changed the samples.
bool Cleaner::edit_on_host(std::span<Complex> samples, const auto& edit) {
  if (device_.is_cpu()) return edit(samples);
  const std::span<Complex> copy = on_host_.hold(device_, samples.size());
  device_.copy(samples.data(), samples.size_bytes(), copy.data());
  device_.wait();
  if (!edit(copy)) return false;
  device_.copy(copy.data(), samples.size_bytes(), samples.data());
  device_.wait();
  return true;
}

std::vector<Line> Cleaner::clean(std::span<Complex> samples, std::uint64_t seed) {
  const auto strong_level = static_cast<float>(rules_.strong_level);
  std::vector<Line> lines;
  found_.clear();
  pulsed_.clear();
  patches_.clear();
  long_frames_.survey(samples);
  if ((has_loud_frames(long_frames_) || burstiness(device_.mean_magnitude(samples)) > 1) &&
      edit_on_host(samples, [&](std::span<Complex> values) {
        return remove_broadband(values, kernels::derive_seed(seed, 2));
      })) {
    long_frames_.survey(samples);
  }
  bool has_peaks = long_frames_.has_peaks(strong_level);
  if (const std::optional<Line> offset = has_peaks ? subtract_offset(samples) : std::nullopt) {
    lines.push_back(*offset);
    long_frames_.survey(samples);
    has_peaks = long_frames_.has_peaks(strong_level);
  }
  if (has_peaks) {
    long_frames_.complete(samples);
    int seeds = 0;
    for (const Spectrogram::Peak& peak : long_frames_.peaks(strong_level)) {
      if (long_frames_.claimed(peak.frame, peak.bin)) continue;
      examine(samples, peak);
      if (++seeds == most_seeds) break;
    }
  }
  const bool uneven = needs_levelling();
  // Pulses have skirts that pass for a hump in the noise, so levelling waits until they are gone.
  const bool level_now = uneven && pulsed_.empty();
  if (level_now || !patches_.empty()) {
    long_frames_.erase(samples, std::exchange(patches_, {}), level_now,
                       kernels::derive_seed(seed, 0));
  }
  for (const Found& found : found_) {
    if (found.keep < 1) lines.push_back(describe(long_frames_, found));
  }
  // What strong lines call for from here on takes the room of the cells.
  if (has_peaks) long_frames_.release();
  if (pulsed_.empty()) return lines;
  clean_pulsed(samples, kernels::derive_seed(seed, 1), lines);
  short_frames_.value().release();
  if (uneven) {
    long_frames_.survey(samples);
    if (needs_levelling()) long_frames_.erase(samples, {}, true, seed);
    long_frames_.release();
  }
  return lines;
}

bool Cleaner::needs_levelling() {
  long_frames_.refine_noise();
  return long_frames_.defeats_flattening(
      static_cast<int>(rules_.boxcar_share * long_frames_.length()));
}

// A constant is subtracted, which costs its neighbours nothing. A tone that is only near 0 Hz has
// another mean in each quarter of the block, and is left to the masks.
std::optional<Line> Cleaner::subtract_offset(std::span<Complex> samples) const {
  const std::size_t quarter = samples.size() / 4;
  std::array<std::complex<double>, 4> means{};
  std::complex<double> mean;
  for (std::size_t part = 0; part < means.size(); ++part) {
    means[part] =
        device_.total(samples.subspan(part * quarter, quarter)) / static_cast<double>(quarter);
    mean += means[part] / 4.0;
  }
  const double noise_power = long_frames_.noise(long_frames_.hop()) / long_frames_.hop();
  const double level =
      std::norm(mean) / noise_power * long_frames_.length() / Spectrogram::lobe_bins;
  const auto strays = [&](std::complex<double> part) {
    return std::norm(part - mean) > 20 * noise_power / static_cast<double>(quarter);
  };
  if (level < rules_.strong_level || std::ranges::any_of(means, strays)) return std::nullopt;
  device_.add(samples, Complex{-mean});
  const double block_s = static_cast<double>(rules_.samples) / rules_.sample_rate_hz;
  const double cn0_hz = std::norm(mean) / noise_power * rules_.sample_rate_hz;
  return Line{.time_s = block_s / 2,
              .duration_s = block_s,
              .cn0_hz = cn0_hz,
              .peak_time_s = block_s / 2,
              .peak_cn0_hz = cn0_hz,
              .frame_samples = long_frames_.length(),
              .lasting = true};
}

double Cleaner::level_of(const Spectrogram& spectrogram, const Summary& summary) const {
  return summary.mean_power / spectrogram.noise(summary.bin) / Spectrogram::lobe_bins *
         long_frames_.length() / spectrogram.length();
}

double Cleaner::keep_of_transient(double level) const {
  if (level < std::max(rules_.strong_level, rules_.transient_level)) return 1;
  return std::sqrt(rules_.transient_level / level);
}

void Cleaner::examine(std::span<const Complex> samples, const Spectrogram::Peak& seed) {
  constexpr double most_duty_of_moments = 0.06;
  constexpr int shortest_slow_burst_frames = 6;
  const Path path = find_path(long_frames_, seed);
  const std::vector<Slice> slices = slices_along(long_frames_, path);
  Found line{.summary = summarize(slices)};
  const Summary& summary = line.summary;
  // A ridge that was lost half-way is a transient, however steady it was until then.
  const auto known = std::ranges::count_if(path, [](double bin) { return !std::isnan(bin); });
  const double known_share = static_cast<double>(known) / long_frames_.frames();
  const double level = level_of(long_frames_, summary) * known_share;
  line.lasting = summary.duty * known_share >= rules_.lasting_duty;
  const bool slow = !line.lasting && summary.longest_burst_frames >= shortest_slow_burst_frames;

  const auto distance = [&](const Found& other) {
    return std::abs(other.summary.bin_at(seed.frame) - seed.bin);
  };
  const auto owner = std::ranges::min_element(found_, {}, distance);
  // A moment that an earlier line's path missed is part of that line, whatever a straight path
  // through it may cross besides.
  const auto at_seed =
      std::ranges::find(slices, seed.frame, [](const Slice& slice) { return slice.patch.frame; });
  const bool left_over =
      summary.duty < most_duty_of_moments && at_seed != slices.end() && at_seed->touches;
  const bool is_sideband = (summary.touching > 0.5 || left_over) && owner != found_.end() &&
                           distance(*owner) < long_frames_.length() / 32.0;
  if (is_sideband) {
    ++owner->parts;
    line.keep = owner->keep;
  } else if (!slow && level >= rules_.strong_level / 4 && is_pulsed(samples, path)) {
    Summary& in_short_frames = pulsed_.emplace_back(summary);
    in_short_frames.frame *= short_frames_in_long;
    in_short_frames.bin /= short_frames_in_long;
    in_short_frames.bins_per_frame /= short_frames_in_long * short_frames_in_long;
  } else {
    line.keep = line.lasting && level >= rules_.strong_level ? 0 : keep_of_transient(level);
    found_.push_back(line);
  }
  if (line.keep < 1) add_patches(long_frames_, slices, line.lasting, line.keep, patches_);
  for (const Slice& slice : slices) {
    if (slice.present || line.lasting) long_frames_.claim(slice.patch);
  }
  long_frames_.claim({seed.frame, seed.bin, seed.bin});
}

// In long frames, fast pulses look like a comb of steady lines. In short ones they are absent most
// of the time, which a steady line never is.
bool Cleaner::is_pulsed(std::span<const Complex> samples, const Path& path) {
  if (!short_frames_) return false;
  Spectrogram& short_frames = *short_frames_;
  constexpr int probes = 256;
  constexpr int reach = short_frames_in_long / 2;
  std::vector<kernels::Cell> cells;
  std::vector<double> noises;
  double expected = 0;
  for (int probe = 0; probe < probes; ++probe) {
    const double place = (probe + kernels::random_share(0, probe)) / probes;
    const auto short_frame = static_cast<int>(place * (short_frames.frames() - 1));
    const int frame = (short_frame + reach) / short_frames_in_long;
    const double bin = path[frame];
    if (std::isnan(bin) || bin < 0 || bin >= long_frames_.length()) continue;
    if (long_frames_.claimed(frame, static_cast<int>(bin))) continue;
    noises.push_back(long_frames_.noise(bin) / short_frames_in_long);
    const auto short_bin = static_cast<int>(std::lround(bin / short_frames_in_long));
    cells.push_back({short_frame, std::min(short_bin, short_frames.length() - 1)});
    for (int other = -reach; other < reach; ++other) {
      expected += long_frames_.level(frame, static_cast<int>(bin) + other) - 1;
    }
  }
  if (cells.empty()) return false;
  std::vector<double> seen(cells.size());
  std::ranges::transform(short_frames.probe(samples, cells), noises, seen.begin(), std::divides{});
  expected /= static_cast<double>(seen.size()) * short_frames_in_long * Spectrogram::lobe_bins;
  return kernels::median_of(seen) < std::numbers::ln2 + 0.35 * expected;
}

// Those of `pulsed_` that reach the level. `patches`, if any, gets what masks their pulses alone.
std::vector<Cleaner::Found> Cleaner::measure_trains(std::span<const Complex> samples,
                                                    double least_level,
                                                    std::vector<Patch>* patches) {
  Spectrogram& spectrogram = short_frames_.value();
  spectrogram.survey(samples);
  spectrogram.complete(samples);
  std::vector<Found> trains;
  for (const Summary& track : pulsed_) {
    Path path(spectrogram.frames());
    for (int frame = 0; frame < spectrogram.frames(); ++frame) {
      path[frame] = track.bin_at(frame);
    }
    const std::vector<Slice> slices = slices_along(spectrogram, path);
    Found train{.summary = summarize(slices)};
    const double level = level_of(spectrogram, train.summary);
    if (level <= least_level) continue;
    train.keep = std::sqrt(rules_.pulsed_level / level);
    trains.push_back(train);
    std::vector<Patch> own;
    add_patches(spectrogram, slices, false, train.keep, own);
    for (const Patch& patch : own) spectrogram.claim(patch);
    if (patches != nullptr) patches->insert(patches->end(), own.begin(), own.end());
  }
  if (!trains.empty()) spectrogram.refine_noise();
  return trains;
}

void Cleaner::subtract(std::span<Complex> samples, std::span<const Found> trains) {
  Spectrogram& spectrogram = short_frames_.value();
  std::vector<PulseTrain> fitted;
  for (const Found& train : trains) {
    const Summary& line = train.summary;
    const double length = spectrogram.length();
    fitted.push_back(
        {{(line.bin_at(0) - length / 2) / length, 2 * line.bins_per_frame / (length * length)},
         spectrogram.noise(line.bin) / spectrogram.hop(),
         1 - train.keep});
  }
  spectrogram.release();
  edit_on_host(samples, [&](std::span<Complex> values) { return subtract_pulses(values, fitted); });
}

// What the fit leaves of a train, such as one of noise, is masked.
void Cleaner::clean_pulsed(std::span<Complex> samples, std::uint64_t seed,
                           std::vector<Line>& lines) {
  const std::vector<Found> trains = measure_trains(samples, rules_.strong_level, nullptr);
  if (trains.empty()) return;
  for (const Found& train : trains) lines.push_back(describe(short_frames_.value(), train));
  subtract(samples, trains);
  pulsed_.clear();
  for (const Found& train : trains) pulsed_.push_back(train.summary);
  const double tolerated_level = rules_.strong_level / 4 + 2 * rules_.pulsed_level;
  std::vector<Patch> patches;
  if (measure_trains(samples, tolerated_level, &patches).empty()) return;
  short_frames_.value().erase(samples, std::move(patches), false, seed);
}

Line Cleaner::describe(const Spectrogram& spectrogram, const Found& found) const {
  const Summary& summary = found.summary;
  const double bin_hz = rules_.sample_rate_hz / spectrogram.length();
  const double frame_s = spectrogram.hop() / rules_.sample_rate_hz;
  // The end frames are not measured, so a line that reaches them is taken to fill them.
  const int first = summary.first_frame - (spectrogram.is_end(summary.first_frame - 1) ? 1 : 0);
  const int last = summary.last_frame + (spectrogram.is_end(summary.last_frame + 1) ? 1 : 0);
  const double middle_frame = (first + last) / 2.0;
  const double hz_per_power = bin_hz / spectrogram.noise(summary.bin);
  // A short line's slope is known only roughly. Its last digits are the rounding of the samples,
  // which differs between devices, so it is given in steps that move neither end by 1/16 bin.
  const double steps = 8 * std::pow(std::max(last - first, 1), 2);
  const double bins_per_frame =
      static_cast<double>(std::llround(summary.bins_per_frame * steps)) / steps;
  return {.time_s = middle_frame * frame_s,
          .duration_s = std::max(last - first, 1) * frame_s,
          .frequency_hz = (summary.bin_at(middle_frame) - spectrogram.hop()) * bin_hz,
          .drift_hz_s = bins_per_frame * bin_hz / frame_s,
          .spread_hz = 4 * summary.rms_bins * bin_hz,
          .cn0_hz = summary.mean_power * hz_per_power,
          .peak_time_s = summary.strongest.patch.frame * frame_s,
          .peak_cn0_hz = summary.strongest.power * hz_per_power,
          .frame_samples = spectrogram.length(),
          .lasting = found.lasting,
          .parts = found.parts};
}

}  // namespace multibeam::voltage::strong_lines
