#include "src/beams/formed_beams.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "io/recordings/runs.h"

namespace multibeam::beams {
namespace {

using kernels::cpu::FftDirection;

// Short enough that the delays hardly move in one, and far longer than they are.
int frame_samples_at(double sample_rate_hz) {
  constexpr double longest_frame_s = 0.02;
  return static_cast<int>(std::bit_floor(
      static_cast<unsigned>(std::clamp(sample_rate_hz * longest_frame_s, 64.0, 8192.0))));
}

std::unique_ptr<io::Recording> formed(std::shared_ptr<io::Recording> antennas,
                                      const std::filesystem::path& recipe,
                                      const io::RecordingOverrides& overrides) {
  return std::make_unique<FormedBeams>(
      std::move(antennas), io::read_beam_recipe(recipe, overrides.allow_outside_links), overrides);
}

}  // namespace

FormedBeams::FormedBeams(std::shared_ptr<io::Recording> antennas, io::BeamRecipe recipe,
                         const io::RecordingOverrides& overrides)
    : antennas_{std::move(antennas)},
      steering_{std::move(recipe), antennas_->info(), overrides},
      info_{antennas_->info()},
      forward_{{.length = frame_samples_at(info_.sample_rate_hz), .in_place = true}},
      inverse_{{.length = frame_samples_at(info_.sample_rate_hz),
                .direction = FftDirection::inverse,
                .in_place = true}} {
  info_.beams = steering_.beams();
  info_.antennas = steering_.antennas();
  info_.work_unit.reset();
  if (!overrides.beam_width_deg) {
    info_.beam_width_deg = steering_.beam_width_deg(info_.center_frequency_hz.front());
  }
}

void FormedBeams::read(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) {
  constexpr std::int64_t most_samples = 1 << 17;
  if (stream.beam < 0 || stream.beam >= std::ssize(info_.beams) || first < 0 ||
      first + std::ssize(out) > info_.samples) {
    throw std::out_of_range{info_.path.string() + ": a read lies outside the recording"};
  }
  const auto read_run = [&](const io::Segment& segment, auto skipped, auto done, auto count) {
    const std::int64_t end =
        &segment == &info_.segments.back() ? info_.samples : (&segment)[1].sample_start;
    for (std::int64_t at = 0; at < count; at += most_samples) {
      read_part(stream, segment, end - segment.sample_start, skipped + at,
                out.subspan(done + at, std::min(most_samples, count - at)));
    }
  };
  io::for_each_run(info_.segments, first, std::ssize(out), read_run);
}

// Each bin of each spectrum gets its own weight. Hann frames at half overlap sum to the samples,
// and fade from one frame's delay to the next.
void FormedBeams::read_part(io::StreamIndex stream, const io::Segment& segment, std::int64_t length,
                            std::int64_t first, std::span<io::Sample> out) {
  const int bins = forward_.shape().length;
  const int hop = bins / 2;
  const std::int64_t start = (first / hop - 1) * hop;
  const std::int64_t frames = (first + std::ssize(out) - 1 - start) / hop + 1;
  const double bin_hz = info_.sample_rate_hz / bins;
  const double lowest_hz =
      info_.center_frequency_hz.at(stream.channel) + segment.frequency_offset_hz - hop * bin_hz;
  std::vector<float> window(bins);
  for (int at = 0; at < bins; ++at) {
    window[at] = static_cast<float>(std::pow(std::sin(std::numbers::pi * at / bins), 2) / bins);
  }

  std::vector<io::Sample> samples((frames + 1) * hop);
  const std::int64_t begin = std::max<std::int64_t>(start, 0);
  const std::span recorded = std::span{samples}.subspan(
      begin - start, std::min(start + std::ssize(samples), length) - begin);
  kernels::cpu::Buffer<io::Sample> spectrum(bins), sums(frames * bins);
  for (int antenna = 0; antenna < steering_.antennas(); ++antenna) {
    antennas_->read({antenna, stream.polarization, stream.channel}, segment.sample_start + begin,
                    recorded);
    std::ranges::replace_if(
        recorded, [](io::Sample each) { return !std::isfinite(each.real() + each.imag()); }, 0);
    for (std::int64_t frame = 0; frame < frames; ++frame) {
      for (int at = 0; at < bins; ++at) spectrum[at] = samples[frame * hop + at] * window[at];
      forward_.run(spectrum.data(), spectrum.data());
      const Steering::Moment moment = steering_.moment_at(
          segment.time_s + static_cast<double>(start + (frame + 1) * hop) / info_.sample_rate_hz);
      std::complex<double> weight = steering_.weight(stream, antenna, moment, lowest_hz);
      const std::complex<double> step = std::polar(
          1.0, -2 * std::numbers::pi * bin_hz * steering_.delay_s(moment, stream.beam, antenna));
      for (int bin = 0; bin < bins; ++bin, weight *= step) {
        sums[frame * bins + (bin ^ hop)] += spectrum[bin ^ hop] * io::Sample{weight};
      }
    }
  }
  std::ranges::fill(samples, io::Sample{});
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    inverse_.run(&sums[frame * bins], &sums[frame * bins]);
    for (int at = 0; at < bins; ++at) samples[frame * hop + at] += sums[frame * bins + at];
  }
  std::copy_n(samples.begin() + (first - start), out.size(), out.begin());
}

std::unique_ptr<io::Recording> open_recording(const std::filesystem::path& path,
                                              const io::RecordingOverrides& overrides) {
  std::unique_ptr<io::Recording> recording = io::open_recording(path, overrides);
  if (!overrides.beam_recipe) return recording;
  return formed(std::move(recording), *overrides.beam_recipe, overrides);
}

std::shared_ptr<io::Recording> with_beams(std::shared_ptr<io::Recording> recording,
                                          const io::RecordingOverrides& overrides) {
  if (!overrides.beam_recipe || as_formed(recording.get()) != nullptr) return recording;
  return formed(std::move(recording), *overrides.beam_recipe, overrides);
}

}  // namespace multibeam::beams
