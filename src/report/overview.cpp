#include "src/report/overview.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <tuple>

#include "kernels/cpu/fft.h"
#include "src/cutout/power_patch.h"

namespace multibeam::report {
namespace {

constexpr std::size_t most_bands = 12;
constexpr int columns = 720;
constexpr int overview_rows = 96;
constexpr double samples_read_a_row = 1 << 17;

struct BandPlan {
  Band band;
  double tuning_offset_hz = 0;
  std::vector<int> channels;
  std::size_t best_candidate = std::numeric_limits<std::size_t>::max();
};

void add_bands(const io::RecordingInfo& info, int input, std::vector<BandPlan>& plans) {
  std::vector<int> channels(info.center_frequency_hz.size());
  std::iota(channels.begin(), channels.end(), 0);
  std::ranges::sort(channels, {}, [&](int channel) { return info.center_frequency_hz[channel]; });
  std::set<double> offsets_hz;
  for (const io::Segment& segment : info.segments) offsets_hz.insert(segment.frequency_offset_hz);
  const Interval passband = cutout::passband_hz(info);
  for (const double offset_hz : offsets_hz) {
    const std::size_t first = plans.size();
    for (const int channel : channels) {
      const double zero_hz = info.center_frequency_hz[channel] + offset_hz;
      if (plans.size() == first ||
          zero_hz + passband.low > plans.back().band.frequency_hz.high + passband.width() / 2) {
        plans.push_back({{.input = input, .frequency_hz = {zero_hz + passband.low}}, offset_hz});
      }
      plans.back().band.frequency_hz.high = zero_hz + passband.high;
      plans.back().channels.push_back(channel);
    }
  }
}

// A column shows its highest bin, so that a narrow line survives in a wide band.
Spectrogram waterfall(const source::Source& source, frontend::Slicer& slicer, const BandPlan& plan,
                      const std::function<void()>& poll) {
  const io::RecordingInfo& info = source.info;
  const double rate_hz = info.sample_rate_hz;
  const double samples = io::time_span_s(info) * rate_hz;
  const double row_samples =
      std::min(samples / overview_rows,
               samples_read_a_row / std::sqrt(static_cast<double>(plan.channels.size())));
  const int length = static_cast<int>(std::bit_floor(static_cast<unsigned>(
      std::clamp(row_samples / 4, std::min(std::sqrt(samples), 256.0), 16384.0) + 1)));
  const int spectra = std::max(static_cast<int>(row_samples / length), 1);
  const Interval passband = cutout::passband_hz(info);
  const double bin_hz = rate_hz / length;
  Spectrogram out{.frequency_hz = plan.band.frequency_hz,
                  .time_s = {0, io::time_span_s(info)},
                  .columns = static_cast<int>(std::clamp<double>(
                      plan.band.frequency_hz.width() / bin_hz + 0.01, 1, columns)),
                  .rows = static_cast<int>(std::clamp<double>(samples / length, 1, overview_rows))};
  out.power.resize(static_cast<std::size_t>(out.columns) * out.rows);

  const kernels::cpu::Fft fft{{.length = length, .in_place = true}};
  const std::vector<float> window = cutout::hann_window(length);
  kernels::cpu::Buffer<io::Sample> spectrum(length);
  const std::size_t each_row = static_cast<std::size_t>(spectra) * length;
  std::vector<io::Sample> all_samples(each_row * plan.channels.size());
  std::vector<double> sums(length);
  const source::Stretch stretch = source::stretch_at_tuning(info, plan.tuning_offset_hz);
  for (int row = 0; row < out.rows; ++row) {
    std::vector<frontend::Slice> slices;
    slices.reserve(plan.channels.size());
    for (const int channel : plan.channels) {
      slices.push_back(frontend::whole_band(
          source, stretch, {plan.band.beam, 0, channel}, std::llround(samples * row / out.rows),
          std::span{all_samples}.subspan(slices.size() * each_row, each_row)));
    }
    slicer.cut(source, slices, poll);
    std::ranges::replace_if(
        all_samples, [](io::Sample each) { return !std::isfinite(each.real() + each.imag()); }, 0);
    for (const frontend::Slice& slice : slices) {
      std::ranges::fill(sums, 0);
      for (int each = 0; each < spectra; ++each) {
        for (int i = 0; i < length; ++i) spectrum[i] = slice.out[each * length + i] * window[i];
        fft.run(spectrum.data(), spectrum.data());
        for (int i = 0; i < length; ++i) sums[i] += std::norm(std::complex<double>{spectrum[i]});
      }
      const double zero_hz = info.center_frequency_hz[slice.stream.channel] + plan.tuning_offset_hz;
      for (auto bin = std::lround(passband.low / bin_hz); bin < std::lround(passband.high / bin_hz);
           ++bin) {
        const double share =
            (zero_hz - out.frequency_hz.low + (static_cast<double>(bin) + 0.25) * bin_hz) /
            out.frequency_hz.width();
        const int column = std::clamp(static_cast<int>(share * out.columns), 0, out.columns - 1);
        // As an amplitude, which fits a float whatever the recording's unit.
        float& cell = out.power[row * out.columns + column];
        cell = std::max(cell, static_cast<float>(std::sqrt(sums[bin & (length - 1)])));
      }
    }
  }
  const double median = cutout::median_power(out.power);
  for (float& cell : out.power) {
    cell = static_cast<float>(cell > 0 ? std::pow(cell / median, 2) : io::not_applicable);
  }
  return out;
}

}  // namespace

std::vector<Band> survey_bands(const Contents& contents, cutout::InputFiles& files,
                               const std::function<void()>& poll) {
  std::vector<BandPlan> plans;
  for (int input = 0; const io::InputRecord& searched : contents.record.inputs) {
    if (searched.info.sample_rate_hz > 0) add_bands(searched.info, input, plans);
    ++input;
  }
  for (BandPlan& plan : plans) {
    const auto best = std::ranges::find_if(contents.candidates, [&](const io::Candidate& each) {
      return each.input == plan.band.input && plan.band.frequency_hz.contains(each.frequency_hz);
    });
    if (best == contents.candidates.end()) continue;
    plan.best_candidate = best - contents.candidates.begin();
    const auto beams = std::ssize(contents.record.inputs[plan.band.input].info.beams);
    plan.band.beam = best->beam >= 0 && best->beam < beams ? best->beam : 0;
  }
  std::ranges::sort(plans, {}, [](const BandPlan& plan) {
    return std::tuple{plan.best_candidate, plan.band.input, plan.band.frequency_hz.low};
  });
  plans.resize(std::min(plans.size(), most_bands));
  std::vector<Band> bands;
  for (const BandPlan& plan : plans) {
    bands.push_back(plan.band);
    const auto& [source, filterbank] = files.open(plan.band.input);
    if (filterbank && filterbank->info().format == io::hit_table_format) continue;  // nearly blank
    if (filterbank) {
      bands.back().waterfall = cutout::overview(*filterbank, columns, overview_rows, poll);
    } else if (source && source->info.samples >= 16) {
      bands.back().waterfall = waterfall(*source, files.slicer(), plan, poll);
    }
  }
  return bands;
}

}  // namespace multibeam::report
