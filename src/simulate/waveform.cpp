#include "src/simulate/waveform.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <vector>

#include "kernels/noise.h"
#include "kernels/tone.h"
#include "src/simulate/lines.h"

namespace multibeam::simulate {
namespace {

struct Motion {
  double turns, frequency_hz, drift_hz_s;
};

// Wander is three sine waves of unrelated periods, so it does not repeat.
Motion motion_at(const Signal& signal, const Canvas& canvas, double time_s) {
  const double offset_hz = signal.offset_hz - canvas.center_offset_hz;
  Motion motion{kernels::random_share(canvas.stream_seed, 0) +
                    time_s * (offset_hz + signal.drift_hz_s * time_s / 2),
                offset_hz + signal.drift_hz_s * time_s, signal.drift_hz_s};
  if (signal.wander_hz == 0) return motion;
  constexpr std::array shares{0.55, 0.3, 0.15};
  constexpr std::array paces{1.0, 0.382, 2.236};
  for (std::size_t wave = 0; wave < shares.size(); ++wave) {
    const double swing_hz = shares[wave] * signal.wander_hz;
    const double radians_s = turn * paces[wave] / signal.wander_s;
    const double angle =
        radians_s * time_s + turn * kernels::random_share(canvas.signal_seed, wave);
    motion.turns += swing_hz / radians_s * std::sin(angle);
    motion.frequency_hz += swing_hz * std::cos(angle);
    motion.drift_hz_s -= swing_hz * radians_s * std::sin(angle);
  }
  return motion;
}

// A run's phase is a parabola. Wander adds a cubic term, which must stay under 10^-5 turn.
std::int64_t run_samples(const Signal& signal, double sample_rate_hz) {
  constexpr double longest = kernels::ToneRun::samples;
  if (signal.wander_hz == 0) return kernels::ToneRun::samples;
  const double jerk = 1.4 * signal.wander_hz * std::pow(turn / signal.wander_s, 2);
  return static_cast<std::int64_t>(
      std::clamp(std::cbrt(6e-5 / jerk) * sample_rate_hz, 1.0, longest));
}

double time_of(const Canvas& canvas, std::int64_t sample) {
  return canvas.segment_time_s + static_cast<double>(sample) / canvas.sample_rate_hz;
}

struct SampleRange {
  std::int64_t begin, end;
};

// The canvas's samples from start_s up to end_s during which the signal is on.
SampleRange samples_within(const Signal& signal, const Canvas& canvas, double start_s,
                           double end_s) {
  const auto sample_at = [&](double time_s) {
    const auto first = static_cast<double>(canvas.first);
    const double sample = std::ceil((time_s - canvas.segment_time_s) * canvas.sample_rate_hz);
    return static_cast<std::int64_t>(
        std::clamp(sample, first, first + static_cast<double>(canvas.samples.size())));
  };
  return {sample_at(std::max(start_s, signal.start_s)), sample_at(std::min(end_s, signal.end_s))};
}

float amplitude_of(const Signal& signal, const Canvas& canvas) {
  return static_cast<float>(std::sqrt(signal.cn0_hz * canvas.noise_power / canvas.sample_rate_hz));
}

// Runs lie on a grid that is fixed at the segment's start, so that no read changes the rounding.
template <class Envelope>
void draw_tone(const Signal& signal, const Canvas& canvas, SampleRange range, Envelope envelope) {
  const double rate_hz = canvas.sample_rate_hz;
  const double lowest_hz = canvas.real_valued ? 0 : -rate_hz / 2;
  const auto track_hz = [&](std::int64_t sample) {
    return signal.offset_hz - canvas.center_offset_hz + signal.drift_hz_s * time_of(canvas, sample);
  };
  // Most signals of a wide band lie in another channel.
  const auto [low_hz, high_hz] =
      std::minmax({track_hz(range.begin - kernels::ToneRun::samples), track_hz(range.end)});
  if (low_hz - signal.wander_hz > rate_hz / 2 || high_hz + signal.wander_hz < lowest_hz) return;
  const float amplitude = amplitude_of(signal, canvas);
  const std::int64_t length = run_samples(signal, rate_hz);
  for (std::int64_t start = range.begin / length * length; start < range.end; start += length) {
    const Motion motion = motion_at(signal, canvas, time_of(canvas, start));
    if (motion.frequency_hz < lowest_hz || motion.frequency_hz >= rate_hz / 2) continue;
    const kernels::ToneRun run = kernels::tone_run(motion.turns, motion.frequency_hz / rate_hz,
                                                   motion.drift_hz_s / (2 * rate_hz * rate_hz));
    const std::int64_t end = std::min(start + length, range.end);
    for (std::int64_t sample = std::max(start, range.begin); sample < end; ++sample) {
      const io::Sample value{run.real[sample - start], run.imag[sample - start]};
      canvas.samples[sample - canvas.first] +=
          as_stored(canvas, value) * (amplitude * envelope(sample));
    }
  }
}

void draw_steady(const Signal& signal, const Canvas& canvas, double start_s, double end_s) {
  draw_tone(signal, canvas, samples_within(signal, canvas, start_s, end_s),
            [](std::int64_t) { return 1.0F; });
}

void draw_crossing(const Signal& signal, const Canvas& canvas) {
  const double reach_s = 3.5 * signal.width_s;  // the power there is down by 147 dB
  const SampleRange range =
      samples_within(signal, canvas, signal.time_s - reach_s, signal.time_s + reach_s);
  draw_tone(signal, canvas, range, [&](std::int64_t sample) {
    const double widths = (time_of(canvas, sample) - signal.time_s) / signal.width_s;
    return static_cast<float>(std::exp2(-2 * widths * widths));
  });
}

void draw_pulses(const Signal& signal, const Canvas& canvas) {
  const auto pulse_near = [&](std::int64_t sample) {
    return std::llround((time_of(canvas, sample) - signal.time_s) / signal.period_s);
  };
  const bool three = signal.shape == Shape::triplet;
  const std::int64_t last = three ? 1 : pulse_near(canvas.first + std::ssize(canvas.samples));
  for (std::int64_t pulse = three ? -1 : pulse_near(canvas.first); pulse <= last; ++pulse) {
    const double middle_s = signal.time_s + static_cast<double>(pulse) * signal.period_s;
    draw_steady(signal, canvas, middle_s - signal.width_s / 2, middle_s + signal.width_s / 2);
  }
}

void draw_echo(const Signal& signal, const Canvas& canvas) {
  const SampleRange range = samples_within(signal, canvas, signal.start_s, signal.end_s);
  if (range.end <= range.begin) return;
  const std::int64_t first =
      range.begin + std::llround(canvas.segment_time_s * canvas.sample_rate_hz);
  // Half the power is in the source and half in its echo.
  const float rms = amplitude_of(signal, canvas) * std::sqrt(canvas.real_valued ? 0.25F : 0.5F);
  std::vector<io::Sample> source(range.end - range.begin);
  for (const std::int64_t lag : {0LL, std::llround(signal.delay_s * canvas.sample_rate_hz)}) {
    kernels::fill_noise(canvas.stream_seed, first - lag, rms, source);
    for (std::size_t i = 0; i < source.size(); ++i) {
      canvas.samples[range.begin - canvas.first + i] += as_stored(canvas, source[i]);
    }
  }
}

void draw_dc(const Signal& signal, const Canvas& canvas) {
  const SampleRange range = samples_within(signal, canvas, signal.start_s, signal.end_s);
  const auto level = static_cast<float>(signal.amplitude * std::sqrt(canvas.noise_power));
  for (std::int64_t sample = range.begin; sample < range.end; ++sample) {
    canvas.samples[sample - canvas.first] += level;
  }
}

}  // namespace

void draw(const Signal& signal, const Canvas& canvas) {
  switch (signal.shape) {
    case Shape::tone:
      return draw_steady(signal, canvas, signal.start_s, signal.end_s);
    case Shape::crossing:
      return draw_crossing(signal, canvas);
    case Shape::pulses:
    case Shape::triplet:
      return draw_pulses(signal, canvas);
    case Shape::echo:
      return draw_echo(signal, canvas);
    case Shape::dc:
      return draw_dc(signal, canvas);
    case Shape::lines: {
      const auto [begin, end] = samples_within(signal, canvas, signal.start_s, signal.end_s);
      return draw_lines(signal, canvas, amplitude_of(signal, canvas), begin, end);
    }
    case Shape::comb:
      throw std::invalid_argument{"simulate: a comb is made only in a filterbank"};
  }
}

double offset_at_hz(const Signal& signal, std::uint64_t signal_seed, double time_s) {
  return motion_at(signal, {.signal_seed = signal_seed}, time_s).frequency_hz;
}

}  // namespace multibeam::simulate
