#include "src/report/profiles.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/cpu/fft.h"
#include "kernels/gaussian_score.h"
#include "src/report/views.h"

namespace multibeam::report {
namespace {

using io::Kind;

constexpr std::size_t most_points = 400;

// Pooling by the highest value keeps a narrow peak at its height.
Curve thinned(Curve full) {
  if (full.y.size() <= most_points) return full;
  Curve out{full.x, std::vector<float>(most_points)};
  for (std::size_t i = 0; i < full.y.size(); ++i) {
    float& highest = out.y[(2 * i + 1) * most_points / (2 * full.y.size())];
    highest = std::max(highest, full.y[i]);
  }
  return out;
}

Curve history(const Spectrogram& followed, int most_rows) {
  Spectrogram track{.time_s = followed.time_s, .columns = 1, .rows = followed.rows};
  for (int row = 0; row < followed.rows; ++row) {
    track.power.push_back(followed.at(row, followed.columns / 2));
  }
  track = shrunk(track, 1, most_rows);
  return {track.time_s, track.power};
}

struct Fold {
  Fold(const io::Candidate& candidate, const Spectrogram& followed)
      : period_rows{std::max(candidate.period_s * followed.rows / followed.time_s.width(), 1.0)},
        means(static_cast<std::size_t>(std::min<double>(period_rows + 1e-6, followed.rows))) {
    std::vector<int> counts(means.size());
    for (int row = 0; row < followed.rows; ++row) {
      const float power = followed.at(row, followed.columns / 2);
      if (!std::isfinite(power)) continue;
      const std::size_t bin = bin_of(row);
      means[bin] += (power - means[bin]) / static_cast<float>(++counts[bin]);
    }
  }
  [[nodiscard]] std::size_t bin_of(int row) const {
    const double phase = std::fmod(row + 0.5, period_rows) / period_rows;
    return static_cast<std::size_t>(phase * static_cast<double>(means.size())) % means.size();
  }
  [[nodiscard]] std::size_t peak() const { return std::ranges::max_element(means) - means.begin(); }

  double period_rows;
  std::vector<float> means;
};

// |R(lag)|² in units of its noise, to twice the candidate's delay.
Curve autocorrelation(const io::Candidate& candidate, const Zoom& zoom) {
  const double rate_hz = zoom.sample_rate_hz;
  const auto samples = static_cast<std::size_t>(rate_hz / candidate.bandwidth_hz);
  const auto length = static_cast<int>(std::bit_ceil(2 * samples + 2));
  const kernels::cpu::Fft fft{{.length = length, .in_place = true}};
  kernels::cpu::Buffer<io::Sample> values(length);
  std::fill_n(values.data(), length, io::Sample{});
  const double start_s = candidate.time_s - 0.5 / candidate.bandwidth_hz;
  follow_track(zoom, {candidate.time_s, zoom.center_hz, candidate.drift_hz_s},
               std::llround((start_s - zoom.start_s) * rate_hz), {values.data(), samples});
  fft.run(values.data(), values.data());
  std::vector<float> levels(length);
  for (int i = 0; i < length; ++i) levels[i] = std::abs(values[i]);
  // Strong lines, which the search took out, would correlate at every lag.
  const double median = cutout::median_power(levels);
  for (int i = 0; i < length; ++i) {
    values[i] = static_cast<float>(levels[i] > 4 * median ? 1 : std::pow(levels[i] / median, 2));
  }
  fft.run(values.data(), values.data());
  constexpr int first_lag = 4;
  const int lags =
      static_cast<int>(std::clamp<double>(2 * candidate.delay_s * rate_hz, 64, length / 2.0));
  Curve curve{{(first_lag - 0.5) / rate_hz, (lags - 0.5) / rate_hz}};
  for (int lag = first_lag; lag < std::min(lags, length); ++lag)
    curve.y.push_back(std::norm(values[lag]));
  const auto noise = static_cast<float>(cutout::median_power(curve.y) / std::numbers::ln2);
  for (float& power : curve.y) power /= noise;
  return curve;
}

}  // namespace

std::vector<int> lit_rows(const io::Candidate& candidate, const io::InputRecord& input,
                          const Spectrogram& followed) {
  const double row_s = followed.time_s.width() / followed.rows;
  std::vector<int> rows(followed.rows);
  std::iota(rows.begin(), rows.end(), 0);
  const auto keep = [&](auto lit) { std::erase_if(rows, [&](int row) { return !lit(row); }); };
  const auto away_s = [&](int row) {
    return std::abs(followed.row_time_s(row) - candidate.time_s);
  };
  if (candidate.kind == Kind::spike) {
    keep([&](int row) { return away_s(row) < row_s / 2; });
  } else if (candidate.kind == Kind::gaussian) {
    keep([&](int row) { return away_s(row) < sigma_s(candidate, input); });
  } else if (candidate.kind == Kind::triplet) {
    keep([&](int row) {
      return std::min(away_s(row), std::abs(away_s(row) - candidate.period_s)) < 0.6 * row_s;
    });
  } else if (candidate.kind == Kind::pulse) {
    const Fold fold{candidate, followed};
    keep([&, peak = fold.peak()](int row) { return fold.bin_of(row) == peak; });
  }
  return rows;
}

Curve mean_spectrum(const Spectrogram& followed, const std::vector<int>& rows) {
  Spectrogram chosen{.columns = followed.columns};
  for (const int row : rows) {
    if (row >= followed.rows) continue;
    for (int column = 0; column < followed.columns; ++column) {
      chosen.power.push_back(followed.at(row, column));
    }
    ++chosen.rows;
  }
  return {followed.frequency_hz,
          shrunk(chosen.rows > 0 ? chosen : followed, followed.columns, 1).power};
}

void draw_profile(const io::Candidate& candidate, const io::InputRecord& input,
                  const Spectrogram& followed, const Zoom& zoom, Card& card) {
  if (candidate.kind == Kind::autocorr) {
    card.profile = thinned(autocorrelation(candidate, zoom));
  } else if (candidate.kind == Kind::pulse) {
    Fold fold{candidate, followed};
    const std::size_t bins = fold.means.size();
    std::ranges::rotate(
        fold.means,
        fold.means.begin() + static_cast<std::ptrdiff_t>((fold.peak() + bins - bins / 2) % bins));
    card.profile = thinned({{0, candidate.period_s}, fold.means});
  } else if (candidate.kind == Kind::gaussian) {
    card.profile = history(followed, 64);
    card.fit.x = card.profile.x;
    constexpr int points = 200;
    for (int point = 0; point < points; ++point) {
      const double time_s = card.fit.x.low + (point + 0.5) * card.fit.x.width() / points;
      const auto hundredths = static_cast<int>(
          std::lround(100 * (time_s - candidate.time_s) / sigma_s(candidate, input)));
      card.fit.y.push_back(static_cast<float>(1 + candidate.power / candidate.mean_power *
                                                      kernels::gaussian_weight(hundredths, 100)));
    }
  } else {
    card.profile =
        thinned(history(followed, candidate.kind == Kind::carrier ? 128 : followed.rows));
  }
}

}  // namespace multibeam::report
