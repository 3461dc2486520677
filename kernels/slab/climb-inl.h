// Finds the track that gathers the most of a signal. Each lane tries one track, and all of them
// share each cell that is read.
namespace multibeam::kernels::slab::LANES_TARGET {

// A filter is summed over cells about a tenth as wide as it is, so that it keeps its shape. Its
// noise comes from a coarser level, whose lines are long enough not to follow the signal.
struct Scale {
  int level;
  int pixel_level;

  [[nodiscard]] constexpr float cell_channels() const { return 1 << pixel_level; }
  [[nodiscard]] constexpr int shift() const { return level - pixel_level; }
};

LANES_INLINE Scale scale_for(float extent, int least_level, int top) {
  Scale scale{least_level, 0};
  while (scale.level < top && extent > static_cast<float>(6 << scale.level)) ++scale.level;
  while (scale.pixel_level < scale.level && extent >= 18 * scale.cell_channels()) {
    ++scale.pixel_level;
  }
  return scale;
}

// One row around one place, whose nearest cell is tap 0.
struct RowView {
  const float* power;
  const float* coarse_power;
  int cells, shift;
  int nearest;
  float offset;  // of the place from tap 0
  NoiseLine noise;

  // NaN if it is missing.
  [[nodiscard]] LANES_MEMBER float sigmas_at(int tap) const {
    const int cell = nearest + tap;
    if (cell < 0 || cell >= cells || !is_number(coarse_power[cell >> shift])) return missing();
    return (power[cell] - (static_cast<float>(tap) * noise.rise + noise.level)) * noise.per_sigma;
  }
  [[nodiscard]] LANES_MEMBER Lanes power_from(int tap) const {
    const int cell = nearest + tap;
    return cell > -lane_count && cell < cells ? load(power + cell) : Lanes(missing());
  }
  [[nodiscard]] LANES_MEMBER Lanes sigmas_from(int tap) const {
    const Lanes taps = lane_numbers() + static_cast<float>(tap);
    return (power_from(tap) - (taps * noise.rise + noise.level)) * noise.per_sigma;
  }
};

LANES_INLINE RowView view_of(const Levels& levels, Scale scale, int row, double channel) {
  const Level& pixels = levels.at[scale.pixel_level];
  const Level& coarse = levels.at[scale.level];
  const double place = (channel + 0.5) * (1 / scale.cell_channels());
  const auto nearest = static_cast<int>(std::floor(place));
  const int inside = at_most(at_least(nearest, 0), pixels.cells - 1);
  const int run_start = (inside >> scale.shift()) / lane_count * lane_count;
  const NoiseLine line = coarse.line(row, run_start);
  const float share = 1 / static_cast<float>(1 << scale.shift());
  const float in_run =
      (static_cast<float>(nearest - (run_start << scale.shift())) + 0.5F) * share - 0.5F;
  return {pixels.row(row),
          coarse.row(row),
          line.per_sigma > 0 ? pixels.cells : 0,
          scale.shift(),
          nearest,
          static_cast<float>(place - nearest - 0.5),
          {line.level + line.rise * in_run, line.rise * share, line.per_sigma * std::sqrt(share),
           line.leverage * share}};
}

// A signal's share of each cell: a bell, smeared by the drift. The bell of a pure tone is the main
// lobe of an unwindowed FFT. A wide one gathers 95% or more of a flat, Gaussian or Lorentzian line.
template <class Value>
struct Filter {
  Value per_bell, half_smear, gain;
  Value reach;  // to either side, in cells
};

template <class Value>
LANES_INLINE Filter<Value> filter_of(const Value& slope, const Value& width, Scale scale) {
  const float per_cell = 1 / scale.cell_channels();
  const Value bell = root(width * width * (0.854F * per_cell * per_cell) + 0.757F);
  const Value smear = greater(magnitude(slope) * per_cell, bell * 0.125F);  // floats resolve this
  return {Value(1) / bell, smear * 0.5F, Value(1) / smear, bell + smear * 0.5F};
}

// The integral of the bell (1 - t²)², from -1/2 to 1/2.
template <class Value>
LANES_INLINE Value share_below(const Value& place) {
  const Value t = greater(lesser(place, Value(1)), Value(-1));
  const Value tt = t * t;
  return t * ((tt * 0.1875F - 0.625F) * tt + 0.9375F);
}

template <class Shape, class Value>
LANES_INLINE Value weight_at(const Filter<Shape>& filter, const Value& offset) {
  return (share_below<Value>((offset + filter.half_smear) * filter.per_bell) -
          share_below<Value>((offset - filter.half_smear) * filter.per_bell)) *
         filter.gain;
}

// A track, and where in time its evidence lies: about row `pivot`, to either side by `spread`.
struct Climber {
  Track track;
  Scale scale;
  float pivot;
  float spread;
  float sigmas;
};

struct Trials {
  Lanes shift;  // channels at the pivot
  Lanes slope;
  Lanes width;
};

struct TrialSums {
  Lanes sigmas, pivot, spread;
};

LANES_INLINE TrialSums try_tracks(const Levels& levels, const Climber& from, const Trials& trials) {
  const Filter<Lanes> filter = filter_of(trials.slope, trials.width, from.scale);
  const float per_cell = 1 / from.scale.cell_channels();
  const Lanes shift = trials.shift * per_cell;
  const Lanes tilt = (trials.slope - from.track.slope) * per_cell;
  const float reach = highest(filter.reach + magnitude(shift));
  const float most_tilt = highest(magnitude(tilt));

  TeamSums<4> team;
  for (int share = first_share(); share < team_size; share += share_step) {
    Lanes excess = 0, squares = 0, first_moment = 0, second_moment = 0;
    for (int row = share; row < levels.rows; row += team_size) {
      const RowView view =
          view_of(levels, from.scale, row, from.track.channel_in(row, levels.rows));
      const float later = static_cast<float>(row) - from.pivot;
      const Lanes middle = tilt * later + shift + view.offset;
      const float half = reach + most_tilt * std::fabs(later);
      const auto last = static_cast<int>(std::floor(view.offset + half));
      Lanes row_excess = 0, row_squares = 0, weights = 0;
      for (auto tap = static_cast<int>(std::ceil(view.offset - half)); tap <= last; ++tap) {
        const float sigmas = view.sigmas_at(tap);
        if (!is_number(sigmas)) continue;
        const Lanes weight = weight_at(filter, middle - static_cast<float>(tap));
        row_excess += weight * sigmas;
        row_squares += weight * weight;
        weights += weight;
      }
      // The noise's line took up a little of this noise.
      squares += greater(row_squares - weights * weights * view.noise.leverage, row_squares * 0.5F);
      excess += row_excess;
      first_moment += row_excess * later;
      second_moment += row_excess * (later * later);
    }
    team.add(share, {excess, squares, first_moment, second_moment});
  }
  const auto [excess, squares, first_moment, second_moment] = team.total();

  const Lanes wide = trials.width * extent_per_width;
  const Lanes cells =
      root(trials.slope * trials.slope + wide * wide + tone_extent * tone_extent) * per_cell;
  const Lanes coarse_cells = greater(cells / static_cast<float>(1 << from.scale.shift()), 1);
  const float correlation = 2 * levels.at[from.scale.level].correlation;
  const Lanes variance =
      greater(squares, Lanes(least_live_share * static_cast<float>(levels.rows)) / cells) *
      ((Lanes(1) - Lanes(1) / coarse_cells) * correlation + 1);
  const Lanes per_excess = Lanes(1) / greater(excess, 1e-6F);
  const Lanes later = first_moment * per_excess;
  const Lanes spread = second_moment * per_excess - later * later;
  return {keep(is_finite(excess), excess / root(variance)), later + from.pivot,
          root(keep(spread > 0, spread))};
}

struct Freedom {
  bool slope;
  bool width;
};

// 0, 1 or -1, by one digit of the lane's number in base 3. Lane 0 stays where it is.
LANES_INLINE Lanes move_of_lane(float digit_value) {
  const Lanes rest = whole_part((lane_numbers() + 0.5F) / digit_value);
  const Lanes digit = rest - whole_part((rest + 0.5F) / 3) * 3;
  return select(digit > 1.5F, -1, digit);
}

// Tries the 26 neighbours in channel, slope and width, moves to the best, and takes shorter steps
// when there is none. Steps are shares of the extent. It gives up early if it is under
// `least_sigmas`.
LANES_FUNCTION Climber climb(const Levels& levels, Climber at, Freedom free, float step,
                             float least_sigmas) {
  constexpr int most_moves = 48;
  const auto rows = static_cast<float>(levels.rows);
  const auto widest = static_cast<float>(12 << levels.top);
  for (int move = 0; move < most_moves; ++move) {
    const float extent = extent_of(at.track);
    at.scale = scale_for(extent, at.scale.level, levels.top);
    const float stride = step * extent;
    const float lever = at_most(at_least(at.spread, rows / 16), rows / 3.46F);
    const Lanes slope = move_of_lane(3) * (free.slope ? stride / lever : 0) + at.track.slope;
    const Lanes width = move_of_lane(9) * (free.width ? 1.5F * stride : 0) + at.track.width;
    const Trials trials{move_of_lane(1) * stride, greater(lesser(slope, widest), -widest),
                        lesser(magnitude(width), widest)};
    const TrialSums sums = try_tracks(levels, at, trials);
    // A move must gain more than rounding can.
    const Lanes merit = sums.sigmas * select(lane_numbers() < 1, 1.000002F, 1);
    const int best = first_lane(merit >= highest(merit)) % lane_count;

    const float best_slope = lane_of(trials.slope, best);
    at.track = {at.track.channel + lane_of(trials.shift, best) +
                    (best_slope - at.track.slope) * ((rows - 1) / 2 - at.pivot),
                best_slope, lane_of(trials.width, best)};
    at.sigmas = lane_of(sums.sigmas, best);
    if (!(at.sigmas > 1)) break;
    at.pivot = at_most(at_least(lane_of(sums.pivot, best), 0.0F), rows - 1);
    at.spread = lane_of(sums.spread, best);
    // A step of s leaves at most about s² of the sum to gain, and a little more after a move.
    if (at.sigmas * (1 + (best == 0 ? 2 : 3) * step * step) < least_sigmas &&
        (best == 0 || move > 0))
      break;
    if (best != 0) continue;
    step *= 0.4F;
    if (step < at_least(at_most(0.3F / at.sigmas, 0.03F), 0.003F)) break;
  }
  return at;
}

// With another slope, about the pivot. Its width takes over the smear that it loses.
LANES_INLINE Climber with_slope(Climber at, float slope, int rows) {
  const Track old = at.track;
  const float lost = at_least(old.slope * old.slope - slope * slope, 0.0F);
  at.track = {old.channel + (slope - old.slope) * (static_cast<float>(rows - 1) / 2 - at.pivot),
              slope,
              std::sqrt(old.width * old.width + lost / (extent_per_width * extent_per_width))};
  return at;
}

inline constexpr float filter_error_share = 0.015F;  // for a tone without smear

// Whether one more freedom gained no more than noise, or the filter's own errors, could. Noise
// gains in proportion to its `variance`, and those errors are a share of the sigmas' square.
LANES_INLINE bool is_as_good(const Climber& simpler, float sigmas, float variance = 1,
                             float error_share = filter_error_share) {
  constexpr float chance_gain = 9;
  return simpler.sigmas > 0 && simpler.sigmas * simpler.sigmas >
                                   (1 - error_share) * sigmas * sigmas - chance_gain * variance;
}

// A width shows at the ends of a smear, and only there does the filter differ from a tone. A tone
// beats with the noise, which adds twice its power to the variance; at those ends it has half.
LANES_INLINE bool is_tone(const Levels& levels, const Climber& narrow, float sigmas) {
  const float extent = extent_of(narrow.track);
  const float relative_sigma = at_least(levels.at[0].skew, 0.0F) / 2;
  const float power = sigmas * relative_sigma / std::sqrt(static_cast<float>(levels.rows) * extent);
  const float ends = at_least(tone_extent / extent, 0.25F);  // a long smear has coarser cells
  return is_as_good(narrow, sigmas, 1 + power, filter_error_share * ends);
}

// The simplest track that serves, with the sigmas of the best. A slope that noise alone could have
// given becomes exactly 0, which marks interference.
LANES_FUNCTION Climber fit_track(const FitTracks& kernel, const Seed& seed, bool& too_steep) {
  constexpr float first_step = 0.2F;
  constexpr float later_step = 0.08F;
  const Levels& levels = kernel.levels;
  const auto rows = static_cast<float>(levels.rows);
  Climber best = climb(levels, {seed.track, {seed.level, 0}, (rows - 1) / 2, rows, 0}, {true, true},
                       first_step, seed.least_sigmas);
  if (!(best.sigmas >= seed.least_sigmas)) return best;

  const float extent = extent_of(best.track);
  const float lasting_rows = at_most(3.46F * best.spread, rows);
  const float slope = std::fabs(best.track.slope);
  // A fit's slope has an error, so a tone at the limit may come out a little past it.
  too_steep = (slope - kernel.steepest_slope) * lasting_rows > 2 + extent;
  bool tilts = true;
  if (slope > kernel.steepest_slope && !too_steep) {
    const float limit = best.track.slope > 0 ? kernel.steepest_slope : -kernel.steepest_slope;
    best = climb(levels, with_slope(best, limit, levels.rows), {false, true}, later_step, 0);
    tilts = false;
  }
  float sigmas = best.sigmas;
  if (slope * lasting_rows < extent * 1.5F) {
    const Climber steady =
        climb(levels, with_slope(best, 0, levels.rows), {false, true}, later_step, 0);
    // A bright line swells the noise of a finer level, so both are judged at the same one.
    if (steady.scale.level > best.scale.level) {
      Climber coarser = best;
      coarser.scale.level = steady.scale.level;
      coarser = climb(levels, coarser, {false, true}, later_step, 0);
      if (coarser.sigmas > sigmas) best = coarser;
      sigmas = best.sigmas;
    }
    if (is_as_good(steady, sigmas)) best = steady;
    tilts = tilts && best.track.slope != 0;
  }
  if (best.track.width > 0 && best.track.width < 3 * (std::fabs(best.track.slope) + 1.5F)) {
    Climber narrow = best;
    narrow.track.width = 0;
    narrow = climb(levels, narrow, {tilts, false}, later_step, 0);
    const bool stays = too_steep || std::fabs(narrow.track.slope) <= kernel.steepest_slope;
    if (stays && is_tone(levels, narrow, sigmas)) best = narrow;
  }
  best.sigmas = at_least(best.sigmas, sigmas);
  return best;
}

}  // namespace multibeam::kernels::slab::LANES_TARGET
