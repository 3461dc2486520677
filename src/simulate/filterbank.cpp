#include "src/simulate/filterbank.h"

#include <algorithm>
#include <cmath>

#include "io/input_file.h"
#include "io/text.h"
#include "kernels/noise.h"
#include "src/cutout/power_patch.h"
#include "src/simulate/filterbank_scene.h"
#include "src/simulate/power_noise.h"
#include "src/simulate/power_signal.h"

namespace multibeam::simulate {
namespace {

// In the middle of the signal's track.
cutout::PixelNoise noise_around(const Signal& signal, const io::Filterbank& background) {
  const io::FilterbankInfo& info = background.info();
  const double middle_s = (signal.start_s + std::min(signal.end_s, info.duration_s())) / 2;
  const double frequency_hz =
      middle_channel_hz(info) + signal.offset_hz + signal.drift_hz_s * middle_s;
  const cutout::PixelNoise noise = cutout::noise_near(background, middle_s, frequency_hz);
  if (!(noise.mean > 0) || !(noise.deviation > 0)) {
    io::refuse_file(info.path, "has no noise of positive power near " +
                                   io::frequency_text(frequency_hz) +
                                   " to scale a signal by; move the signal");
  }
  return noise;
}

class SimulatedFilterbank final : public io::Filterbank {
 public:
  explicit SimulatedFilterbank(const Scene& scene)
      : power_{scene.power.value()},  // NOLINT(bugprone-unchecked-optional-access)
        noise_seed_{kernels::derive_seed(scene.seed, Purpose::noise)} {
    if (!scene.background.empty()) {
      background_ = io::open_filterbank(scene.background, scene.background_overrides);
    } else if (power_.bandpass) {
      gains_ = polyphase_bandpass(power_.info.channels_per_coarse);
    }
    for (const Signal& signal : single_signals(scene)) {
      const cutout::PixelNoise noise = background_
                                           ? noise_around(signal, *background_)
                                           : cutout::PixelNoise{1, 1 / std::sqrt(power_.adds)};
      signals_.emplace_back(signal, power_.info, noise,
                            kernels::derive_seed(scene.seed, Purpose::signal, signals_.size()));
      reaches_.push_back(signals_.back().reach_between(0, power_.info.duration_s()));
    }
  }

  [[nodiscard]] const io::FilterbankInfo& info() const override { return power_.info; }

 private:
  void read_inside(const io::Slab& slab, float* out, std::int64_t row_stride) const override {
    if (background_) {
      background_->read(slab, {out, out + (slab.rows - 1) * row_stride + slab.channels},
                        row_stride);
    }
    const std::vector<const PowerSignal*> near = signals_near(slab);
    for (std::int64_t row = slab.first_row; row < slab.first_row + slab.rows; ++row) {
      float* const start = out + (row - slab.first_row) * row_stride;
      const std::span pixels{start, start + slab.channels};
      if (!background_) {
        fill_power_noise(kernels::derive_seed(noise_seed_, row), slab.first_channel, power_.adds,
                         pixels);
      }
      for (const PowerSignal* signal : near) signal->add(row, slab.first_channel, pixels);
      if (!background_) shape_coarse_channels(slab.first_channel, pixels);
    }
  }

  // In the scene's order, on which the pixels depend.
  [[nodiscard]] std::vector<const PowerSignal*> signals_near(const io::Slab& slab) const {
    const auto first = static_cast<double>(slab.first_channel);
    const auto end = static_cast<double>(slab.first_channel + slab.channels);
    std::vector<const PowerSignal*> near;
    for (std::size_t index = 0; index < reaches_.size(); ++index) {
      if (reaches_[index].high >= first && reaches_[index].low < end)
        near.push_back(&signals_[index]);
    }
    return near;
  }

  void shape_coarse_channels(std::int64_t first_channel, std::span<float> pixels) const {
    constexpr float spike_power = 20;
    const std::int64_t width = power_.info.channels_per_coarse;
    for (std::int64_t fine = first_channel % width; !pixels.empty(); fine = 0) {
      const std::span part = pixels.first(std::min(std::ssize(pixels), width - fine));
      const std::int64_t dc = width / 2 - fine;
      if (power_.dc_spike && dc >= 0 && dc < std::ssize(part)) part[dc] += spike_power;
      if (!gains_.empty()) {
        std::transform(part.begin(), part.end(), &gains_[fine], part.begin(), std::multiplies{});
      }
      pixels = pixels.subspan(part.size());
    }
  }

  PowerScene power_;
  std::uint64_t noise_seed_;
  std::unique_ptr<io::Filterbank> background_;
  std::vector<float> gains_;  // of one coarse channel; none if it is flat
  std::vector<PowerSignal> signals_;
  std::vector<PowerSignal::Channels> reaches_;  // apart, so that thousands are quickly scanned
};

}  // namespace

std::unique_ptr<io::Filterbank> make_filterbank(const Scene& scene) {
  return std::make_unique<SimulatedFilterbank>(scene);
}

}  // namespace multibeam::simulate
