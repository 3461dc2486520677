#include "src/cutout/seticore_stamps.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/chirp_mixer.h"
#include "kernels/cpu/fft.h"
#include "src/cutout/part.h"
#include "src/cutout/seticore_terms.h"
#include "src/cutout/stamps.h"

namespace multibeam::cutout {
namespace {

constexpr int stamp_margin_channels = 32;
constexpr double most_stamp_values = 1 << 25;  // 256 MiB
constexpr double most_held_samples = 1 << 27;

// A stamp whose voltages are still to be made, and the narrow part that they come from.
struct Draft {
  io::seticore::Stamp stamp;
  Part part;

  [[nodiscard]] std::size_t streams() const {
    return std::size_t{1} * stamp.polarizations * stamp.antennas;
  }
  [[nodiscard]] std::size_t samples() const { return streams() * part.info().samples; }
};

// Spectra have the row's resolution, or a coarser one in which its track moves a channel at a time.
int fft_length_for(const io::Detection& row, double rate_hz, double duration_s) {
  const double channel_hz =
      std::max({row.bandwidth_hz, std::sqrt(std::abs(row.drift_hz_s)), 2 / duration_s});
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::clamp(rate_hz / channel_hz, 2.0, 0x1p30))));
}

Draft draft_of(const io::Candidate& row, const io::InputRecord& input,
               const source::SourcePointer& antennas) {
  const io::RecordingInfo& info = antennas->info;
  const Interval block_s = surroundings(row, input).time_s.value();
  const int length = fft_length_for(row, info.sample_rate_hz, block_s.width());
  const double step_hz = info.sample_rate_hz / length;
  const auto streams = static_cast<double>(info.polarizations * info.beams.size());
  const auto values_in = [&](double rows) {
    return streams * rows *
           (2 * stamp_margin_channels + std::abs(row.drift_hz_s) * rows / step_hz / step_hz);
  };
  double rows = std::max(std::floor(block_s.width() * step_hz), 1.0);
  while (rows > 2 && values_in(rows) > most_stamp_values) rows = std::floor(0.9 * rows);
  const double start_s = std::clamp(row.time_s - rows / step_hz / 2, block_s.low,
                                    std::max(block_s.high - rows / step_hz, block_s.low));
  const PixelGrid grid{step_hz, start_s, 1 / step_hz, nearest_int32(rows)};
  const io::seticore::Signal signal = signal_of(row, input, grid);

  const double last = signal.fine_channel + row.drift_hz_s * rows / step_hz / step_hz;
  const auto [lowest, highest] = std::minmax({signal.fine_channel, nearest_int32(last)});
  io::seticore::Window window = window_of(input, grid, signal);
  window.first_fine_channel = std::clamp(lowest - stamp_margin_channels, 0, length - 1);
  window.channels =
      std::clamp(highest + stamp_margin_channels + 1, window.first_fine_channel + 1, length) -
      window.first_fine_channel;
  window.first_channel_hz = info.center_frequency_hz.at(row.channel) +
                            (window.first_fine_channel - length / 2.0) * step_hz;
  window.ra_deg = info.beams.front().ra_deg.value_or(0);
  window.dec_deg = info.beams.front().dec_deg.value_or(0);
  Part part{antennas,
            {.frequency_hz = Interval{window.first_channel_hz - step_hz,
                                      window.first_channel_hz + window.channels * step_hz},
             .time_s = Interval{start_s, start_s + rows / step_hz},
             .channel = row.channel}};
  const double origin_s =
      info.start_time ? io::seconds_between(io::UtcTime{}, *info.start_time) : 0;
  return {{.signal = signal,
           .window = std::move(window),
           .start_unix_s = info.start_time ? origin_s + part.start_s() : 0,
           .polarizations = info.polarizations,
           .antennas = static_cast<std::int32_t>(info.beams.size()),
           .fft_length = length,
           .first_coarse_channel = info.first_channel.value_or(0),
           .observation_id = info.observation_id,
           .writer = "multibeam"},
          std::move(part)};
}

// `samples` are by polarisation, antenna and stored sample. What is missing counts as zeros.
void add_spectra(Draft& draft, std::span<const io::Sample> samples) {
  const io::RecordingInfo& info = draft.part.info();
  const io::seticore::Window& window = draft.stamp.window;
  const int length = draft.stamp.fft_length / draft.part.decimation();
  const kernels::cpu::Fft fft{{.length = length, .in_place = true}};
  std::vector<io::Sample> series(std::size_t{1} * window.rows * length);
  kernels::cpu::Buffer<io::Sample> spectrum(length);
  draft.stamp.voltages.resize(draft.streams() * window.rows * window.channels);
  // The original's FFT adds up every sample that the part has dropped.
  const auto gain = static_cast<float>(draft.part.decimation());
  for (std::size_t stream = 0; stream < draft.streams(); ++stream) {
    std::ranges::fill(series, io::Sample{});
    for (std::size_t index = 0; const io::Segment& segment : info.segments) {
      const double tuning_hz = info.center_frequency_hz.front() + segment.frequency_offset_hz;
      auto place = static_cast<std::size_t>(std::llround(segment.time_s * info.sample_rate_hz));
      kernels::ChirpMixer to_first_channel{
          (tuning_hz - window.first_channel_hz) / info.sample_rate_hz, 0,
          static_cast<double>(place)};
      const std::int64_t end = io::segment_end(info, index++);
      for (auto at = segment.sample_start; at < end && place < series.size(); ++at) {
        const io::Sample sample = samples[stream * info.samples + at];
        series[place++] = to_first_channel(std::isfinite(norm(sample)) ? gain * sample : 0);
      }
    }
    for (std::size_t row = 0; std::cmp_less(row, window.rows); ++row) {
      std::copy_n(&series[row * length], length, spectrum.data());
      fft.run(spectrum.data(), spectrum.data());
      for (int channel = 0; channel < window.channels; ++channel) {
        draft.stamp.voltages[(row * window.channels + channel) * draft.streams() + stream] =
            spectrum[channel];
      }
    }
  }
}

// They share one reading of their recording.
void write_drafts(std::vector<Draft> drafts, frontend::Slicer& slicer, io::OutputFile& output,
                  std::set<std::string>& damage) {
  std::vector<Part> parts;
  std::vector<std::vector<io::Sample>> samples;
  for (const Draft& draft : drafts) {
    parts.push_back(draft.part);
    samples.emplace_back(draft.samples());
  }
  damage.merge(read_parts(
      parts, slicer,
      [&](std::size_t part, io::StreamIndex stream, std::int64_t first,
          std::span<const io::Sample> piece) {
        const std::int64_t own = stream.polarization * drafts[part].stamp.antennas + stream.beam;
        std::ranges::copy(piece, samples[part].begin() + own * parts[part].info().samples + first);
      }));
  for (auto own = samples.begin(); Draft & draft : drafts) {
    add_spectra(draft, std::exchange(*own++, {}));
    output.write(message_of(std::exchange(draft.stamp, {})));
  }
}

}  // namespace

std::size_t write_seticore_stamps(std::span<const io::Candidate> candidates, InputFiles& files,
                                  io::OutputFile& output, std::set<std::string>& damage) {
  std::size_t written = 0;
  for (auto next = candidates.begin(); next != candidates.end();) {
    const int index = next->input;
    const io::InputRecord& input = files.record().inputs[index];
    if (input.filterbank) {
      io::refuse_file(input.info.path,
                      "holds power, and seticore's stamps hold voltages; name a folder for them");
    }
    const source::SourcePointer source = files.open(index).source;
    const source::SourcePointer antennas =
        source && source->steering ? antennas_of(*source) : source;
    std::vector<Draft> drafts;
    for (double held = 0;
         next != candidates.end() && next->input == index && held < most_held_samples; ++next) {
      if (antennas)
        held +=
            static_cast<double>(drafts.emplace_back(draft_of(*next, input, antennas)).samples());
    }
    written += drafts.size();
    write_drafts(std::move(drafts), files.slicer(), output, damage);
  }
  return written;
}

}  // namespace multibeam::cutout
