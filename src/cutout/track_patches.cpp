#include "src/cutout/track_patches.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/cpu/pages.h"
#include "src/cutout/power_patch.h"
#include "src/tracks/parallel.h"

namespace multibeam::cutout {
namespace {

using frontend::Slice;
using Patches = std::vector<std::pair<std::size_t, Patch>>;

void hand_over(const Patches& patches, const std::function<void()>& poll, const TakePatch& take) {
  tracks::for_each(patches.size(), 1, poll,
                   [&](std::size_t at) { take(patches[at].first, patches[at].second); });
}

// Gathers the patches of one recording until they fill its memory, and then cuts them together.
class VoltagePatches {
 public:
  VoltagePatches(const source::Source& source, frontend::Slicer& slicer,
                 const std::function<void()>& poll, const TakePatch& take)
      : source_{source}, slicer_{slicer}, poll_{poll}, take_{take} {}

  void add(std::size_t index, const PatchRequest& request, int channel) {
    const io::RecordingInfo& info = source_.info;
    const SpectrogramRequest& sky = request.sky;
    const double offset_hz = tuning_offset_hz(info, sky.time_s.middle());
    if (!stretches_.contains(offset_hz))
      stretches_[offset_hz] = source::stretch_at_tuning(info, offset_hz);
    const double zero_hz = info.center_frequency_hz[channel] + offset_hz;
    const double bin_hz = info.sample_rate_hz / frame_samples_;
    const double width_hz =
        2 * sky.half_width_hz + std::abs(sky.track.drift_hz_s) * sky.time_s.width();
    Slice slice{.stretch = &stretches_[offset_hz],
                .stream = {request.beam, 0, channel},
                .antenna = request.antenna,
                .frame_samples = frame_samples_,
                .bins = Slice::fewest_bins,
                .center_bin = std::llround((sky.track.at(sky.time_s.middle()) - zero_hz) / bin_hz)};
    while (slice.bins < frame_samples_ && (frontend::flat_bins(slice.bins) - 1) * bin_hz < width_hz)
      slice.bins *= 2;
    const double rate_hz = slice.bins * bin_hz;
    const auto sample_at = [&](double time_s) {
      return std::llround(std::clamp(time_s, 0.0, io::time_span_s(info)) * rate_hz);
    };
    slice.first = sample_at(sky.time_s.low - 1 / sky.bin_hz);
    const std::size_t count = sample_at(sky.time_s.high + 1 / sky.bin_hz) - slice.first;

    make_room(count * info.polarizations);
    const Interval passband = passband_hz(info);
    Patch& patch = patches_.emplace_back(index, Patch{}).second;
    for (int& each = slice.stream.polarization; each < info.polarizations; ++each) {
      if (each != request.polarization.value_or(each)) continue;
      slice.out = {samples_.get() + std::exchange(used_, used_ + count), count};
      slices_.push_back(slice);
      patch.zooms.push_back({static_cast<double>(slice.first) / rate_hz,
                             zero_hz + static_cast<double>(slice.center_bin) * bin_hz,
                             rate_hz,
                             {zero_hz + passband.low, zero_hz + passband.high},
                             slice.out});
    }
  }

  // What is damaged reads as zeros, and the search has named it already.
  void finish() {
    slicer_.cut(source_, std::exchange(slices_, {}), poll_);
    hand_over(std::exchange(patches_, {}), poll_, take_);
    used_ = 0;
  }

 private:
  void make_room(std::size_t samples) {
    const std::size_t usual_samples = slicer_.memory_bytes() / 4 / sizeof(io::Sample);
    if (samples_ && used_ + samples <= room_) return;
    finish();
    if (samples_ && samples <= room_) return;
    room_ = std::max(samples, usual_samples);
    // Only the pages that are written take memory.
    samples_ = std::reinterpret_pointer_cast<io::Sample>(
        kernels::cpu::map_pages(room_ * sizeof(io::Sample)));
  }

  const source::Source& source_;
  frontend::Slicer& slicer_;
  const std::function<void()>& poll_;
  const TakePatch& take_;
  int frame_samples_ = frontend::narrow_frame_samples(source_);
  std::map<double, source::Stretch> stretches_;  // by tuning
  std::shared_ptr<io::Sample> samples_;
  std::size_t room_ = 0, used_ = 0;
  std::vector<Slice> slices_;
  Patches patches_;
};

}  // namespace

std::optional<int> channel_for(const PatchRequest& request, const io::RecordingInfo& info) {
  const SpectrogramRequest& sky = request.sky;
  // A table may have been edited by hand, and the bins limit the size of a patch.
  if (request.beam < 0 || request.beam >= std::ssize(info.beams) || info.segments.empty() ||
      !(sky.time_s.width() > 0) ||
      !(sky.bin_hz <= info.sample_rate_hz && sky.bin_hz >= info.sample_rate_hz * 0x1p-37)) {
    return {};
  }
  if (!request.channel)
    return channel_of(info, sky.track.at(sky.time_s.middle()), sky.time_s.middle());
  const bool is_there =
      *request.channel >= 0 && *request.channel < std::ssize(info.center_frequency_hz);
  return is_there ? request.channel : std::nullopt;
}

Spectrogram Patch::spectrogram(const SpectrogramRequest& request) const {
  return filterbank != nullptr ? cutout::spectrogram(*filterbank, request)
                               : cutout::spectrogram(zooms, request);
}

void cut_patches(std::span<const PatchRequest> requests, InputFiles& files,
                 const std::function<void()>& poll, const TakePatch& take) {
  // By input, and then in an order that keeps those together which one reading serves.
  std::map<int, std::multimap<std::pair<int, int>, std::size_t>> inputs;
  for (std::size_t index = 0; const PatchRequest& request : requests) {
    if (const auto channel = channel_for(request, files.record().inputs[request.input].info)) {
      inputs[request.input].emplace(std::pair{*channel, request.antenna.value_or(request.beam)},
                                    index);
    }
    ++index;
  }
  for (const auto& [input, listed] : inputs) {
    const InputFiles::Opened& opened = files.open(input);
    if (opened.filterbank) {
      Patches patches;
      for (const auto& [place, index] : listed)
        patches.emplace_back(index, Patch{opened.filterbank.get()});
      hand_over(patches, poll, take);
    } else if (opened.source) {
      VoltagePatches patches{*opened.source, files.slicer(), poll, take};
      for (const auto& [place, index] : listed) patches.add(index, requests[index], place.first);
      patches.finish();
    }
  }
}

Spectrogram fine_spectrogram(const Patch& patch, SpectrogramRequest request) {
  if (patch.filterbank != nullptr) return fine_spectrogram(*patch.filterbank, request);
  std::vector<Spectrogram> layers;
  for (int layer = 0; layer < columns_per_bin; ++layer) {
    const Spectrogram full = patch.spectrogram(request);
    layers.push_back(shrunk(full, full.columns, most_fine_rows));
    request.track.frequency_hz += full.frequency_hz.width() / full.columns / columns_per_bin;
  }
  const Spectrogram& first = layers.front();
  Spectrogram fine{.time_s = first.time_s,
                   .columns = (first.columns - 1) * columns_per_bin + 1,
                   .rows = first.rows};
  const double half_hz = first.frequency_hz.high / first.columns / columns_per_bin * fine.columns;
  fine.frequency_hz = {-half_hz, half_hz};
  for (int row = 0; row < fine.rows; ++row) {
    for (int column = 0; column < fine.columns; ++column) {
      fine.power.push_back(layers[column % columns_per_bin].at(row, column / columns_per_bin));
    }
  }
  return fine;
}

}  // namespace multibeam::cutout
