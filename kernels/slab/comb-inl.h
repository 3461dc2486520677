// The bodies of the kernels that fit a comb. A device includes them after its lanes.
namespace multibeam::kernels::slab::LANES_TARGET {

// A period starts between two channels.
struct Period {
  Span channels;
  float first_phase;  // of its first channel, from 0 to 1
};

LANES_INLINE Period period_of(const CombPeriods& comb, int index) {
  const double start = comb.first_channel + comb.periods[index] * comb.spacing;
  const double first = std::ceil(start);
  return {{static_cast<int>(first), static_cast<int>(std::ceil(start + comb.spacing))},
          static_cast<float>(first - start)};
}

// At whole phases from `phase` on; NaN where it is missing.
LANES_INLINE Lanes power_at(const CombPeriods& comb, const Period& period, int row, int phase) {
  const float* power = comb.level.row(row) + period.channels.first + phase;
  return load(power - 1) * period.first_phase + load(power) * (1 - period.first_phase);
}

// With the noise's mean for what is missing.
LANES_INLINE Lanes filled_at(const CombPeriods& comb, const Period& period, int row, int phase) {
  const Lanes power = power_at(comb, period, row, phase);
  return select(is_finite(power), power, comb.level.line(row, period.channels.first + phase).level);
}

LANES_INLINE Lanes model_at(const CombPeriods& comb, const CombWeights& weights, int row,
                            int phase) {
  Lanes model = 0;
  LANES_UNROLL_ALL for (int picture = 0; picture < comb_pictures; ++picture) {
    model += load(comb.picture_row(picture, row) + phase) * weights[picture];
  }
  return model;
}

LANES_INLINE void run_job(const FoldComb& kernel, int job) {
  const CombPeriods& comb = kernel.comb;
  const int row = job * lane_count / comb.phases;
  const int phase = job * lane_count % comb.phases;
  std::array<Lanes, comb_pictures> sums;
  LANES_UNROLL_ALL for (Lanes& each : sums) each = 0;
  for (int index = 0; index < comb.period_count; ++index) {
    const Lanes power = filled_at(comb, period_of(comb, index), row, phase);
    LANES_UNROLL_ALL for (int picture = 0; picture < comb_pictures; ++picture) {
      sums[picture] += power * comb.weights[index][picture];
    }
  }
  const Mask inside = lane_numbers() < static_cast<float>(comb.spacing + 2 - phase);
  LANES_UNROLL_ALL for (int picture = 0; picture < comb_pictures; ++picture) {
    store(keep(inside, sums[picture]), comb.picture_row(picture, row) + phase);
  }
}

// Moves the weights by what the model leaves, of which a pixel gives at most `most_share` of the
// model. Returns the square of the move.
LANES_INLINE float improve(const WeighComb& kernel, const Period& period, float most_share,
                           CombWeights& weights) {
  const CombPeriods& comb = kernel.comb;
  TeamSums<comb_pictures> team;
  for (int share = first_share(); share < team_size; share += share_step) {
    std::array<Lanes, comb_pictures> sums;
    LANES_UNROLL_ALL for (Lanes& each : sums) each = 0;
    for (int row = share; row < comb.rows; row += team_size) {
      for (int phase = 0; phase < comb.phases; phase += lane_count) {
        const Lanes model = model_at(comb, weights, row, phase);
        Lanes left = filled_at(comb, period, row, phase) - model;
        if (most_share > 0) {
          left = keep(is_finite(power_at(comb, period, row, phase)),
                      lesser(left, greater(model, kernel.least_power) * most_share));
        }
        LANES_UNROLL_ALL for (int picture = 0; picture < comb_pictures; ++picture) {
          sums[picture] += left * load(comb.picture_row(picture, row) + phase);
        }
      }
    }
    team.add(share, sums);
  }
  const std::array<Lanes, comb_pictures> totals = team.total();
  float moved = 0;
  LANES_UNROLL_ALL for (int picture = 0; picture < comb_pictures; ++picture) {
    const float move = sum(totals[picture]);
    weights[picture] += move;
    moved += (move / kernel.least_power) * (move / kernel.least_power);
  }
  return moved;
}

LANES_INLINE void run_job(const WeighComb& kernel, int job) {
  constexpr int loose_passes = 2;  // in which a tooth may grow quickly to its own height
  constexpr int most_passes = 12;
  const Period period = period_of(kernel.comb, job);
  const float noise = kernel.noise_share;
  CombWeights weights = kernel.comb.weights[job];
  for (int pass = 0; pass < most_passes; ++pass) {
    const float most_share = noise == 0 ? 0 : 4 * noise + (pass < loose_passes ? 3.0F : 0.0F);
    const float moved = improve(kernel, period, most_share, weights);
    if (noise == 0 || (pass >= loose_passes && moved < 16 * noise * noise)) break;
  }
  if (first_share() == 0) put(weights, kernel.comb.weights[job]);
}

// Neighbouring periods share a run, so only a period's own channels are stored.
LANES_INLINE void run_job(const FlattenComb& kernel, int job) {
  const CombPeriods& comb = kernel.comb;
  const int index = job / comb.rows;
  const int row = job % comb.rows;
  const Period period = period_of(comb, index);
  const CombWeights weights = comb.weights[index];
  const float floor = kernel.period_floors[index] * kernel.row_gains[row];
  for (int phase = 0; phase < period.channels.count(); phase += lane_count) {
    const Lanes model = model_at(comb, weights, row, phase) * (1 - period.first_phase) +
                        model_at(comb, weights, row, phase + 1) * period.first_phase;
    float* power = comb.level.row(row) + period.channels.first + phase;
    store_first(load(power) * (Lanes(floor) / greater(model, kernel.least_power)),
                period.channels.count() - phase, power);
  }
}

}  // namespace multibeam::kernels::slab::LANES_TARGET
