#include "tests/support/reference_detectors.h"

#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numeric>

namespace multibeam::test {
namespace {

using kernels::Detector;
using kernels::Hit;
using Values = std::vector<double>;

double sum_of(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// Returns the mean.
double divide_by_mean(Values& values) {
  const double mean = sum_of(values) / static_cast<double>(values.size());
  for (double& value : values) value /= mean;
  return mean;
}

double log_tail(double a, double x) {
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return std::log(std::max(boost::math::gamma_q(a, std::max(x, a + 1), Policy{}), 1e-300));
}

double evidence(double points, double chisqr, double null_chisqr) {
  return log_tail((points - 2) / 2, chisqr * points / 2) -
         log_tail((points - 1) / 2, null_chisqr * points / 2);
}

class Detectors {
 public:
  Detectors(const engine::Plan& plan, std::uint32_t pass, double lean)
      : plan_{plan}, length_{plan.length_of(pass)}, pass_{pass}, lean_{lean} {}

  kernels::HitBatch run(const std::vector<Power>& polarizations) {
    for (const Power& power : polarizations) {
      for (int spectrum = 0; spectrum < length_.spectra; ++spectrum) {
        if (const auto& rule = length_.spikes) {
          peaks(Detector::spike, *rule, power[spectrum], spectrum);
        }
        if (const auto& rule = length_.autocorrelations) {
          peaks(Detector::autocorr, *rule, reference_lags(power[spectrum]), spectrum);
        }
      }
      for (int bin = plan_.first_bin; bin < length_.fft_length; ++bin) over_time(power, bin);
      ++polarization_;
    }
    polarization_ = 0;
    for (int bin = plan_.first_bin; length_.carriers && bin < length_.fft_length; ++bin) {
      carrier(*length_.carriers, polarizations, bin);
    }
    return std::move(batch_);
  }

 private:
  [[nodiscard]] bool above(double value, double threshold) const {
    return value > threshold * (1 + lean_);
  }

  // Of two that are nearly level, either may win. Of two that are equal, the first does.
  [[nodiscard]] bool beats(double value, double leader) const {
    return value != leader && above(value, leader);
  }

  Hit& add(Detector detector, bool reported, int bin, int place, double power, double mean = 0) {
    return batch_.hits.emplace_back(Hit{.detector = detector,
                                        .reported = reported,
                                        .polarization = polarization_,
                                        .pass = pass_,
                                        .bin = static_cast<std::uint32_t>(bin),
                                        .place = static_cast<std::uint32_t>(place),
                                        .power = static_cast<float>(power),
                                        .mean_power = static_cast<float>(mean),
                                        .score = static_cast<float>(power)});
  }

  void add_profile(Hit& hit, const Values& values, double low, double rounding) {
    const double range = std::ranges::max(values) - low;
    hit.profile_start = static_cast<std::uint32_t>(batch_.profiles.size());
    hit.profile_size = static_cast<std::uint32_t>(values.size());
    for (const double value : values) {
      const double share = range > 0 ? (value - low) / range : 0;
      batch_.profiles.push_back(static_cast<std::uint8_t>(255 * share + rounding));
    }
  }

  void peaks(Detector detector, const kernels::PeakRule& rule, const Values& values, int spectrum) {
    const auto size = static_cast<int>(values.size());
    const double mean = sum_of(values) / length_.fft_length;
    const auto highest =
        std::max_element(values.begin() + rule.first_bin, values.end()) - values.begin();
    for (int bin = rule.first_bin; bin < size && mean > 0; ++bin) {
      const bool is_peak = rule.every_peak ? above(values[bin], values[(bin + size - 1) % size]) &&
                                                 above(values[bin], values[(bin + 1) % size])
                                           : bin == highest;
      const bool reported = is_peak && above(values[bin] / mean, rule.threshold);
      if (reported || bin == highest) add(detector, reported, bin, spectrum, values[bin] / mean);
    }
  }

  void over_time(const Power& power, int bin) {
    if (const auto& rule = length_.gaussians) {
      Values points(rule->points);
      for (int spectrum = 0; spectrum < length_.spectra; ++spectrum) {
        points[spectrum / rule->spectra_per_point] += power[spectrum][bin];
      }
      if (divide_by_mean(points) > 0) gaussians(*rule, points, bin);
    }
    const bool folds = plan_.passes[pass_].pulses;
    for (int window = 0; (length_.triplets || folds) && window < length_.windows.count; ++window) {
      const int start = kernels::window_start(length_.windows, window);
      Values points(length_.windows.width);
      for (int point = 0; point < std::ssize(points); ++point) {
        points[point] = power[start + point][bin];
      }
      const double mean = divide_by_mean(points);
      if (length_.triplets && mean > 0) triplets(*length_.triplets, points, bin, window, mean);
      if (length_.pulses && folds && mean > 0) pulses(*length_.pulses, points, bin, window, mean);
    }
  }

  void gaussians(const kernels::GaussianRule& rule, const Values& points, int bin) {
    const double max_power = std::ranges::max(points);
    if (!above(max_power, rule.power_threshold)) return;
    Values weights(rule.points);
    for (int distance = 0; distance < rule.points; ++distance) {
      weights[distance] = std::exp(-0.693 * distance * distance / rule.sigma / rule.sigma);
    }
    const auto peak_and_mean = [&](int offset) {
      double core = 0, core_weight = 0, baseline = 0, baseline_points = 0;
      for (int point = 0; point < rule.points; ++point) {
        const int distance = std::abs(point - offset);
        if (distance <= rule.half_width) {
          core += weights[distance] * points[point];
          core_weight += weights[distance];
        } else if (distance > 2 * rule.half_width) {
          baseline += points[point];
          ++baseline_points;
        }
      }
      return std::pair{core / core_weight - baseline / baseline_points, baseline / baseline_points};
    };
    Values running(rule.points);
    for (int last = 0; last < rule.points; ++last) {
      for (int point = std::max(last + 1 - rule.half_width, 0); point <= last; ++point) {
        running[last] += points[point];
      }
    }
    const auto highest = static_cast<int>(std::ranges::max_element(running) - running.begin());
    const auto probe = peak_and_mean(
        std::clamp(highest - rule.half_width / 2, rule.edge, rule.points - rule.edge - 1));
    if (!above(probe.first / probe.second, rule.peak_threshold / 6.0)) return;

    for (int offset = rule.edge; offset < rule.points - rule.edge; ++offset) {
      const auto [peak, mean] = peak_and_mean(offset);
      if (!above(peak / mean, rule.peak_threshold / 3.0)) continue;
      double fit = 0, null = 0;
      for (int point = 0; point < rule.points; ++point) {
        const double model = 1 + peak / mean * weights[std::abs(point - offset)];
        const double scale = rule.spectra_per_point / (2 * std::sqrt(model - 1) + 1) / rule.points;
        fit += scale * std::pow(points[point] / mean - model, 2);
        null += scale * std::pow(points[point] / mean - 1, 2);
      }
      if (!above(rule.chisqr_threshold, fit)) continue;
      const bool reported =
          above(peak / mean, rule.peak_threshold) && above(null, rule.null_chisqr_threshold);
      Hit& hit = add(Detector::gaussian, reported, bin, offset, peak, mean);
      hit.score = static_cast<float>(
          evidence(rule.points, fit, null) -
          evidence(rule.points, rule.chisqr_threshold, rule.null_chisqr_threshold));
      hit.gaussian = {static_cast<float>(fit), static_cast<float>(null),
                      static_cast<float>(max_power)};
      add_profile(hit, points, 0, 0.5);
    }
  }

  void triplets(const kernels::TripletRule& rule, const Values& points, int bin, int window,
                double mean) {
    const auto is_hot = [&](double point) { return above(point, rule.threshold); };
    const auto all_hot = [&](int begin, int end) {
      return begin >= end || std::all_of(points.begin() + begin, points.begin() + end, is_hot);
    };
    std::vector<std::pair<double, Hit::Triplet>> found;
    for (int first = 0; first < std::ssize(points); ++first) {
      for (int last = first + 1; is_hot(points[first]) && last < std::ssize(points); ++last) {
        const int half = (first + last) / 2;
        if (!is_hot(points[last]) || all_hot(first, half) || all_hot(half + 1, last)) continue;
        double peak = std::max(points[first], points[last]);
        for (int middle = half; middle <= half + (first + last) % 2; ++middle) {
          if (!is_hot(points[middle])) continue;
          peak = std::max(peak, points[middle]);
          found.emplace_back(peak, Hit::Triplet{first, last, middle});
        }
      }
    }
    if (rule.strongest_only && !found.empty()) {
      found = {*std::ranges::max_element(found, {}, [](const auto& one) { return one.first; })};
    }
    for (const auto& [peak, triplet] : found) {
      add(Detector::triplet, true, bin, window, peak, mean).triplet = triplet;
    }
  }

  struct Fold {
    double merit = 0;
    double high = 0;
    Hit::Pulse shape{};
    Values sums;
  };

  void pulses(const kernels::PulseRule& rule, const Values& points, int bin, int window,
              double mean) {
    const auto width = static_cast<int>(points.size());
    Fold by_excess;
    Fold by_score{.merit = rule.display_threshold};
    Values sums;
    for (int adds = 3; adds <= 5; ++adds) {
      for (int span = width * (adds - 1) / adds; span > width * (adds - 1) / (adds + 1); --span) {
        const double period = span / (adds - 1.0);
        const auto bins = static_cast<int>(period);
        sums.assign(bins, 0);
        for (int part = 0; part < adds; ++part) {
          const auto start = static_cast<int>(std::floor(part * span / (adds - 1.0) + 0.5));
          for (int index = 0; index < bins; ++index) sums[index] += points[start + index];
        }
        for (int halvings = 0; halvings < rule.levels; ++halvings) {
          const double high = std::ranges::max(sums) / (adds << halvings);
          const float limit =
              length_.fold_limits[kernels::fold_limit_index(rule, adds, bins, halvings)];
          const auto offer = [&](Fold& kept, double merit) {
            if (beats(merit, kept.merit)) kept = {merit, high, {adds, span, halvings, limit}, sums};
          };
          offer(by_excess, 1 + high - limit);
          offer(by_score, (high - 1) / (limit - 1));
          const std::size_t half = sums.size() / 2;
          for (std::size_t index = 0; index < half; ++index) {
            sums[index] += sums[index + sums.size() - half];
          }
          sums.resize(half);
        }
      }
    }
    const auto add_fold = [&](const Fold& fold, bool reported) {
      Hit& hit = add(Detector::pulse, reported, bin, window, fold.high - 1, mean);
      hit.score = static_cast<float>((fold.high - 1) / (fold.shape.limit - 1));
      hit.pulse = fold.shape;
      if (std::ssize(fold.sums) < rule.profile_limit) {
        add_profile(hit, fold.sums, std::ranges::min(fold.sums), 0);
      }
    };
    if (!by_score.sums.empty()) add_fold(by_score, false);
    if (!by_excess.sums.empty() && above(by_excess.high, by_excess.shape.limit)) {
      add_fold(by_excess, true);
    }
  }

  void carrier(const kernels::CarrierRule& rule, const std::vector<Power>& polarizations, int bin) {
    double highest = 0;
    int best_slope = 0;
    for (int index = 0; index <= 2 * rule.steepest_slope_bins; ++index) {
      const int slope = kernels::nth_slope(index);
      double sum = 0;
      for (int spectrum = 0; spectrum < rule.spectra; ++spectrum) {
        const double from_middle = spectrum + 0.5 - rule.spectra / 2.0;
        const auto shift = static_cast<int>(std::floor(slope * from_middle / rule.spectra + 0.5));
        for (const Power& power : polarizations) {
          sum += power[spectrum][(bin + shift) & (length_.fft_length - 1)];
        }
      }
      if (!beats(sum, highest)) continue;
      best_slope = slope;
      highest = sum;
    }
    const double power = highest / rule.noise_power / rule.spectra / plan_.shape.polarizations;
    add(Detector::carrier, above(power, rule.threshold), bin, 0, power).carrier = {best_slope};
  }

  const engine::Plan& plan_;
  const engine::LengthPlan& length_;
  std::uint32_t pass_;
  double lean_;
  std::uint8_t polarization_ = 0;
  kernels::HitBatch batch_;
};

}  // namespace

kernels::HitBatch reference_hits(const engine::Plan& plan, std::uint32_t pass,
                                 const std::vector<Power>& polarizations, double lean) {
  return Detectors{plan, pass, lean}.run(polarizations);
}

}  // namespace multibeam::test
