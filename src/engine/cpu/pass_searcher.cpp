#include "src/engine/cpu/pass_searcher.h"

#include <algorithm>

#include "kernels/cpu/autocorrelation.h"
#include "kernels/cpu/peaks.h"
#include "kernels/cpu/window_loops.h"

namespace multibeam::engine::cpu {
namespace {

using namespace kernels::cpu;
using kernels::Detector;

// Otherwise each step's power overwrites the last, and never leaves the cache.
bool keeps_power(const LengthPlan& length, bool pulses) {
  return length.gaussians || length.triplets || length.carriers || pulses;
}

int spectra_per_step(const PreparedPlan::Length& prepared, const LengthPlan& length) {
  return prepared.unfused_fft ? length.spectra : step_spectra(length.fft_length, length.spectra);
}

PowerArray window_of(const PowerArray& power, const kernels::Windows& windows, int window,
                     int bin) {
  return power.part(kernels::window_start(windows, window), windows.width, bin);
}

}  // namespace

void PassSearcher::prepare(const PreparedPlan& prepared) {
  prepared_ = &prepared;
  const Plan& plan = *prepared.plan;
  std::size_t work_values = 0;
  std::size_t power_floats = 0;
  gaussians_.clear();
  for (std::size_t index = 0; index < plan.lengths.size(); ++index) {
    const LengthPlan& length = plan.lengths[index];
    const std::size_t batch = spectra_per_step(prepared.lengths[index], length);
    const std::size_t rows = keeps_power(length, length.pulses.has_value())
                                 ? length.spectra * plan.shape.polarizations
                                 : batch;
    work_values = std::max({work_values, batch * length.fft_length,
                            prepared.lengths[index].spectra.work_values(batch)});
    power_floats = std::max(power_floats, rows * power_pitch(length.fft_length));
    gaussians_.emplace_back(length.gaussians);
  }
  work_.reserve(work_values);
  power_.reserve(power_floats + most_lanes);
  polarizations_.resize(plan.shape.polarizations);
}

// The detectors run in search order, so a flood can be handed over part by part.
void PassSearcher::search(const FlatBlock& block, std::uint32_t pass_index, HitSink& sink,
                          std::span<kernels::Seed> seeds) {
  const Plan& plan = *prepared_->plan;
  const Pass& pass = plan.passes[pass_index];
  const LengthPlan& length = plan.lengths[pass.length_index];
  const auto for_each_polarization = [&](const auto& work) {
    for (int polarization = 0; polarization < plan.shape.polarizations; ++polarization) {
      sink.set_polarization(polarization);
      work(polarization);
    }
  };
  const std::size_t samples = plan.shape.samples * plan.shape.polarizations;
  for_each_polarization([&](int index) { search_spectra(block, pass, index, sink); });
  if (auto& finder = gaussians_[pass.length_index]) {
    timed("gaussian", samples, [&] {
      for_each_polarization(
          [&](int index) { finder->run(polarizations_[index], plan.first_bin, sink); });
    });
  }
  if (length.triplets || pass.pulses) {
    for_each_polarization([&](int index) { search_windows(pass, polarizations_[index], sink); });
  }
  const auto& tracks = prepared_->lengths[pass.length_index].carrier_tracks;
  if (length.carriers && tracks) {
    sink.set_polarization(0);
    const auto place = std::ranges::lower_bound(length.passes, pass_index) - length.passes.begin();
    timed("carrier", samples, [&] {
      carriers_.run(
          *length.carriers, *tracks, polarizations_, plan.first_bin, sink,
          plan.follow_up ? plan.follow_up->rule.seeds : kernels::SeedRule{},
          seeds.empty() ? nullptr : &seeds[place * (seeds.size() / length.passes.size())]);
    });
  }
}

// Each step goes through every stage before the next starts, so its data stays in the cache.
void PassSearcher::search_spectra(const FlatBlock& block, const Pass& pass, int polarization,
                                  HitSink& sink) {
  const Plan& plan = *prepared_->plan;
  const LengthPlan& length = plan.lengths[pass.length_index];
  const PreparedPlan::Length& prepared = prepared_->lengths[pass.length_index];
  const int bins = length.fft_length;
  const int batch = spectra_per_step(prepared, length);
  const std::size_t pitch = power_pitch(bins);
  const std::size_t kept_pitch = keeps_power(length, pass.pulses) ? pitch : 0;
  float* power = &power_[polarization * kept_pitch * length.spectra];
  polarizations_[polarization] = {power, length.spectra, bins, pitch};
  totals_.resize(batch);

  const kernels::Turns chirp = kernels::chirp_factor(pass.drift_hz_s, plan.shape.sample_rate_hz);
  const std::size_t start = polarization * plan.shape.samples;
  const std::size_t step_samples = std::size_t{1} * batch * bins;
  for (int spectrum = 0; spectrum < length.spectra; spectrum += batch) {
    sink.checkpoint();
    const ChirpedSamples samples{&block.real[start], &block.imag[start], chirp,
                                 static_cast<std::uint32_t>(spectrum * bins)};
    float* rows = power + spectrum * kept_pitch;
    if (const auto& fft = prepared.unfused_fft) {
      run_unfused(*fft, samples, rows, pitch);
    } else {
      timed("chirp+fft+power+summax", step_samples, [&] {
        prepared.spectra.run(samples, plan.first_bin, rows, pitch, totals_, work_.data());
      });
    }
    // Each spectrum's spikes come before its autocorrelation.
    const int together = length.autocorrelations ? 1 : batch;
    for (int first = 0; first < batch; first += together) {
      const auto row_at = [&](int row) { return std::span<const float>(rows + row * pitch, bins); };
      if (const auto& spikes = length.spikes) {
        timed("spike", std::size_t{1} * together * bins, [&] {
          for (int row = first; row < first + together; ++row) {
            find_peaks(Detector::spike, *spikes, row_at(row), totals_[row], bins, spectrum + row,
                       sink);
          }
        });
      }
      if (length.autocorrelations) {
        timed("autocorr", bins, [&] { search_lags(pass, row_at(first), spectrum + first, sink); });
      }
    }
  }
}

void PassSearcher::run_unfused(const Fft& fft, const ChirpedSamples& samples, float* power,
                               std::size_t pitch) {
  const Plan& plan = *prepared_->plan;
  const auto values = std::span{work_}.first(plan.shape.samples);
  timed("chirp", values.size(),
        [&] { dechirp(samples.real, samples.imag, samples.factor, samples.first, values); });
  timed("fft", values.size(), [&] { fft.run(work_.data(), work_.data()); });
  timed("power+summax", values.size(), [&] {
    power_sum_max(work_.data(), fft.shape().length, plan.first_bin, power, pitch, totals_);
  });
}

void PassSearcher::search_lags(const Pass& pass, std::span<const float> power, int spectrum,
                               HitSink& sink) {
  const LengthPlan& length = prepared_->plan->lengths[pass.length_index];
  const int bins = length.fft_length;
  const std::span<const float> lags =
      autocorrelate(power, prepared_->lengths[pass.length_index].autocorrelation_fft.value(),
                    work_.data(), &work_[bins / 2]);
  SumMax lag_total = sum_max(lags.subspan(1));
  lag_total.sum += lags[0];
  find_peaks(Detector::autocorr, length.autocorrelations.value(), lags, lag_total, bins, spectrum,
             sink);
}

void PassSearcher::search_windows(const Pass& pass, const PowerArray& power, HitSink& sink) {
  const Plan& plan = *prepared_->plan;
  const LengthPlan& length = plan.lengths[pass.length_index];
  const int lanes = vector_lanes();
  for (int group = 0; group < power.bins; group += lanes) {
    const LaneSet any = screen_windows(pass, power, group, sink);
    for (int bin = std::max(group, plan.first_bin); bin < std::min(group + lanes, power.bins);
         ++bin) {
      const auto has_bin = [&](LaneSet set) { return (set >> (bin - group) & 1) != 0; };
      for (int window = 0; has_bin(any) && window < length.windows.count; ++window) {
        const auto [triplets, pulses] = window_lanes_[window];
        if (!has_bin(triplets | pulses) ||
            !window_.load(window_of(power, length.windows, window, bin), bin, window)) {
          continue;
        }
        // Their screens have counted the samples.
        if (length.triplets && has_bin(triplets)) {
          timed("triplet", 0, [&] { triplets_.run(*length.triplets, window_, sink); });
        }
        if (length.pulses && has_bin(pulses)) {
          timed("pulse", 0,
                [&] { pulses_.run(*length.pulses, length.fold_limits.data(), window_, sink); });
        }
      }
    }
  }
}

// Fills window_lanes_ for the vector of bins from `first_bin` on, and returns all of their lanes.
LaneSet PassSearcher::screen_windows(const Pass& pass, const PowerArray& power, int first_bin,
                                     HitSink& sink) {
  const LengthPlan& length = prepared_->plan->lengths[pass.length_index];
  const kernels::Windows& windows = length.windows;
  window_lanes_.assign(windows.count, {});
  LaneSet any = 0;
  const auto screen = [&](const char* stage, LaneSet WindowLanes::*lanes, const auto& lanes_of) {
    timed(stage, std::size_t{1} * length.spectra * std::min(vector_lanes(), power.bins), [&] {
      for (int window = 0; window < windows.count; ++window) {
        sink.checkpoint();
        any |= window_lanes_[window].*lanes =
                   lanes_of(window_of(power, windows, window, first_bin));
      }
    });
  };
  if (length.triplets) {
    screen("triplet", &WindowLanes::triplets, [&](const PowerArray& window) {
      return screen_triplets(window, length.triplets->threshold);
    });
  }
  if (pass.pulses && length.pulses) {
    screen("pulse", &WindowLanes::pulses, [&](const PowerArray& window) {
      return pulses_.screen(*length.pulses, length.fold_limits.data(), window, sink);
    });
  }
  return any;
}

}  // namespace multibeam::engine::cpu
