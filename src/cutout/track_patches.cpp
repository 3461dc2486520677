#include "src/cutout/track_patches.h"

#include <cmath>
#include <map>
#include <tuple>

#include "src/cutout/power_patch.h"

namespace multibeam::cutout {
namespace {

constexpr int most_rows = 128;

Spectrogram interleaved(SpectrogramRequest request,
                        const std::function<Spectrogram(const SpectrogramRequest&)>& cut) {
  std::vector<Spectrogram> layers;
  for (int layer = 0; layer < columns_per_bin; ++layer) {
    const Spectrogram full = cut(request);
    layers.push_back(shrunk(full, full.columns, most_rows));
    request.track.frequency_hz += full.frequency_hz.width() / full.columns / columns_per_bin;
  }
  const Spectrogram& first = layers.front();
  Spectrogram patch{.time_s = first.time_s,
                    .columns = (first.columns - 1) * columns_per_bin + 1,
                    .rows = first.rows};
  const double half_hz = first.frequency_hz.high / first.columns / columns_per_bin * patch.columns;
  patch.frequency_hz = {-half_hz, half_hz};
  for (int row = 0; row < patch.rows; ++row) {
    for (int column = 0; column < patch.columns; ++column) {
      patch.power.push_back(layers[column % columns_per_bin].at(row, column / columns_per_bin));
    }
  }
  return patch;
}

// `requests` count their frequencies from the stream's 0 Hz.
std::vector<Spectrogram> cut_voltages(TunedStream stream, std::span<const PatchRequest> requests,
                                      const std::function<void()>& poll) {
  const std::vector<ZoomRequest> slices = zooms_for(requests);
  std::vector<std::vector<Zoom>> zooms(requests.size());
  for (int& each = stream.index.polarization; each < stream.recording->info().polarizations;
       ++each) {
    for (auto zoom = zooms.begin(); Zoom & made : zoom_in(stream, slices, poll)) {
      (zoom++)->push_back(std::move(made));
    }
  }
  std::vector<Spectrogram> patches;
  for (auto zoom = zooms.begin(); const PatchRequest& request : requests) {
    patches.push_back(
        interleaved(request.sky, [&](const auto& layer) { return spectrogram(*zoom, layer); }));
    ++zoom;
  }
  return patches;
}

}  // namespace

std::vector<ZoomRequest> zooms_for(std::span<const PatchRequest> requests) {
  std::vector<ZoomRequest> zooms;
  for (const PatchRequest& request : requests) {
    zooms.emplace_back(zoom_along(request.sky)).formed_beam = request.beam;
  }
  return zooms;
}

std::vector<StreamRequests> group_by_stream(std::span<const PatchRequest> requests,
                                            const io::RunRecord& record) {
  std::map<std::tuple<int, int, int, double>, StreamRequests> streams;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto& [input, beam, sky] = requests[index];
    const io::RecordingInfo& info = record.inputs[input].info;
    // A table may have been edited by hand, and the bins limit the size of a patch.
    if (beam < 0 || beam >= std::ssize(info.beams) || !(sky.time_s.width() > 0) ||
        !(sky.bin_hz <= info.sample_rate_hz && sky.bin_hz >= info.sample_rate_hz * 0x1p-37)) {
      continue;
    }
    const double offset_hz = tuning_offset_hz(info, sky.time_s.middle());
    const auto channel = channel_of(info, sky.track.at(sky.time_s.middle()) - offset_hz);
    if (!channel) continue;
    const int stored = record.inputs[input].overrides.beam_recipe ? 0 : beam;
    const StreamRequests empty{input, {stored, 0, *channel}, offset_hz};
    StreamRequests& group =
        streams.try_emplace({input, stored, *channel, offset_hz}, empty).first->second;
    group.indices.push_back(index);
    SpectrogramRequest& tuned = group.tuned.emplace_back(requests[index]).sky;
    tuned.track.frequency_hz -= info.center_frequency_hz[*channel] + offset_hz;
    tuned.passband_hz = passband_hz(info);
  }
  std::vector<StreamRequests> groups;
  groups.reserve(streams.size());
  for (auto& [key, group] : streams) groups.push_back(std::move(group));
  return groups;
}

std::vector<std::optional<Spectrogram>> cut_patches(std::span<const PatchRequest> requests,
                                                    const io::RunRecord& record, InputFiles& files,
                                                    const std::function<void()>& poll) {
  std::vector<std::optional<Spectrogram>> patches(requests.size());
  for (const StreamRequests& group : group_by_stream(requests, record)) {
    const InputFiles::Opened& opened = files.open(group.input);
    for (const std::size_t index : group.indices) {
      if (!opened.filterbank) break;
      patches[index] = interleaved(requests[index].sky, [&](const auto& layer) {
        return spectrogram(*opened.filterbank, layer, poll);
      });
    }
    if (!opened.recording) continue;
    auto index = group.indices.begin();
    for (Spectrogram& patch : cut_voltages(
             {opened.recording.get(), group.stream, group.tuning_offset_hz}, group.tuned, poll)) {
      patches[*index++] = std::move(patch);
    }
  }
  return patches;
}

}  // namespace multibeam::cutout
