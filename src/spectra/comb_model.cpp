#include "src/spectra/comb_model.h"

#include <algorithm>
#include <cmath>

#include "kernels/median.h"
#include "kernels/noise.h"

namespace multibeam::spectra {
namespace {

using slab::comb_pictures;
using slab::lane_count;

constexpr int most_picture_pixels = 1 << 17;
constexpr double least_extent = 5;
constexpr double least_spacing = 1.9 * least_extent;  // once it has been corrected

int phases_of(double spacing) {
  return (static_cast<int>(spacing * 1.02) + 3 + lane_count) / lane_count * lane_count;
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

std::vector<Vector> basis_of(std::vector<Vector> vectors) {
  std::vector<Vector> basis;
  for (Vector& vector : vectors) {
    make_orthonormal(vector, basis);
    basis.push_back(std::move(vector));
  }
  return basis;
}

std::vector<Vector> times(std::vector<Vector> pictures, const Vector& gains) {
  for (Vector& picture : pictures)
    std::ranges::transform(picture, gains, picture.begin(), std::multiplies{});
  return pictures;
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
  const double strong = kernels::quantile_of(Vector{sizes}, 0.9);
  for (std::size_t period = 0; period < weights.size(); ++period) {
    const double scale = left_out[period] ? 0 : 1 / std::max(sizes[period], strong);
    for (double& weight : weights[period]) weight *= scale;
  }
  std::vector<Vector> columns = basis_of(transposed(weights));
  weights = transposed(columns);
  const double usual = static_cast<double>(columns.size()) / static_cast<double>(weights.size());
  for (std::size_t period = 0; period < weights.size(); ++period) {
    if (dot(weights[period], weights[period]) < 0.1 + 3 * usual) continue;
    left_out[period] = true;
    std::ranges::fill(weights[period], 0);
  }
}

// As many as the slab holds whole, of which one starts at this channel.
void place_periods(CombModel& model, double channel, int channels) {
  model.first_channel = channel - std::floor((channel - 1) / model.spacing) * model.spacing;
  const double room = channels - model.phases - 1 - model.first_channel;
  model.weights.resize(static_cast<std::size_t>(room / model.spacing) + 1);
}

Span periods_of(const Lattice& lattice, const CombModel& model) {
  const auto first =
      static_cast<int>(std::floor((lattice.first.channel - model.first_channel) / model.spacing));
  return {std::max(first, 0),
          std::min(first + lattice.places, static_cast<int>(model.weights.size()))};
}

std::vector<int> all_of(Span periods) {
  std::vector<int> all(periods.count());
  std::iota(all.begin(), all.end(), periods.first);
  return all;
}

// In channels, if it is more than the changing strengths of overlapping teeth would give.
double shift_between(const Vector& early, const Vector& late, const CombModel& model,
                     const Lattice& lattice) {
  const auto phases = static_cast<int>(std::lround(model.spacing));
  const double extent = slab::extent_of(lattice.first);
  const int reach = std::min(static_cast<int>(extent), phases / 2);
  Vector products;
  for (int shift = -reach; shift <= reach; ++shift) {
    double& product = products.emplace_back();
    for (int row = 0; row < model.rows; ++row) {
      for (int phase = 0; phase < phases; ++phase) {
        product += early[row * model.phases + phase] *
                   late[row * model.phases + (phase + shift + phases) % phases];
      }
    }
  }
  const auto best = std::max_element(products.begin() + 1, products.end() - 1);
  const double shift =
      static_cast<double>(best - products.begin() - reach) +
      std::clamp((best[1] - best[-1]) / (2 * (2 * best[0] - best[1] - best[-1])), -0.5, 0.5);
  return std::abs(shift) > extent / 25 ? shift : 0;
}

// The one with the least power within a tooth's reach, in all rows.
int faintest_phase(const Vector& mean, const CombModel& model, const Lattice& lattice) {
  const auto phases = static_cast<int>(model.spacing);
  const int reach = std::min(static_cast<int>(slab::extent_of(lattice.first)), phases / 4);
  Vector sums(phases);
  for (int phase = 0; phase < phases; ++phase) {
    double sum = 0;
    for (int row = 0; row < model.rows; ++row) sum += mean[row * model.phases + phase];
    for (int away = -reach; away <= reach; ++away) sums[(phase + away + phases) % phases] += sum;
  }
  return static_cast<int>(std::ranges::min_element(sums) - sums.begin());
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
    const double quiet = kernels::quantile_of(Vector{first, first + covered}, 0.25);
    std::fill_n(picture.begin() + (first - mean.begin()), covered, quiet);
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
  const int most_empty_periods = found.count() / 2;  // a comb's envelope has nulls
  constexpr double least_sigmas = 7;                 // noise alone gives about 3.3
  const auto end_of = [&](int last, int direction) {
    int last_shown = last;
    for (int period = last; period >= 0 && period < std::ssize(model.weights) &&
                            std::abs(period - last) < most_empty_periods;
         period += direction) {
      const Vector& weights = model.weights[period];
      const double teeth = dot(weights, weights) - weights[0] * weights[0];
      const bool shows = teeth > std::pow(least_sigmas * relative_sigma * model.floors[period], 2);
      if (shows && std::abs(period - last_shown) <= 2) last = period;  // other lines come alone
      if (shows) last_shown = period;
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

  [[nodiscard]] Vector mean_picture() const {
    return fold(std::vector(comb_.period_count, Vector{1.0 / comb_.period_count}))[0];
  }

  // The strongest components of these periods, by subspace iteration. Returns their weights.
  std::vector<Vector> learn_pictures(const Vector& mean, CombModel& model) const {
    constexpr int iterations = 6;
    constexpr int periods_a_picture = 8;
    const Vector floor = floor_picture(mean, model);
    std::vector<Vector> weights(comb_.period_count);
    for (std::size_t period = 0; period < weights.size(); ++period) {
      weights[period].resize(std::clamp(comb_.period_count / periods_a_picture, 2, comb_pictures));
      std::uint64_t draw = 0;
      for (double& weight : weights[period]) weight = kernels::random_share(period, draw++) - 0.5;
    }
    // Noise grows with the power, and that of strong teeth would take the place of a weak comb. So
    // each pixel counts against its mean.
    Vector per_mean = mean;
    for (double& value : per_mean) value = value > 0 ? 1 / value : 0;
    std::vector<bool> left_out(weights.size());
    for (int iteration = 0; iteration < iterations; ++iteration) {
      std::vector<Vector> pictures = fold(weights);
      pictures[0] = floor;
      if (iteration == 0) pictures[1] = mean;
      weights = weigh(times(basis_of(times(pictures, per_mean)), per_mean));
      balance(weights, left_out);
    }
    model.pictures = basis_of(repeatable_pictures(weights, floor, per_mean));
    return weigh(model.pictures);
  }

  // The floor, and those that the even and the odd periods agree on. The rest are their noise.
  [[nodiscard]] std::vector<Vector> repeatable_pictures(const std::vector<Vector>& weights,
                                                        const Vector& floor,
                                                        const Vector& per_mean) const {
    constexpr double least_agreement = 0.6;
    std::array<std::vector<Vector>, 2> halves;
    for (std::size_t half = 0; half < 2; ++half) {
      std::vector<Vector> some = weights;
      for (std::size_t period = half; period < some.size(); period += 2)
        std::ranges::fill(some[period], 0);
      halves[half] = fold(some);
    }
    std::vector<Vector> pictures{floor};
    for (std::size_t index = 1; index < halves[0].size(); ++index) {
      const std::vector<Vector> known = basis_of(times(pictures, per_mean));
      std::vector<Vector> both = times({halves[0][index], halves[1][index]}, per_mean);
      for (Vector& half : both) make_orthonormal(half, known);
      if (dot(both[0], both[1]) < least_agreement) continue;
      add_times(pictures.emplace_back(halves[0][index]), 1, halves[1][index]);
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
  CombModel model{.spacing = lattice.spacing,
                  .rows = pyramid.levels().rows,
                  .phases = phases_of(lattice.spacing)};
  const int channels = pyramid.levels().at[0].cells;
  place_periods(model, lattice.first.channel, channels);
  const auto mean_over = [&](Span periods) {
    return Fitting{*this, device, pyramid, model, all_of(periods)}.mean_picture();
  };
  // The fits of teeth that overlap can give a lattice that leans from one comb to the other.
  const Span seen = periods_of(lattice, model);
  const int middle = (seen.first + seen.end) / 2;
  Vector early = mean_over({seen.first, middle});
  const Vector late = mean_over({middle, seen.end});
  const double middle_channel = model.first_channel + middle * model.spacing;
  model.spacing += shift_between(early, late, model, lattice) / (seen.count() / 2.0);
  // A tooth that crosses from one period into the next takes two pictures, so periods start where
  // the comb is faintest.
  add_times(early, 1, late);
  place_periods(model, middle_channel + faintest_phase(early, model, lattice), channels);

  const Span found = periods_of(lattice, model);
  const Fitting sampled{*this, device, pyramid, model, sample_of(found, model, tracks)};
  const Vector mean = sampled.mean_picture();
  const std::vector<Vector> weights = sampled.learn_pictures(mean, model);
  Vector usual;
  for (Vector& column : transposed(weights)) usual.push_back(kernels::median_of(column));
  const Span all{0, static_cast<int>(model.weights.size())};
  model.weights = Fitting{*this, device, pyramid, model, all_of(all)}.weigh(model.pictures, usual);

  const double level = model.floor_per_weight();
  const double sigma = usual[0] * level * pyramid.noise().relative_sigma;
  model.floors = floor_weights(model.weights, found, quiet_shares(mean, model.pictures), sigma);
  for (double& each : model.floors) each *= level;
  keep_periods(model, found, pyramid.noise().relative_sigma);
  return model;
}

void CombFitter::flatten(slab::Device& device, const Pyramid& pyramid,
                         const CombModel& model) const {
  const Fitting fitting{*this, device, pyramid, model,
                        all_of({0, static_cast<int>(model.weights.size())})};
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
