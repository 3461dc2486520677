#include "src/simulate/simulate.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "kernels/noise.h"
#include "src/cutout/part.h"
#include "src/simulate/array.h"
#include "src/simulate/noise_spectrum.h"
#include "src/simulate/waveform.h"

namespace multibeam::simulate {
namespace {

class NoiseRecording final : public io::ComputedRecording {
 public:
  NoiseRecording(io::RecordingInfo info, std::uint64_t seed)
      : info_{std::move(info)}, seed_{seed} {}

  [[nodiscard]] const io::RecordingInfo& info() const override { return info_; }

 private:
  void compute(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override {
    kernels::fill_noise(kernels::derive_seed(seed_, Purpose::noise, stream.beam,
                                             stream.polarization, stream.channel),
                        first, 1, out);
    if (!info_.real_valued) return;
    for (io::Sample& sample : out) sample = sample.real() * std::sqrt(2.0F);
  }

  io::RecordingInfo info_;
  std::uint64_t seed_;
};

bool chosen(const std::vector<int>& list, int index) {
  return list.empty() || std::ranges::count(list, index) > 0;
}

class InjectedRecording final : public io::ComputedRecording {
 public:
  InjectedRecording(std::shared_ptr<io::Recording> background, std::vector<Signal> signals,
                    std::uint64_t seed, std::optional<Scene> scene)
      : background_{std::move(background)},
        signals_{std::move(signals)},
        seed_{seed},
        scene_{std::move(scene)} {}

  [[nodiscard]] const io::RecordingInfo& info() const override { return background_->info(); }

 private:
  void compute(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override {
    constexpr std::int64_t cached_samples = 1 << 15;  // every signal is added while they stay near
    background_->read(stream, first, out);
    const std::vector<io::Segment>& segments = info().segments;
    while (!out.empty()) {
      const auto next = std::ranges::upper_bound(segments, first, {}, &io::Segment::sample_start);
      std::int64_t count = std::min(std::ssize(out), cached_samples);
      if (next != segments.end()) count = std::min(count, next->sample_start - first);
      add_signals(stream, *std::prev(next), first, out.first(count));
      first += count;
      out = out.subspan(count);
    }
  }

  void add_signals(io::StreamIndex stream, const io::Segment& segment, std::int64_t first,
                   std::span<io::Sample> out) {
    const std::vector<double>& centers_hz = info().center_frequency_hz;
    Canvas canvas{.samples = out,
                  .first = first - segment.sample_start,
                  .segment_time_s = segment.time_s,
                  .sample_rate_hz = info().sample_rate_hz,
                  .center_offset_hz = centers_hz.at(stream.channel) - centers_hz.front() +
                                      segment.frequency_offset_hz,
                  .real_valued = info().real_valued};
    for (std::size_t index = 0; index < signals_.size(); ++index) {
      const Signal& signal = signals_[index];
      if (!chosen(signal.beams, stream.beam)) continue;
      if (!chosen(signal.polarizations, stream.polarization)) continue;
      canvas.signal_seed = kernels::derive_seed(seed_, Purpose::signal, index);
      canvas.stream_seed = kernels::derive_seed(canvas.signal_seed, stream.beam,
                                                stream.polarization, stream.channel);
      canvas.noise_power = scene_ ? 1 : noise_around(signal, stream, canvas.center_offset_hz);
      if (scene_ && scene_->array) {
        draw_in_antenna(signal, *scene_, stream, canvas);
      } else {
        draw(signal, canvas);
      }
    }
  }

  // Taken where the signal lies in the middle of its time.
  double noise_around(const Signal& signal, io::StreamIndex stream, double center_offset_hz) {
    const std::tuple key{stream.beam, stream.polarization, stream.channel};
    const NoiseSpectrum& noise = noise_.try_emplace(key, *background_, stream).first->second;
    if (signal.shape == Shape::echo || signal.shape == Shape::dc || signal.shape == Shape::lines) {
      return noise.overall();
    }
    const bool brief = signal.shape == Shape::crossing || signal.shape == Shape::triplet;
    const double middle_s =
        brief ? signal.time_s
              : (signal.start_s + std::min(signal.end_s, io::time_span_s(info()))) / 2;
    const double offset_hz = signal.offset_hz + signal.drift_hz_s * middle_s - center_offset_hz;
    return std::abs(offset_hz) < info().sample_rate_hz / 2 ? noise.around(offset_hz)
                                                           : noise.overall();
  }

  std::shared_ptr<io::Recording> background_;
  std::vector<Signal> signals_;
  std::uint64_t seed_;
  std::optional<Scene> scene_;  // if the background is its noise
  std::map<std::tuple<int, int, int>, NoiseSpectrum> noise_;
};

}  // namespace

std::unique_ptr<io::Recording> make_recording(const Scene& scene) {
  if (!scene.background.empty()) {
    return inject(cutout::as_recording(open_background(scene)), scene.signals, scene.seed);
  }
  return std::make_unique<InjectedRecording>(
      std::make_unique<NoiseRecording>(scene.info, scene.seed), scene.signals, scene.seed, scene);
}

std::unique_ptr<io::Recording> inject(std::shared_ptr<io::Recording> background,
                                      std::vector<Signal> signals, std::uint64_t seed) {
  return std::make_unique<InjectedRecording>(std::move(background), std::move(signals), seed,
                                             std::nullopt);
}

std::vector<io::Sample> beam_samples(const Scene& scene, int beam) {
  const auto recording = make_recording(scene);
  const io::RecordingInfo& info = recording->info();
  std::vector<io::Sample> samples(info.polarizations * info.samples);
  for (int polarization = 0; polarization < info.polarizations; ++polarization) {
    recording->read({.beam = beam, .polarization = polarization}, 0,
                    std::span{samples}.subspan(polarization * info.samples, info.samples));
  }
  return samples;
}

}  // namespace multibeam::simulate
