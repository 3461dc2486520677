#include "src/spectra/comb_model.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "kernels/median.h"

namespace multibeam::spectra {
namespace {

using slab::comb_pictures;
using slab::lane_count;

constexpr int most_picture_pixels = 1 << 17;
constexpr double least_extent = 5;
constexpr double least_spacing = 2 * least_extent;

int phases_of(double spacing) {
  return (static_cast<int>(spacing) + 2 + lane_count) / lane_count * lane_count;
}

// Columns for rows.
std::vector<Vector> transposed(const std::vector<Vector>& rows) {
  std::vector<Vector> columns(rows[0].size(), Vector(rows.size()));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      columns[column][row] = rows[row][column];
    }
  }
  return columns;
}

void make_basis(std::vector<Vector>& vectors) {
  std::vector<Vector> basis;
  for (Vector& vector : vectors) {
    make_orthonormal(vector, basis);
    basis.push_back(std::move(vector));
  }
  vectors = std::move(basis);
}

// The weights with which the periods make the next pictures. The very strongest have no more say
// than the strong. One that has a picture nearly to itself holds another signal, which must not
// become part of the comb, so it is `left_out` from then on.
void balance(std::vector<Vector>& weights, std::vector<bool>& left_out) {
  Vector sizes;
  for (Vector& period : weights) {
    period[0] = 0;
    sizes.push_back(std::sqrt(dot(period, period)));
  }
  Vector in_order = sizes;
  std::ranges::sort(in_order);
  const double strong = in_order[in_order.size() * 9 / 10];
  for (std::size_t period = 0; period < weights.size(); ++period) {
    const double scale = left_out[period] ? 0 : 1 / std::max(sizes[period], strong);
    for (double& weight : weights[period]) weight *= scale;
  }
  std::vector<Vector> columns = transposed(weights);
  make_basis(columns);
  weights = transposed(columns);
  const double usual = static_cast<double>(columns.size()) / static_cast<double>(weights.size());
  for (std::size_t period = 0; period < weights.size(); ++period) {
    if (dot(weights[period], weights[period]) < 0.1 + 3 * usual) continue;
    left_out[period] = true;
    std::ranges::fill(weights[period], 0);
  }
}

// Some evenly spread, and those of the strongest tracks, which need the truest pictures.
std::vector<int> sample_of(Span periods, const CombModel& model,
                           std::span<const SeenTrack> tracks) {
  constexpr int most_of_each = 192;
  std::vector<int> sample;
  for (const auto& [track, sigmas] :
       tracks.first(std::min<std::size_t>(tracks.size(), most_of_each))) {
    const auto period = static_cast<int>((track.channel - model.first_channel) / model.spacing);
    if (period >= periods.first && period < periods.end) sample.push_back(period);
  }
  for (std::int64_t index = 0; index < most_of_each; ++index) {
    sample.push_back(periods.first + static_cast<int>(index * periods.count() / most_of_each));
  }
  std::ranges::sort(sample);
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  return sample;
}

// The level of each row, from its quieter phases, in every phase that the pictures cover.
Vector floor_picture(const Vector& mean, const CombModel& model) {
  Vector picture(mean.size());
  const auto covered = static_cast<int>(std::ceil(model.spacing + 2));
  for (int row = 0; row < model.rows; ++row) {
    const auto first = mean.begin() + std::ptrdiff_t{row} * model.phases;
    Vector values{first, first + covered};
    std::ranges::sort(values);
    std::fill_n(picture.begin() + (first - mean.begin()), covered, values[covered / 4]);
  }
  return picture;
}

// What each picture adds to the quietest pixels, where the first adds 1.
Vector quiet_shares(const Vector& mean, const std::vector<Vector>& pictures) {
  const Vector& floor = pictures[0];
  std::vector<std::size_t> pixels;
  for (std::size_t pixel = 0; pixel < floor.size(); ++pixel) {
    if (floor[pixel] > 0) pixels.push_back(pixel);
  }
  std::ranges::stable_sort(pixels, {},
                           [&](std::size_t pixel) { return mean[pixel] / floor[pixel]; });
  pixels.resize(pixels.size() / 3 + 1);
  Vector shares;
  for (const Vector& picture : pictures) {
    double sum = 0;
    for (const std::size_t pixel : pixels) sum += picture[pixel] / floor[pixel];
    shares.push_back(sum / static_cast<double>(pixels.size()));
  }
  return shares;
}

// Even the quietest pixels hold a little of each tooth. So whatever part of their step from one
// period to the next goes with the teeth's steps, by more than noise could, is taken off.
Vector floor_weights(const std::vector<Vector>& weights, Span periods, const Vector& quiet,
                     double sigma) {
  constexpr int passes = 200;
  std::vector<Vector> steps;
  for (int period = periods.first + 1; period < periods.end; ++period) {
    add_times(steps.emplace_back(weights[period]), -1, weights[period - 1]);
  }
  const std::vector<Vector> columns = transposed(steps);
  std::vector<Vector> products(columns.size());
  for (std::size_t one = 0; one < columns.size(); ++one) {
    for (const Vector& other : columns) products[one].push_back(dot(columns[one], other));
  }
  const double ridge = 200 * sigma * sigma * static_cast<double>(steps.size());
  Vector shares = quiet;
  for (int pass = 0; pass < passes; ++pass) {  // Gauss-Seidel
    for (std::size_t one = 1; one < shares.size(); ++one) {
      shares[one] -= (dot(products[one], shares) + ridge * (shares[one] - quiet[one])) /
                     (products[one][one] + ridge);
    }
  }
  Vector floors;
  for (const Vector& period : weights) floors.push_back(dot(period, shares));
  return floors;
}

// From those in which the comb was `found`, outward for as long as its teeth show now and then.
void keep_periods(CombModel& model, Span found, double relative_sigma) {
  constexpr int most_empty_periods = 128;
  constexpr double least_sigmas = 7;  // noise alone gives about 3.3
  const auto end_of = [&](int last, int direction) {
    for (int period = last; period >= 0 && period < std::ssize(model.weights) &&
                            std::abs(period - last) < most_empty_periods;
         period += direction) {
      const Vector& weights = model.weights[period];
      const double teeth = dot(weights, weights) - weights[0] * weights[0];
      if (teeth > std::pow(least_sigmas * relative_sigma * model.floors[period], 2)) last = period;
    }
    return last;
  };
  const int first = end_of(found.first, -1);
  const int end = end_of(found.end - 1, 1) + 1;
  model.first_channel += first * model.spacing;
  model.weights = {model.weights.begin() + first, model.weights.begin() + end};
  model.floors = {model.floors.begin() + first, model.floors.begin() + end};
}

// A model is never let fall far under the noise, where dividing by it would make a signal.
float least_power_of(const NoiseKind& noise) {
  return static_cast<float>(noise.sigma / noise.relative_sigma / 16);
}

}  // namespace

// The kernels' view of some periods of a model.
class CombFitter::Fitting {
 public:
  Fitting(const CombFitter& room, slab::Device& device, const Pyramid& pyramid,
          const CombModel& model, const std::vector<int>& periods)
      : device_{device},
        noise_{pyramid.noise()},
        comb_{pyramid.levels().at[0],
              model.rows,
              model.first_channel,
              model.spacing,
              model.phases,
              room.periods_,
              static_cast<int>(periods.size()),
              room.weights_,
              room.pictures_} {
    device.put(periods, room.periods_);
  }

  [[nodiscard]] const slab::CombPeriods& comb() const { return comb_; }

  void put_weights(const std::vector<Vector>& weights) const {
    std::vector<slab::CombWeights> all(weights.size());
    for (std::size_t period = 0; period < all.size(); ++period) {
      std::ranges::copy(weights[period], all[period].begin());
    }
    device_.put(all, comb_.weights);
  }

  void put_pictures(const std::vector<Vector>& pictures) const {
    std::vector<float> all;
    for (const Vector& picture : pictures) all.insert(all.end(), picture.begin(), picture.end());
    all.resize(comb_pictures * pixels() + lane_count);
    device_.put(all, comb_.pictures);
  }

  [[nodiscard]] std::vector<Vector> fold(const std::vector<Vector>& weights) const {
    put_weights(weights);
    device_.run(slab::FoldComb{comb_});
    const std::vector<float> all = device_.get(comb_.pictures, weights[0].size() * pixels());
    std::vector<Vector> pictures;
    for (auto first = all.begin(); first != all.end(); first += pixels()) {
      pictures.emplace_back(first, first + pixels());
    }
    return pictures;
  }

  // From the `usual` weights, with other signals kept out; or by least squares if there are none.
  [[nodiscard]] std::vector<Vector> weigh(const std::vector<Vector>& pictures,
                                          const Vector& usual = {}) const {
    put_pictures(pictures);
    put_weights(std::vector(comb_.period_count, usual));
    device_.run(slab::WeighComb{comb_,
                                usual.empty() ? 0 : static_cast<float>(noise_.relative_sigma),
                                least_power_of(noise_)});
    std::vector<Vector> weights;
    for (const slab::CombWeights& period : device_.get(comb_.weights, comb_.period_count)) {
      weights.emplace_back(period.begin(), period.begin() + std::ssize(pictures));
    }
    return weights;
  }

 private:
  [[nodiscard]] std::ptrdiff_t pixels() const { return std::ptrdiff_t{comb_.rows} * comb_.phases; }

  slab::Device& device_;
  NoiseKind noise_;
  slab::CombPeriods comb_;
};

double CombModel::floor_per_weight() const {
  const Vector& floor = pictures[0];
  const auto live = std::ranges::count_if(floor, [](double value) { return value > 0; });
  return std::reduce(floor.begin(), floor.end()) / static_cast<double>(live);
}

Span CombModel::channels() const {
  return {
      static_cast<int>(std::ceil(first_channel)),
      static_cast<int>(std::ceil(first_channel + spacing * static_cast<double>(weights.size())))};
}

CombFitter::CombFitter(const SlabShape& shape, device::Arena& arena) {
  const auto most_periods = static_cast<std::size_t>(shape.most_channels / least_spacing) + 1;
  periods_ = arena.take<int>(most_periods);
  weights_ = arena.take<slab::CombWeights>(most_periods);
  floors_ = arena.take<float>(most_periods);
  pictures_ = arena.take<float>(comb_pictures * most_picture_pixels + lane_count);
  row_gains_ = arena.take<float>(shape.rows);
}

bool CombFitter::suits(const Lattice& lattice, const Pyramid& pyramid) {
  const double extent = slab::extent_of(lattice.first);
  return lattice.members.size() >= 24 && lattice.places >= 48 && extent >= least_extent &&
         lattice.spacing >= 2 * extent && lattice.spacing <= 64 * extent &&
         std::int64_t{pyramid.levels().rows} * phases_of(lattice.spacing) <= most_picture_pixels &&
         pyramid.noise().relative_sigma > 0;
}

CombModel CombFitter::fit(slab::Device& device, const Pyramid& pyramid, const Lattice& lattice,
                          std::span<const SeenTrack> tracks) const {
  constexpr int iterations = 4;
  const double spacing = lattice.spacing;
  const auto before = static_cast<int>(std::floor((lattice.channel_of(-0.5) - 1) / spacing));
  CombModel model{lattice.channel_of(-0.5 - before), spacing, pyramid.levels().rows,
                  phases_of(spacing)};
  const auto periods =
      static_cast<int>((pyramid.levels().at[0].cells - model.phases - 1 - model.first_channel) /
                       spacing) +
      1;
  const Span found{std::max(before, 0), std::min(before + lattice.places, periods)};

  // The pictures are the strongest components of a sample of the periods, by subspace iteration.
  const std::vector<int> sample = sample_of(found, model, tracks);
  std::vector<bool> left_out(sample.size());
  const Fitting sampled{*this, device, pyramid, model, sample};
  std::minstd_rand
      random;  // NOLINT(bugprone-random-generator-seed): any start serves, if it is the same
  std::vector<Vector> weights(
      sample.size(), Vector(std::clamp<std::size_t>(sample.size() / 8, 2, comb_pictures), 1));
  for (Vector& period : weights) {
    for (std::size_t at = 1; at < period.size(); ++at)
      period[at] = static_cast<double>(random() % 255) - 127;
  }
  model.pictures = sampled.fold(weights);
  const Vector mean = model.pictures[0];
  const Vector floor = floor_picture(mean, model);
  for (int iteration = 0;; ++iteration) {
    if (iteration == 0) model.pictures[1] = mean;
    model.pictures[0] = floor;
    make_basis(model.pictures);
    weights = sampled.weigh(model.pictures);
    if (iteration == iterations) break;
    balance(weights, left_out);
    model.pictures = sampled.fold(weights);
  }

  Vector usual;
  for (Vector& column : transposed(weights)) usual.push_back(kernels::median_of(column));
  std::vector<int> all(periods);
  std::iota(all.begin(), all.end(), 0);
  model.weights = Fitting{*this, device, pyramid, model, all}.weigh(model.pictures, usual);

  const double level = model.floor_per_weight();
  const double sigma = usual[0] * level * pyramid.noise().relative_sigma;
  model.floors = floor_weights(model.weights, found, quiet_shares(mean, model.pictures), sigma);
  for (double& each : model.floors) each *= level;
  keep_periods(model, found, pyramid.noise().relative_sigma);
  return model;
}

void CombFitter::flatten(slab::Device& device, const Pyramid& pyramid,
                         const CombModel& model) const {
  std::vector<int> all(model.weights.size());
  std::iota(all.begin(), all.end(), 0);
  const Fitting fitting{*this, device, pyramid, model, all};
  fitting.put_pictures(model.pictures);
  fitting.put_weights(model.weights);
  const double level = model.floor_per_weight();
  std::vector<float> gains(model.rows);
  for (int row = 0; row < model.rows; ++row) {
    gains[row] = static_cast<float>(model.pictures[0][std::size_t{1} * row * model.phases] / level);
  }
  device.put(gains, row_gains_);
  device.put(std::vector<float>{model.floors.begin(), model.floors.end()}, floors_);
  device.run(
      slab::FlattenComb{fitting.comb(), floors_, row_gains_, least_power_of(pyramid.noise())});
}

}  // namespace multibeam::spectra
