#include "io/spectra/filterbank.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "io/error.h"
#include "io/recording.h"
#include "io/recordings/limits.h"
#include "io/site.h"
#include "io/spectra/products.h"
#include "io/spectra/stored.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

void check_axes(const FilterbankInfo& info) {
  require_filterbank_shape(info.path, info.rows, info.ifs, info.channels);
  const auto require = [&](bool holds, std::string_view what, double value) {
    if (holds) return;
    refuse_file(info.path, fmt::format("has an impossible {} of {:g}; correct it", what, value));
  };
  const auto possible = [](double hz) { return std::abs(hz) <= limits::highest_frequency_hz; };
  require(possible(info.first_channel_hz), "first frequency (fch1), in Hz,", info.first_channel_hz);
  require(std::abs(info.channel_step_hz) >= 1e-9 &&
              possible(info.frequency_hz(static_cast<double>(info.channels))),
          "channel step (foff), in Hz,", info.channel_step_hz);
  require(info.row_s >= 1e-12 && info.duration_s() <= limits::longest_span_s,
          "time between rows (tsamp), in s,", info.row_s);
  const double band_hz = static_cast<double>(info.channels) * std::abs(info.channel_step_hz);
  require(band_hz * info.duration_s() < 0x1p62, "product of bandwidth and length",
          band_hz * info.duration_s());
}

// A SIGPROC header cannot say where coarse channels lie, but Breakthrough Listen's at Green Bank
// all have one width, which shows in the channel step.
std::int64_t green_bank_channels_per_coarse(const FilterbankInfo& info) {
  constexpr double coarse_hz = 187.5e6 / 64;
  const double count = coarse_hz / std::abs(info.channel_step_hz);
  const std::int64_t whole = std::llround(count);
  const bool fits = whole >= 8 && std::abs(count - static_cast<double>(whole)) < 1e-9 * count &&
                    info.channels % whole == 0;
  return fits ? whole : 0;
}

void apply_overrides(FilterbankInfo& info, const RecordingOverrides& overrides) {
  const auto refuse_if = [&](bool given, std::string_view what) {
    if (!given) return;
    refuse_file(info.path,
                fmt::format("is a filterbank, and {} is only for voltages; leave it out", what));
  };
  refuse_if(overrides.sample_rate_hz.has_value(), "a sample rate");
  refuse_if(overrides.center_frequency_hz.has_value(), "a centre frequency");
  refuse_if(overrides.datatype.has_value(), "a datatype");
  refuse_if(overrides.dataset.value_or("data") != "data", "the choice of a dataset");
  refuse_if(overrides.slew_deg_s.value_or(0) != 0, "a slew");
  refuse_if(overrides.swap_iq, "exchanging I and Q");
  refuse_if(overrides.lower_sideband, "the choice of a sideband");
  if (overrides.start_time) info.start_time = overrides.start_time;
  info.site = telescope_name(info.telescope_id.value_or(0));
  if (overrides.site) parse_site(info.site = *overrides.site);
  if (overrides.ra_deg) info.ra_deg = overrides.ra_deg;
  if (overrides.dec_deg) info.dec_deg = overrides.dec_deg;
}

class FilterbankFile final : public Filterbank {
 public:
  FilterbankFile(std::unique_ptr<StoredFilterbank> stored, const RecordingOverrides& overrides)
      : stored_{std::move(stored)}, info_{stored_->info} {
    check_axes(info_);
    apply_overrides(info_, overrides);
    if (info_.channels_per_coarse < 1 || info_.channels % info_.channels_per_coarse != 0) {
      info_.channels_per_coarse = green_bank_channels_per_coarse(info_);
    }
    second_weight_ = second_if_weight(*stored_);
    info_.summed_ifs = second_weight_ > 0 ? 2 : 1;
  }

  [[nodiscard]] const FilterbankInfo& info() const override { return info_; }

 private:
  void read_inside(const Slab& slab, float* out, std::int64_t row_stride) const override {
    stored_->read(0, slab, out, row_stride);
    if (info_.summed_ifs == 1) return;
    constexpr std::int64_t piece_pixels = 1 << 18;
    const std::int64_t width = std::min(slab.channels, piece_pixels);
    const std::int64_t height = std::min(slab.rows, piece_pixels / width);
    std::vector<float> second(width * height);
    for (std::int64_t row = 0; row < slab.rows; row += height) {
      for (std::int64_t channel = 0; channel < slab.channels; channel += width) {
        const Slab piece{slab.first_channel + channel, std::min(width, slab.channels - channel),
                         slab.first_row + row, std::min(height, slab.rows - row)};
        stored_->read(1, piece, second.data(), width);
        for (std::int64_t i = 0; i < piece.rows; ++i) {
          float* const sums = out + (row + i) * row_stride + channel;
          std::transform(sums, sums + piece.channels, &second[i * width], sums,
                         [weight = second_weight_](float a, float b) { return a + weight * b; });
        }
      }
    }
  }

  std::unique_ptr<StoredFilterbank> stored_;
  FilterbankInfo info_;
  float second_weight_ = 0;
};

class FilterbankInMemory final : public Filterbank {
 public:
  FilterbankInMemory(FilterbankInfo info, std::span<const float> power)
      : info_{std::move(info)}, power_{power} {
    check_axes(info_);
    if (std::ssize(power) != info_.rows * info_.channels) {
      throw std::invalid_argument{"a filterbank's shape does not fit its power"};
    }
  }

  [[nodiscard]] const FilterbankInfo& info() const override { return info_; }

 private:
  void read_inside(const Slab& slab, float* out, std::int64_t row_stride) const override {
    for (std::int64_t row = 0; row < slab.rows; ++row) {
      std::copy_n(&power_[(slab.first_row + row) * info_.channels + slab.first_channel],
                  slab.channels, out + row * row_stride);
    }
  }

  FilterbankInfo info_;
  std::span<const float> power_;
};

}  // namespace

void Filterbank::read(const Slab& slab, std::span<float> out, std::int64_t row_stride) const {
  const auto within = [](std::int64_t first, std::int64_t count, std::int64_t size) {
    return first >= 0 && count >= 0 && first <= size - count;
  };
  if (!within(slab.first_channel, slab.channels, info().channels) ||
      !within(slab.first_row, slab.rows, info().rows)) {
    throw std::out_of_range{info().path.string() + ": a read lies outside the filterbank"};
  }
  if (slab.channels == 0 || slab.rows == 0) return;
  if (row_stride < slab.channels ||
      (slab.rows - 1) * row_stride + slab.channels > std::ssize(out)) {
    throw std::out_of_range{info().path.string() + ": a read does not fit in its buffer"};
  }
  read_inside(slab, out.data(), row_stride);
}

std::vector<float> Filterbank::read(const Slab& slab) const {
  std::vector<float> power(slab.channels * slab.rows);
  read(slab, power, slab.channels);
  return power;
}

void set_pointing(FilterbankInfo& info, double ra_hours, double dec_deg) {
  if (ra_hours == 0 && dec_deg == 0) return;
  const double ra_deg = ra_hours > 24 ? ra_hours : 15 * ra_hours;
  if (ra_deg >= 0 && ra_deg <= 360 && std::abs(dec_deg) <= 90) {
    info.ra_deg = ra_deg;
    info.dec_deg = dec_deg;
    return;
  }
  info.warnings.push_back(fmt::format(
      "its header points to {:g} h, {:g} deg, which is not on the sky, so that is left out",
      ra_hours, dec_deg));
}

bool is_same_scan(const FilterbankInfo& a, const FilterbankInfo& b) {
  const auto agree = [](double x, double y) {
    return std::abs(std::abs(x) - std::abs(y)) < 1e-6 + 1e-3 * std::abs(x);
  };
  const bool start_together =
      a.start_time && b.start_time
          ? std::abs(seconds_between(*a.start_time, *b.start_time)) < std::max(a.row_s, 1e-3)
          : a.start_time == b.start_time;
  return start_together && agree(a.row_s, b.row_s) && agree(a.channel_step_hz, b.channel_step_hz);
}

bool is_filterbank(const fs::path& path) {
  // Opening a named pipe, even for a moment, would disturb its writer.
  if (std::error_code error; !fs::is_regular_file(path, error)) return false;
  try {
    return is_sigproc(InputFile{path}) || is_hdf5_filterbank(path);
  } catch (const InputError&) {
    return false;
  }
}

std::unique_ptr<Filterbank> open_filterbank(const fs::path& path,
                                            const RecordingOverrides& overrides) {
  return std::make_unique<FilterbankFile>(
      is_sigproc(InputFile{path}) ? open_sigproc(path)
                                  : open_hdf5_filterbank(path, overrides.allow_outside_links),
      overrides);
}

std::unique_ptr<Filterbank> open_filterbank(const fs::path& path) {
  return open_filterbank(path, {});
}

std::unique_ptr<Filterbank> filterbank_of(FilterbankInfo info, std::span<const float> power) {
  return std::make_unique<FilterbankInMemory>(std::move(info), power);
}

}  // namespace multibeam::io
