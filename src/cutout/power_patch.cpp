#include "src/cutout/power_patch.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/error.h"
#include "kernels/median.h"

namespace multibeam::cutout {
namespace {

// Its rows lie inside the file, and its channels anywhere.
std::vector<float> read_padded(const io::Filterbank& filterbank, const io::Slab& slab) {
  std::vector<float> power(slab.channels * slab.rows, no_data);
  const std::int64_t first = std::max<std::int64_t>(slab.first_channel, 0);
  const std::int64_t end = std::min(slab.first_channel + slab.channels, filterbank.info().channels);
  if (first >= end) return power;
  try {
    filterbank.read({first, end - first, slab.first_row, slab.rows},
                    std::span{power}.subspan(first - slab.first_channel), slab.channels);
  } catch (const io::InputError&) {
    std::ranges::fill(power, no_data);
  }
  return power;
}

std::int64_t nearest_within(double value, std::int64_t lowest, std::int64_t highest) {
  return std::llround(std::clamp<double>(value, lowest, highest));
}

// Power whose level was subtracted has no natural unit, so its noise is given a usual depth.
void divide_by_noise(std::vector<float>& power, PixelNoise noise) {
  const double unit = noise.mean > noise.deviation / 2 ? noise.mean : 10 * noise.deviation;
  for (float& cell : power) {
    cell = static_cast<float>(std::max(1 + (cell - noise.mean) / unit, 1e-6));
  }
}

// The first and the end.
std::pair<std::int64_t, std::int64_t> rows_in(const io::FilterbankInfo& info, Interval time_s) {
  const std::int64_t first = nearest_within(time_s.low / info.row_s, 0, info.rows - 1);
  return {first, nearest_within(time_s.high / info.row_s, first + 1,
                                std::min(info.rows, first + (1 << 16)))};
}

// The mean of any stretch of pixels, which may start and end inside one. Pixel n spans n to n + 1.
class RunningMean {
 public:
  explicit RunningMean(std::span<const float> pixels) : sums_(pixels.size() + 1), counts_(sums_) {
    for (std::size_t end = 1; const float pixel : pixels) {
      const bool is_there = std::isfinite(pixel) && pixel != 0;
      sums_[end] = sums_[end - 1] + (is_there ? pixel : 0);
      counts_[end] = counts_[end - 1] + (is_there ? 1 : 0);
      ++end;
    }
  }

  [[nodiscard]] float over(double start, double end) const {
    const double count = at(counts_, end) - at(counts_, start);
    return 2 * count > end - start ? static_cast<float>((at(sums_, end) - at(sums_, start)) / count)
                                   : no_data;
  }

 private:
  static double at(const std::vector<double>& totals, double place) {
    const auto whole = static_cast<std::size_t>(place);
    return totals[whole] +
           (totals[whole + 1] - totals[whole]) * (place - static_cast<double>(whole));
  }

  std::vector<double> sums_, counts_;
};

}  // namespace

PixelNoise noise_among(std::span<const float> pixels) {
  constexpr double farthest_spreads = 15;  // 10 deviations of Gaussian noise, 7 of one spectrum's
  std::vector<float> values;
  std::ranges::copy_if(pixels, std::back_inserter(values),
                       [](float pixel) { return std::isfinite(pixel); });
  if (values.empty()) return {no_data, no_data};
  const float median = kernels::median_of(values);
  std::vector<float> distances = values;
  for (float& distance : distances) distance = std::abs(distance - median);
  const double spread = kernels::median_of(distances);
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    // Most pixels of a few bits can equal their median.
    if (spread > 0 && std::abs(value - median) > farthest_spreads * spread) continue;
    ++count;
    sum += value - median;
    squares += (value - median) * (value - median);
  }
  return {median + sum / count, std::sqrt(std::max(squares - sum * sum / count, 0.0) / count)};
}

PixelNoise noise_of(const Spectrogram& fine) {
  std::vector<float> some;
  for (std::size_t cell = 0; cell < fine.power.size(); cell += columns_per_bin)
    some.push_back(fine.power[cell]);
  return noise_among(some);
}

PixelNoise noise_near(const io::Filterbank& filterbank, double time_s, double frequency_hz) {
  const io::FilterbankInfo& info = filterbank.info();
  const std::int64_t rows = std::min<std::int64_t>(info.rows, 16);
  const std::int64_t channels = std::min<std::int64_t>(info.channels, 1024);
  return noise_among(read_padded(
      filterbank,
      {nearest_within(info.channel_at(frequency_hz) - channels / 2.0, 0, info.channels - channels),
       channels, nearest_within(time_s / info.row_s - rows / 2.0, 0, info.rows - rows), rows}));
}

Spectrogram spectrogram(const io::Filterbank& filterbank, const SpectrogramRequest& request) {
  const io::FilterbankInfo& info = filterbank.info();
  const double channel_hz = std::abs(info.channel_step_hz);
  const std::int64_t across = nearest_within(
      std::max(request.bin_hz, request.half_width_hz / 256) / channel_hz, 1, 1 << 14);
  const double bin_hz = static_cast<double>(across) * channel_hz;
  const auto half = static_cast<int>(nearest_within(request.half_width_hz / bin_hz, 1, 512));
  const auto [first_row, end_row] = rows_in(info, request.time_s);
  Spectrogram out{.frequency_hz = {-(half + 0.5) * bin_hz, (half + 0.5) * bin_hz},
                  .time_s = {first_row * info.row_s, end_row * info.row_s},
                  .columns = 2 * half + 1,
                  .rows = static_cast<int>(end_row - first_row)};
  const std::int64_t channels = across * out.columns;
  for (int row = 0; row < out.rows; ++row) {
    const double middle = info.channel_at(request.track.at(out.row_time_s(row)));
    const std::int64_t first =
        nearest_within(middle - (channels - 1) / 2.0, -channels, info.channels);
    Spectrogram line{.columns = static_cast<int>(channels),
                     .rows = 1,
                     .power = read_padded(filterbank, {first, channels, first_row + row, 1})};
    if (info.channel_step_hz < 0) std::ranges::reverse(line.power);
    std::ranges::copy(shrunk(line, out.columns, 1).power, std::back_inserter(out.power));
  }
  divide_by_noise(out.power, noise_among(out.power));
  return out;
}

Spectrogram fine_spectrogram(const io::Filterbank& filterbank, const SpectrogramRequest& request) {
  constexpr double main_lobe_channels = 1.1;  // with which a tone's filter is a channel and a half
  const io::FilterbankInfo& info = filterbank.info();
  const double bin_channels =
      std::clamp(request.bin_hz / std::abs(info.channel_step_hz), 1.0, 0x1p14);
  const double column_hz = bin_channels * std::abs(info.channel_step_hz) / columns_per_bin;
  const double step = column_hz / info.channel_step_hz;
  const double half_filter = std::hypot(bin_channels, main_lobe_channels) / 2;
  const auto half = static_cast<int>(nearest_within(request.half_width_hz / column_hz, 1, 2048));
  const auto reach = static_cast<std::int64_t>(half * std::abs(step) + half_filter) + 2;
  const auto [first_row, end_row] = rows_in(info, request.time_s);
  Spectrogram out{.frequency_hz = {-(half + 0.5) * column_hz, (half + 0.5) * column_hz},
                  .time_s = {first_row * info.row_s, end_row * info.row_s},
                  .columns = 2 * half + 1,
                  .rows = static_cast<int>(end_row - first_row)};
  for (int row = 0; row < out.rows; ++row) {
    const double middle = std::clamp<double>(info.channel_at(request.track.at(out.row_time_s(row))),
                                             -reach - 1, info.channels + reach);
    const std::int64_t first = std::llround(middle) - reach;
    const RunningMean means{read_padded(filterbank, {first, 2 * reach + 1, first_row + row, 1})};
    for (int column = -half; column <= half; ++column) {
      const double place = middle + 0.5 - static_cast<double>(first) + column * step;
      out.power.push_back(means.over(place - half_filter, place + half_filter));
    }
  }
  if (out.rows > most_fine_rows) out = shrunk(out, out.columns, most_fine_rows);
  divide_by_noise(out.power, noise_of(out));
  return out;
}

Spectrogram overview(const io::Filterbank& filterbank, int most_columns, int most_rows,
                     const std::function<void()>& poll) {
  constexpr std::int64_t most_pixels_read = 1 << 28;
  constexpr std::int64_t piece_channels = 1 << 20;
  const io::FilterbankInfo& info = filterbank.info();
  const auto [low_hz, high_hz] =
      std::minmax({info.frequency_hz(-0.5), info.frequency_hz(info.channels - 0.5)});
  Spectrogram out{
      .frequency_hz = {low_hz, high_hz},
      .time_s = {0, info.duration_s()},
      .columns = static_cast<int>(std::min<std::int64_t>(info.channels, most_columns)),
      .rows = static_cast<int>(std::clamp<std::int64_t>(
          most_pixels_read / info.channels, 1, std::min<std::int64_t>(info.rows, most_rows)))};
  out.power.assign(static_cast<std::size_t>(out.columns) * out.rows, no_data);
  for (int row = 0; row < out.rows; ++row) {
    const std::int64_t stored_row = (2 * row + 1) * info.rows / (2 * out.rows);
    const std::span cells = std::span{out.power}.subspan(row * out.columns, out.columns);
    for (int column = 0; column < out.columns; ++column) {
      const std::int64_t end = (column + 1) * info.channels / out.columns;
      for (auto first = column * info.channels / out.columns; first < end;
           first += piece_channels) {
        const io::Slab slab{first, std::min(piece_channels, end - first), stored_row, 1};
        float& highest = cells[column];
        for (const float pixel : read_padded(filterbank, slab)) {
          if (pixel > highest || std::isnan(highest)) highest = pixel;
        }
      }
      if (poll) poll();
    }
    if (info.channel_step_hz < 0) std::ranges::reverse(cells);
  }
  divide_by_noise(out.power, noise_among(out.power));
  return out;
}

}  // namespace multibeam::cutout
