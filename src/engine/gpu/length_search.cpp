#include "src/engine/gpu/length_search.h"

#include <algorithm>
#include <cmath>

#include "kernels/cuda/peaks.h"
#include "kernels/cuda/pulses.h"
#include "kernels/cuda/triplets.h"
#include "src/engine/gpu/gaussian_bar.h"

namespace multibeam::engine {
namespace {

namespace gpu = kernels::gpu;

constexpr std::size_t most_batch_passes = 4096;

Transform::Config transform_for(const LengthPlan& length, bool fused) {
  const bool over_time = length.gaussians || length.triplets || length.pulses || length.carriers;
  const bool every_spike = length.spikes && length.spikes->every_peak;
  const bool lags = length.autocorrelations.has_value();
  constexpr float past_rounding = 0.999F;
  return {length.fft_length,
          length.spectra,
          fused,
          over_time || every_spike,
          lags,
          every_spike && !over_time && !lags ? past_rounding * length.spikes->threshold : 0};
}

template <class T>
gpu::DeviceBuffer<T> upload(const std::vector<T>& values) {
  return values.empty() ? gpu::DeviceBuffer<T>{} : gpu::DeviceBuffer<T>{std::span{values}};
}

}  // namespace

LengthSearch::LengthSearch(const Plan& plan, const LengthPlan& length, const Config& config)
    : plan_{plan},
      length_{length},
      blocks_{config.blocks},
      limits_{config.limits},
      transform_{transform_for(length, config.fused), config.limits},
      fold_limits_{upload(length.fold_limits)} {
  if (length.carriers) carriers_.emplace(*length.carriers, limits_);
  if (config.fused && LengthScreen::suits(plan, length))
    screen_.emplace(plan, length, config.lane_bytes, limits_);
  add_group(true);
  add_group(false);

  std::size_t passes = 1;
  for (const Group& group : groups_) passes = std::max(passes, group.passes.size());
  const std::size_t pass_bytes = std::max<std::size_t>(memory_bytes(2) - memory_bytes(1), 1);
  const std::size_t spare_bytes = config.lane_bytes - std::min(config.lane_bytes, memory_bytes(1));
  batch_passes_ =
      static_cast<int>(std::min({passes, 1 + spare_bytes / pass_bytes, most_batch_passes}));
  transform_.plan(batch_passes_ * plan.shape.polarizations);
}

std::span<const gpu::BatchPass> LengthSearch::Group::between(std::size_t begin,
                                                             std::size_t end) const {
  const auto at = [&](std::size_t position) {
    return on_device.data() + (std::ranges::lower_bound(passes, position) - passes.begin());
  };
  return {at(begin), at(end)};
}

void LengthSearch::add_group(bool pulses) {
  Group group{.pulses = pulses};
  std::vector<gpu::BatchPass> passes = batch_passes_of(plan_, length_);
  std::erase_if(
      passes, [&](const gpu::BatchPass& each) { return plan_.passes[each.pass].pulses != pulses; });
  for (std::size_t at = 0, count = passes.size(); at < (blocks_ - 1) * count; ++at) {
    passes.push_back({passes[at].chirp_factor,
                      static_cast<std::uint32_t>(passes[at].pass + plan_.passes.size()),
                      static_cast<std::uint32_t>(passes[at].place + count)});
  }
  for (const gpu::BatchPass& each : passes) group.passes.push_back(each.pass);
  group.on_device = upload(passes);
  if (!passes.empty()) groups_.push_back(std::move(group));
}

LengthSearch::Buffers LengthSearch::lay_out(device::Arena& arena, int passes) const {
  const int series = passes * plan_.shape.polarizations;
  const std::size_t bins = static_cast<std::size_t>(series) * length_.fft_length;
  const std::size_t windows = bins * length_.windows.count;
  const int width = length_.windows.width;
  Buffers buffers{.transform = transform_.lay_out(arena, series)};
  if (length_.gaussians) {
    buffers.gaussian_points = arena.take<float>(
        series * gpu::gaussian_point_count(*length_.gaussians, length_.fft_length));
    buffers.gaussian_bins = arena.take<std::uint32_t>(bins);
  }
  if (length_.triplets || length_.pulses) buffers.window_means = arena.take<float>(windows);
  if (length_.triplets) {
    buffers.hot_windows = arena.take<std::uint32_t>(windows);
    buffers.hot_points =
        arena.take<int>(gpu::triplet_point_count(length_.windows, *length_.triplets, limits_));
  }
  if (length_.pulses) {
    buffers.fold_shares = arena.take<std::uint32_t>(windows * gpu::fold_shares(width));
    buffers.window_copies = arena.take<float>(gpu::window_copy_count(width, limits_));
  }
  if (carriers_)
    buffers.track_keys =
        arena.take<gpu::TrackKey>(carriers_->key_count(passes, length_.fft_length));
  return buffers;
}

std::size_t LengthSearch::memory_bytes(int passes) const {
  device::Arena counter;
  static_cast<void>(lay_out(counter, passes));
  return counter.used_bytes();
}

std::size_t LengthSearch::memory_bytes() const {
  return std::max(memory_bytes(batch_passes_), screen_ ? screen_->memory_bytes() : 0);
}

void LengthSearch::set_gaussian_score_to_beat(float score) {
  if (length_.gaussians && score != gaussian_bar_.score) {
    gaussian_bar_ = engine::gaussian_bar(*length_.gaussians, score);
  }
}

void LengthSearch::run(std::span<const gpu::BatchPass> passes, bool pulses, const Target& target,
                       StageTimer& timer) const {
  gpu::Batch batch{passes.data(),
                   static_cast<int>(passes.size()),
                   plan_.shape.polarizations,
                   length_.fft_length,
                   length_.spectra,
                   plan_.first_bin};
  if (blocks_ > 1) {
    batch.earlier_passes = static_cast<unsigned>(passes.data() - groups_.front().on_device.data());
    batch.passes_per_block = static_cast<unsigned>(length_.passes.size());
  }
  device::Arena arena{target.memory};
  const Buffers buffers = lay_out(arena, batch_passes_);
  const Transform::Buffers& spectra = buffers.transform;
  transform_.run(batch, target.samples, spectra, timer, target.stream);

  if (const auto& rule = length_.autocorrelations) {
    timer.stage("autocorr", [&] {
      gpu::find_autocorrelations(batch, spectra.lags, *rule, target.sink, target.stream);
    });
  }
  if (const auto& rule = length_.spikes) {
    timer.stage("spike", [&] {
      gpu::find_spikes(batch, spectra.sum_max, spectra.power, *rule, target.sink, target.stream);
    });
  }
  if (const auto& rule = length_.gaussians) {
    timer.stage("gaussian", [&] {
      gpu::find_gaussians(batch, spectra.power, *rule, gaussian_bar_, buffers.gaussian_points,
                          {buffers.gaussian_bins, target.list_counts}, target.sink, limits_,
                          target.stream);
    });
  }
  if (length_.triplets || pulses) search_windows(batch, pulses, buffers, target, timer);
  if (const auto& finder = carriers_) {
    timer.stage("carrier", [&] {
      finder->run(batch, spectra.power, buffers.track_keys, target.sink, target.stream);
    });
  }
}

void LengthSearch::search_windows(const gpu::Batch& batch, bool pulses, const Buffers& buffers,
                                  const Target& target, StageTimer& timer) const {
  const gpu::WindowedPower windowed{buffers.transform.power, length_.windows, length_.fft_length,
                                    buffers.window_means};
  const gpu::WorkList hot_windows{buffers.hot_windows, target.list_counts + 1};
  const auto& triplets = length_.triplets;
  timer.stage(triplets ? "triplet" : "pulse", [&] {
    gpu::measure_windows(batch, windowed, triplets ? triplets->threshold : INFINITY, hot_windows,
                         target.stream);
    if (!triplets) return;
    gpu::find_triplets(batch, windowed, *triplets, hot_windows, buffers.hot_points, target.sink,
                       limits_, target.stream);
  });
  if (!pulses || !length_.pulses) return;
  const gpu::Folding folding{windowed, *length_.pulses, fold_limits_.data()};
  const gpu::WorkList shares{buffers.fold_shares, target.list_counts + 2};
  timer.stage("pulse", [&] {
    gpu::screen_folds(batch, folding, shares, target.sink, limits_, target.stream);
    gpu::find_pulses(batch, folding, shares, buffers.window_copies, target.sink, limits_,
                     target.stream);
  });
}

}  // namespace multibeam::engine
