#include "src/engine/follow_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "io/error.h"
#include "src/statistics/gamma.h"

namespace multibeam::engine {
namespace {

using kernels::FollowStage;
using kernels::PhaseModel;
using std::numbers::pi;

constexpr int fewest_spectra = 4;
constexpr int most_spectra = 1024;
constexpr int span_growth = 4;  // from stage to stage, as the number followed falls
constexpr int most_curvatures = 2001;
// The mean share of a tone's power that is in its nearest bin, with no window.
constexpr double share_in_a_bin = 0.774;

// How the phase within segments answers to a change of model. A distance of x radians loses
// about x² of a tone's power.
class Metric {
 public:
  Metric(int segments, int frames) {
    constexpr int points = kernels::points_per_segment;
    double channel_curvature = 0;
    for (int segment = 0; segment < segments; ++segment) {
      const auto covariance = [&](const PhaseModel& a, const PhaseModel& b) {
        double a_sum = 0, b_sum = 0, product = 0;
        for (int point = 0; point < points; ++point) {
          const double time = frames * ((segment + (point + 0.5) / points) / segments - 0.5);
          a_sum += a.turns_at(time) / points;
          b_sum += b.turns_at(time) / points;
          product += a.turns_at(time) * b.turns_at(time) / points;
        }
        return 4 * pi * pi * (product - a_sum * b_sum) / segments;
      };
      scale_.channel += covariance({1, 0, 0}, {1, 0, 0});
      scale_.drift += covariance({0, 1, 0}, {0, 1, 0});
      scale_.curvature += covariance({0, 0, 1}, {0, 0, 1});
      channel_curvature += covariance({1, 0, 0}, {0, 0, 1});
    }
    shear_ = channel_curvature / scale_.channel;
    scale_ = {std::sqrt(scale_.channel), std::sqrt(scale_.drift),
              std::sqrt(scale_.curvature - shear_ * channel_curvature)};
  }

  // Radians for a unit of each, with the channel set to suit the curvature.
  [[nodiscard]] const PhaseModel& scale() const { return scale_; }
  [[nodiscard]] double distance(const PhaseModel& offset) const {
    return std::hypot(scale_.channel * (offset.channel + shear_ * offset.curvature),
                      scale_.drift * offset.drift, scale_.curvature * offset.curvature);
  }
  [[nodiscard]] PhaseModel offset_at(double channel, double drift, double curvature) const {
    curvature /= scale_.curvature;
    return {channel / scale_.channel - shear_ * curvature, drift / scale_.drift, curvature};
  }

 private:
  PhaseModel scale_;
  double shear_ = 0;
};

// A staggered grid `step` apart by the finer metric, within `reach` by the coarser. Nearest first.
std::vector<PhaseModel> offsets_for(const Metric& coarse, const Metric& fine, double reach,
                                    double step, double most_curvature) {
  const auto steps = [&](double PhaseModel::*axis) {
    return static_cast<int>(2 * reach * fine.scale().*axis / coarse.scale().*axis / step) + 1;
  };
  const int layers =
      std::min<int>(steps(&PhaseModel::curvature),
                    std::lround(most_curvature * fine.scale().curvature / step - 0.2));
  std::vector<PhaseModel> offsets;
  for (int layer = -layers; layer <= layers; ++layer) {
    for (int row = -steps(&PhaseModel::drift); row <= steps(&PhaseModel::drift); ++row) {
      for (int column = -steps(&PhaseModel::channel); column <= steps(&PhaseModel::channel);
           ++column) {
        const PhaseModel offset =
            fine.offset_at((column + 0.5 * ((row + layer) & 1)) * step,
                           row * step * std::numbers::sqrt3 / 2, layer * step);
        if (coarse.distance(offset) <= reach) offsets.push_back(offset);
      }
    }
  }
  std::ranges::stable_sort(offsets, {},
                           [&](const PhaseModel& each) { return coarse.distance(each); });
  return offsets;
}

// How often noise gets through the stages.
struct Odds {
  const kernels::Framing& shape;
  PhaseModel range;  // of all that is searched
  double first_adds;
  double first_tracks;
  double seed_sum = 0;  // 0 until the first stage has its threshold

  // The separate peaks that noise has at this height, by Rice's rate of upcrossings on each axis,
  // times the chance that one was a seed. Its power is a part of the first stage's sum.
  [[nodiscard]] double trials(const Metric& metric, double adds, double sum) const {
    const double excess = sum - adds;
    const double per_radian = excess / std::sqrt(pi * sum);
    double peaks = 1;
    for (const auto axis : {&PhaseModel::channel, &PhaseModel::drift, &PhaseModel::curvature}) {
      peaks *= std::hypot(1, per_radian * range.*axis * metric.scale().*axis);
    }
    if (seed_sum == 0) return 1 / std::hypot(1 / peaks, 1 / first_tracks);
    const double short_of = seed_sum - first_adds - share_in_a_bin * excess;
    constexpr double share_between = 0.7;  // that passes the stages between; measured on noise
    return share_between * peaks *
           std::erfc(short_of / std::sqrt(2 * (first_adds - adds + excess / 2))) / 2;
  }

  // The sum that noise passes `count` times.
  [[nodiscard]] double threshold(int segments, double count) const {
    const Metric metric{segments, shape.frames};
    const double adds = segments * shape.polarizations;
    const double step = (std::sqrt(adds) + 4) / 100;
    double sum = adds + 3000 * step;
    while (sum > adds + 200 * step &&
           std::log(trials(metric, adds, sum) / count) + statistics::log_chance_of_sum(adds, sum) <
               0) {
      sum -= step;
    }
    return sum;
  }
};

const LengthPlan* carrier_length(const Plan& plan) {
  return plan.lengths.back().carriers ? &plan.lengths.back() : nullptr;
}

// So short that the fastest tone sweeps half a cycle from frame to frame, or less.
int hop_for(const Plan& plan, const LengthPlan& length, double fastest_hz_s) {
  const double longest = plan.shape.sample_rate_hz * std::sqrt(0.5 / fastest_hz_s);
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::min(longest, length.fft_length / 8.0))));
}

}  // namespace

std::vector<double> curvatures_for(const io::Settings& settings, const Plan& plan) {
  // A tone may sag this far from a straight track, and one bin from any other.
  constexpr double straight_sag_bins = 1.5;
  const LengthPlan* length = carrier_length(plan);
  if (length == nullptr || !(settings.max_curvature_hz_s2 > 0)) return {0};
  const double sag_bins = settings.max_curvature_hz_s2 * std::pow(plan.duration_s(), 2) / 8 *
                          length->fft_length / plan.shape.sample_rate_hz;
  const double each_way = std::ceil((sag_bins - straight_sag_bins) / 2);
  if (2 * each_way >= most_curvatures) {
    throw io::InputError{fmt::format(
        "that needs over {} curvatures; lower max_curvature_hz_s2 or block_s", most_curvatures)};
  }
  std::vector<double> curvatures{0};
  for (int step = 1; step <= each_way; ++step) {
    curvatures.push_back(step * settings.max_curvature_hz_s2 / (each_way + 0.5));
    curvatures.push_back(-curvatures.back());
  }
  return curvatures;
}

std::optional<FollowUp> follow_up_for(const io::Settings& settings, const Plan& plan) {
  constexpr double stripes_per_seed = 8;
  constexpr double usual_offsets = 400;
  const LengthPlan* length = carrier_length(plan);
  if (length == nullptr || settings.follow_ups < 1 || !(settings.false_alarms > 0) ||
      length->spectra < fewest_spectra || length->spectra > most_spectra ||
      length->carriers.value().steepest_slope_bins > INT16_MAX) {
    return {};
  }
  const double rate_hz = plan.shape.sample_rate_hz;
  const double range_hz_s = static_cast<double>(length->passes.size()) * length->drift_step_hz_s;
  const int hop = hop_for(plan, *length, range_hz_s / 2);
  if (hop < 2 || length->fft_length / hop > 1024) return {};
  FollowUp follow;
  kernels::FollowRule& rule = follow.rule;
  rule.fft_length = length->fft_length;
  rule.shape = {hop, static_cast<int>(plan.shape.samples / hop), plan.shape.polarizations,
                length->carriers.value().noise_power / static_cast<float>(length->fft_length)};
  const double frame_s = hop / rate_hz;
  const double per_hz_s = 2 * frame_s * frame_s;
  for (const std::uint32_t pass : length->passes)
    rule.pass_drifts.push_back(plan.passes[pass].drift_hz_s * per_hz_s);

  const auto curvatures = static_cast<double>(plan.curvatures_hz_s2.size());
  const double most_curvature =
      std::max(settings.max_curvature_hz_s2, 0.0) / curvatures * per_hz_s * frame_s;
  for (int segments = length->spectra; segments > 1;) {
    const Metric coarse{segments, rule.shape.frames};
    segments = (segments + span_growth - 1) / span_growth;
    // The first stage's bins place a tone less well, and the last stage measures it.
    const double reach = rule.stages.empty() ? 1.45 : 1.1;
    const double step = segments == 1 ? 0.45 : 0.8;
    rule.stages.push_back({.segments = segments,
                           .offsets = offsets_for(coarse, {segments, rule.shape.frames}, reach,
                                                  step, most_curvature)});
  }

  const double first_adds = length->spectra * plan.shape.polarizations;
  const double cells = static_cast<double>(length->passes.size()) * length->fft_length;
  Odds odds{rule.shape,
            {2.0 * hop, range_hz_s * per_hz_s, 0},
            first_adds,
            cells * (2 * length->carriers.value().steepest_slope_bins + 1)};
  double count =
      std::min(static_cast<double>(settings.follow_ups) *
                   std::min(usual_offsets / std::ssize(rule.stages.front().offsets), 1.0),
               cells / stripes_per_seed / 8);
  odds.seed_sum = std::min(odds.threshold(length->spectra, count),
                           first_adds * length->carriers.value().threshold);
  odds.range.curvature = 2 * most_curvature;
  rule.seeds = {static_cast<float>(odds.seed_sum / first_adds),
                static_cast<int>(std::clamp(std::log2(cells / count / stripes_per_seed), 3.0,
                                            std::log2(std::min(length->fft_length, 1 << 16))))};
  for (FollowStage& stage : rule.stages) {
    stage.expected = count;
    count /= span_growth;
    stage.threshold = static_cast<float>(odds.threshold(stage.segments, count));
  }
  // A carrier must also pass what the settings ask of any.
  const double adds = plan.shape.polarizations;
  const double sum = std::max(odds.threshold(1, settings.false_alarms / curvatures),
                              settings.carrier_snr > 0
                                  ? adds + settings.carrier_snr * std::sqrt(adds)
                                  : statistics::noise_sum_limit(adds, -settings.carrier_thresh));
  rule.stages.back().threshold = static_cast<float>(sum);
  follow.trials = curvatures * odds.trials({1, rule.shape.frames}, adds, sum);
  return follow;
}

double limit_cn0_hz(const Plan& plan) {
  const LengthPlan* length = carrier_length(plan);
  if (length == nullptr) return 0;
  const double per_excess_hz = plan.shape.sample_rate_hz / length->fft_length / share_in_a_bin;
  const double first_hz = (length->carriers.value().threshold - 1) * per_excess_hz;
  if (!plan.follow_up) return first_hz;
  const kernels::FollowRule& rule = plan.follow_up->rule;
  const double seed_hz = (rule.seeds.threshold - 1) * per_excess_hz;
  const double last_hz =
      (rule.stages.back().threshold / plan.shape.polarizations - 1) / plan.duration_s();
  // A tone must pass both, and luck at one is mostly luck at the other.
  constexpr double share_followed = 0.92;  // measured, for the grids and the stages between
  return std::min(first_hz,
                  1 / share_followed * std::sqrt(std::hypot(seed_hz * seed_hz, last_hz * last_hz)));
}

}  // namespace multibeam::engine
