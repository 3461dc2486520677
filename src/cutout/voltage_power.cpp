#include "src/cutout/voltage_power.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "io/input_file.h"
#include "io/text.h"
#include "kernels/cpu/fft.h"
#include "src/cutout/band.h"

namespace multibeam::cutout {
namespace {

int fft_length_for(const io::RecordingInfo& info, double resolution_hz) {
  constexpr double shortest = 2;
  constexpr double longest = 1 << 24;
  const double exact = info.sample_rate_hz / resolution_hz;
  const double power_of_two = std::exp2(std::round(std::log2(exact)));
  const double length =
      std::abs(power_of_two / exact - 1) <= 0.01 ? power_of_two : 2 * std::round(exact / 2);
  if (!(length >= shortest) || length > longest) {
    io::refuse_file(info.path, fmt::format("can be given a resolution from {} to {}, not {}",
                                           io::frequency_text(info.sample_rate_hz / longest),
                                           io::frequency_text(info.sample_rate_hz / shortest),
                                           io::frequency_text(resolution_hz)));
  }
  return static_cast<int>(length);
}

// The recording's channels from the highest down. They must join up, at one tuning.
std::vector<int> falling_channels(const io::RecordingInfo& info, double bin_hz) {
  const std::vector<double>& centers_hz = info.center_frequency_hz;
  std::vector<int> channels(centers_hz.size());
  std::iota(channels.begin(), channels.end(), 0);
  std::ranges::sort(channels, std::greater{}, [&](int channel) { return centers_hz[channel]; });
  for (std::size_t i = 0; i < channels.size(); ++i) {
    const double joined_hz = centers_hz[channels[0]] - passband_hz(info).width() * i;
    if (std::abs(centers_hz[channels[i]] - joined_hz) > bin_hz / 2) {
      io::refuse_file(info.path,
                      "its channels overlap or lie apart, and a filterbank's are evenly spaced; "
                      "save one of them as a recording first");
    }
  }
  for (const io::Segment& segment : info.segments) {
    if (segment.frequency_offset_hz != info.segments.front().frequency_offset_hz) {
      io::refuse_file(info.path,
                      "was retuned, and a filterbank has one band; split it at the retunes");
    }
  }
  return channels;
}

class VoltagePower final : public io::Filterbank {
 public:
  VoltagePower(std::shared_ptr<io::Recording> recording, const PowerRequest& request)
      : recording_{std::move(recording)},
        voltages_{recording_->info()},
        beam_{request.beam},
        length_{fft_length_for(voltages_, request.resolution_hz)},
        bin_hz_{voltages_.sample_rate_hz / length_},
        bins_{voltages_.real_valued ? length_ / 2 : length_},
        top_bin_{std::llround(passband_hz(voltages_).high / bin_hz_)},
        channels_{falling_channels(voltages_, bin_hz_)},
        spectra_{std::llround(std::clamp(request.integration_s * bin_hz_, 1.0, 0x1p60))},
        fft_{{.length = length_, .in_place = true}} {
    const double span_s = io::time_span_s(voltages_);
    const io::Beam& beam = voltages_.beams.at(beam_);
    info_ = {.path = voltages_.path,
             .format = voltages_.format,
             .channels = bins_ * std::ssize(channels_),
             .rows = std::llround(span_s * voltages_.sample_rate_hz) / length_ / spectra_,
             .first_channel_hz = voltages_.center_frequency_hz[channels_[0]] +
                                 voltages_.segments[0].frequency_offset_hz + top_bin_ * bin_hz_,
             .channel_step_hz = -bin_hz_,
             .row_s = spectra_ / bin_hz_,
             .channels_per_coarse = 2 * top_bin_ == bins_ ? bins_ : 0,
             .chunk_channels = bins_,
             .start_time = voltages_.start_time,
             .ra_deg = beam.ra_deg,
             .dec_deg = beam.dec_deg,
             .source_name = voltages_.source_name,
             .warnings = voltages_.warnings,
             .site = voltages_.site};
    if (info_.rows == 0) {
      io::refuse_file(voltages_.path,
                      fmt::format("lasts {}, which is less than one row of {}; ask for a shorter "
                                  "integration or a coarser resolution",
                                  io::duration_text(span_s), io::duration_text(info_.row_s)));
    }
  }

  [[nodiscard]] const io::FilterbankInfo& info() const override { return info_; }

 private:
  using Spectrum = kernels::cpu::Buffer<io::Sample>;

  void read_inside(const io::Slab& slab, float* out, std::int64_t row_stride) const override {
    Spectrum spectrum(length_);
    std::vector<double> power(length_);
    const std::int64_t end = slab.first_channel + slab.channels;
    for (std::int64_t row = 0; row < slab.rows; ++row) {
      for (std::int64_t channel = slab.first_channel; channel < end; ++channel) {
        if (channel == slab.first_channel || channel % bins_ == 0) {
          integrate(channels_[channel / bins_], slab.first_row + row, spectrum, power);
        }
        const std::int64_t bin = (top_bin_ - channel % bins_ + length_) % length_;
        out[row * row_stride + channel - slab.first_channel] = static_cast<float>(power[bin]);
      }
    }
  }

  void integrate(int channel, std::int64_t row, Spectrum& spectrum,
                 std::vector<double>& power) const {
    std::ranges::fill(power, 0);
    double count = 0;
    for (int polarization = 0; polarization < voltages_.polarizations; ++polarization) {
      for (std::int64_t index = row * spectra_; index < (row + 1) * spectra_; ++index) {
        if (!fetch({beam_, polarization, channel}, index * length_, spectrum)) continue;
        fft_.run(spectrum.data(), spectrum.data());
        // Any sample that is missing spoils every bin.
        if (!std::isfinite(spectrum[0].real() + spectrum[0].imag())) continue;
        for (int bin = 0; bin < length_; ++bin) {
          power[bin] += std::norm(std::complex<double>{spectrum[bin]});
        }
        ++count;
      }
    }
    const double scale = count > 0 ? voltages_.polarizations / (count * length_) : std::nan("");
    for (double& sum : power) sum *= scale;
  }

  // `first` counts sample times from the start, through any gaps. False if one falls in `out`.
  bool fetch(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) const {
    const auto start_of = [&](const io::Segment& segment) {
      return std::llround(segment.time_s * voltages_.sample_rate_hz);
    };
    const std::vector<io::Segment>& segments = voltages_.segments;
    const auto after = std::ranges::upper_bound(segments, first, {}, start_of);
    if (after == segments.begin()) return false;
    const std::int64_t stored = (after - 1)->sample_start + first - start_of(*(after - 1));
    const std::int64_t end = after == segments.end() ? voltages_.samples : after->sample_start;
    if (stored + std::ssize(out) > end) return false;
    const std::scoped_lock lock{reading_};
    recording_->read(stream, stored, out);
    return true;
  }

  std::shared_ptr<io::Recording> recording_;
  mutable std::mutex reading_;
  const io::RecordingInfo voltages_;
  int beam_;
  int length_;
  double bin_hz_;
  std::int64_t bins_;  // that each of the recording's channels gives
  std::int64_t top_bin_;
  std::vector<int> channels_;
  std::int64_t spectra_;  // in a row, of each polarisation
  kernels::cpu::Fft fft_;
  io::FilterbankInfo info_;
};

}  // namespace

std::unique_ptr<io::Filterbank> power_of(std::shared_ptr<io::Recording> recording,
                                         const PowerRequest& request) {
  return std::make_unique<VoltagePower>(std::move(recording), request);
}

}  // namespace multibeam::cutout
