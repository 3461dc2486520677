#include "src/cutout/zoom.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "io/error.h"
#include "kernels/cpu/fft.h"
#include "src/beams/formed_beams.h"
#include "src/cutout/antennas.h"
#include "src/cutout/spectrogram.h"

namespace multibeam::cutout {
namespace {

using kernels::cpu::Buffer;
using kernels::cpu::Fft;

std::int64_t segment_end(const io::RecordingInfo& info, std::size_t segment) {
  return segment + 1 < info.segments.size() ? info.segments[segment + 1].sample_start
                                            : info.samples;
}

int power_of_two_from(double least) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp(least, 1.0, 0x1p20))));
}

// One request's share of each frame's spectrum.
struct Cut {
  std::int64_t first_frame, last_frame;
  int center_bin;  // even, so that frames half a frame apart join in phase
  int bins;
};

}  // namespace

Interval passband_hz(const io::RecordingInfo& info) {
  const double rate_hz = info.sample_rate_hz;
  if (info.real_valued) return {0, rate_hz / 2};
  const double below_hz =
      rate_hz / 2 / static_cast<double>(info.work_unit ? info.work_unit->ifft_len : 1);
  return {-below_hz, rate_hz - below_hz};
}

double tuning_offset_hz(const io::RecordingInfo& info, double time_s) {
  if (info.segments.empty()) return 0;
  const auto after = std::ranges::upper_bound(info.segments, time_s, {}, &io::Segment::time_s);
  return (after == info.segments.begin() ? after : after - 1)->frequency_offset_hz;
}

std::optional<int> channel_of(const io::RecordingInfo& info, double frequency_hz) {
  const std::vector<double>& centers_hz = info.center_frequency_hz;
  const Interval passband = passband_hz(info);
  const auto nearest = std::ranges::min_element(centers_hz, {}, [&](double center_hz) {
    return std::abs(frequency_hz - center_hz - passband.middle());
  });
  if (nearest == centers_hz.end() || !passband.contains(frequency_hz - *nearest)) return {};
  return static_cast<int>(nearest - centers_hz.begin());
}

void TunedStream::read(std::int64_t first, std::span<io::Sample> out) const {
  const io::RecordingInfo& info = recording->info();
  std::ranges::fill(out, io::Sample{});
  const auto after = std::ranges::upper_bound(
      info.segments, static_cast<double>(first) / info.sample_rate_hz, {}, &io::Segment::time_s);
  for (std::size_t each = std::max<std::ptrdiff_t>(after - info.segments.begin() - 1, 0);
       each < info.segments.size(); ++each) {
    const io::Segment& segment = info.segments[each];
    const std::int64_t start = std::llround(segment.time_s * info.sample_rate_hz);
    const std::int64_t from = std::max(first, start);
    const std::int64_t to =
        std::min(first + std::ssize(out), start + segment_end(info, each) - segment.sample_start);
    if (start >= first + std::ssize(out)) break;
    if (from >= to || segment.frequency_offset_hz != tuning_offset_hz) continue;
    const std::span part = out.subspan(from - first, to - from);
    try {
      recording->read(index, segment.sample_start + from - start, part);
    } catch (const io::InputError&) {
      std::ranges::fill(part, io::Sample{});
    }
  }
  for (io::Sample& sample : out) {
    if (!std::isfinite(sample.real() + sample.imag())) sample = {};
  }
}

// Hann-windowed frames at half overlap sum to the stream itself. So a few bins of each frame,
// transformed back and added, give a slice of its band at the cost of one shared FFT.
std::vector<Zoom> zoom_in(const TunedStream& stream, std::span<const ZoomRequest> requests,
                          const std::function<void()>& poll) {
  if (beams::as_formed(stream.recording) != nullptr) return zoom_in_beams(stream, requests, poll);
  constexpr int fewest_bins = 32;
  const double rate_hz = stream.recording->info().sample_rate_hz;
  const int length = std::max(power_of_two_from(rate_hz / 16), 4096);
  const double bin_hz = rate_hz / length;
  const double hop_s = length / rate_hz / 2;

  std::vector<Zoom> zooms;
  std::vector<Cut> cuts;
  std::set<std::int64_t> frames;
  std::map<int, Fft> inverses;
  for (const ZoomRequest& request : requests) {
    const Cut& cut = cuts.emplace_back(Cut{
        .first_frame = static_cast<std::int64_t>(std::floor(request.time_s.low / hop_s)) - 1,
        .last_frame = static_cast<std::int64_t>(std::floor(request.time_s.high / hop_s)),
        .center_bin = 2 * static_cast<int>(std::lround(request.frequency_hz.middle() / bin_hz / 2)),
        .bins = std::clamp(power_of_two_from(request.frequency_hz.width() / bin_hz + 12),
                           fewest_bins, length)});
    for (auto frame = cut.first_frame; frame <= cut.last_frame; ++frame) frames.insert(frame);
    inverses.try_emplace(cut.bins,
                         kernels::cpu::FftShape{.length = cut.bins,
                                                .direction = kernels::cpu::FftDirection::inverse,
                                                .in_place = true});
    zooms.push_back(
        {static_cast<double>(cut.first_frame) * hop_s, cut.center_bin * bin_hz, cut.bins * bin_hz,
         std::vector<io::Sample>((cut.last_frame - cut.first_frame + 2) * cut.bins / 2)});
  }

  const Fft forward{{.length = length, .in_place = true}};
  const std::vector<float> window = hann_window(length);
  std::vector<io::Sample> samples(length);
  Buffer<io::Sample> spectrum(length);
  Buffer<io::Sample> slice(length);
  const int hop = length / 2;
  for (const std::int64_t frame : frames) {
    if (poll) poll();
    if (frames.contains(frame - 1)) {
      std::copy(samples.begin() + hop, samples.end(), samples.begin());
      stream.read((frame + 1) * hop, std::span{samples}.subspan(hop));
    } else {
      stream.read(frame * hop, samples);
    }
    for (int i = 0; i < length; ++i) spectrum[i] = samples[i] * (window[i] / length);
    forward.run(spectrum.data(), spectrum.data());
    for (std::size_t each = 0; each < cuts.size(); ++each) {
      const Cut& cut = cuts[each];
      if (frame < cut.first_frame || frame > cut.last_frame) continue;
      for (int bin = -cut.bins / 2; bin < cut.bins / 2; ++bin) {
        slice[bin & (cut.bins - 1)] = spectrum[(cut.center_bin + bin) & (length - 1)];
      }
      inverses.at(cut.bins).run(slice.data(), slice.data());
      io::Sample* out = &zooms[each].samples[(frame - cut.first_frame) * cut.bins / 2];
      for (int i = 0; i < cut.bins; ++i) out[i] += slice[i];
    }
  }
  return zooms;
}

}  // namespace multibeam::cutout
