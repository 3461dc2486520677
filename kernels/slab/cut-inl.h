// Finds what a fitted signal covers in each row, and takes that out. Places are taps of a RowView.
namespace multibeam::kernels::slab::LANES_TARGET {

// A cell is a signal's for as long as it is this bright. Fainter skirts can be subtracted.
LANES_INLINE float bright_sigmas(const Level& pixels) { return 2 + pixels.skew / 2; }

// The first tap from `tap` on, going in `direction`, that is dim and has a dim one beyond it.
LANES_FUNCTION int end_of_brightness(const RowView& view, int tap, int direction, int most_taps,
                                     float bright) {
  for (int done = 0; done < most_taps; done += lane_count) {
    const int first = direction > 0 ? tap + done : tap - done - (lane_count - 1);
    const Mask dim =
        !((view.sigmas_from(first) > bright) | (view.sigmas_from(first + direction) > bright));
    const Lanes distance =
        direction > 0 ? lane_numbers() : Lanes(lane_count - 1.0F) - lane_numbers();
    const auto nearest = static_cast<int>(-highest(select(dim, Lanes(0) - distance, -lane_count)));
    if (nearest < lane_count) return tap + direction * (done + nearest);
  }
  return tap + direction * most_taps;
}

LANES_INLINE Span flooded(const RowView& view, Span taps, int most_taps, float bright) {
  return {end_of_brightness(view, taps.first - 1, -1, most_taps, bright) + 1,
          end_of_brightness(view, taps.end, 1, most_taps, bright)};
}

// The sum of some taps in sigmas, and the brightest of them.
struct Glow {
  float excess;
  float brightest;
  int brightest_tap;
};

LANES_FUNCTION Glow glow_of(const RowView& view, Span taps) {
  Glow glow{0, 0, taps.first};
  Lanes excess = 0;
  for (int first = taps.first; first < taps.end; first += lane_count) {
    const Lanes any = view.sigmas_from(first);
    const Lanes sigmas =
        keep(is_finite(any) & (lane_numbers() < static_cast<float>(taps.end - first)), any);
    excess += sigmas;
    const float most = highest(sigmas);
    if (most > glow.brightest) glow = {0, most, first + first_lane(sigmas >= most)};
  }
  glow.excess = sum(excess);
  return glow;
}

// For a skirt's least squares over some taps.
struct SkirtSums {
  float product;
  float squares;
};

LANES_FUNCTION SkirtSums skirt_sums(const RowView& view, Span taps, float half_smear) {
  Lanes product = 0, squares = 0;
  for (int first = taps.first; first < taps.end; first += lane_count) {
    const Lanes sigmas = view.sigmas_from(first);
    const Lanes away = lane_numbers() + (static_cast<float>(first) - view.offset);
    const Mask used = is_finite(sigmas) & (lane_numbers() < static_cast<float>(taps.end - first));
    const Lanes shape = keep(used, Lanes(1) / (away * away - half_smear * half_smear));
    product += keep(used, shape * sigmas);
    squares += shape * shape;
  }
  return {sum(product), sum(squares)};
}

// The FFT's sidelobes and a Lorentzian's wings both fall as 1/x². Their height depends on the
// window and on where a tone lies in its channel, so it is fitted. A side that is clearly the
// higher holds another signal.
LANES_INLINE float skirt_height(const RowView& view, Span taken, float half_smear) {
  const int length = 2 * taken.count();
  const SkirtSums low = skirt_sums(view, {taken.first - length, taken.first}, half_smear);
  const SkirtSums high = skirt_sums(view, {taken.end, taken.end + length}, half_smear);
  if (!(low.squares + high.squares > 0)) return 0;
  if (low.squares > 0 && high.squares > 0) {
    const float below = low.product / low.squares;
    const float above = high.product / high.squares;
    const float lower = at_most(below, above);
    const float error = std::sqrt(1 / low.squares + 1 / high.squares);
    if (std::fabs(above - below) > 3 * error + std::fabs(lower)) return lower;
  }
  return (low.product + high.product) / (low.squares + high.squares);
}

// Sets the row's skirt, which is `taken` where it is too bright to subtract.
LANES_INLINE void add_skirt(const RowView& view, const Climber& fit, const Levels& levels,
                            Span& taken, RowFit& row) {
  constexpr float farthest_channels = 1 << 16;
  const float cell = fit.scale.cell_channels();
  const float half_smear = std::fabs(fit.track.slope) / 2 / cell;
  const float flux = row.ww > 0 ? row.excess / row.ww : 0;
  const float highest_skirt = 1.5F * flux * (fit.track.width / cell / 6.28F + 0.1F / cell);
  const float half_taken = static_cast<float>(taken.count()) / 2;
  const auto rows = static_cast<float>(levels.rows);
  // What all rows of it would add up to, in sigmas.
  if (highest_skirt * std::sqrt(rows / half_taken) < 3 * half_taken) return;
  const float height = at_most(skirt_height(view, taken, half_smear), highest_skirt);
  if (!(height > 0)) return;
  const float bright = bright_sigmas(levels.at[fit.scale.pixel_level]);
  const float half = at_most(std::sqrt(height / bright + half_smear * half_smear), 4 * half_taken);
  taken = {at_most(taken.first, static_cast<int>(std::ceil(view.offset - half))),
           at_least(taken.end, static_cast<int>(std::floor(view.offset + half)) + 1)};
  // Out to where the rest of it adds up to half a sigma.
  float reach = half + 1;
  while (height * std::sqrt(rows / reach) > reach / 2 && reach * cell < farthest_channels) {
    reach *= 1.5F;
  }
  row.cut.half_smear = half_smear * cell;
  row.cut.skirt_height = height * cell * cell / view.noise.per_sigma;
  row.cut.skirt_reach = static_cast<int>(reach * cell);
  row.cut.per_level = view.noise.level * view.noise.per_sigma > 0.5F ? 1 / view.noise.level : 0;
}

// Cuts the rows from `first_row` on, in `direction`. A bright line that leaves the straight track
// is followed for as long as each row's glow touches the last one's.
LANES_FUNCTION void cut_rows(const Levels& levels, const Climber& fit, int first_row, int direction,
                             float brightest_flux, RowFit* rows) {
  const float bright = bright_sigmas(levels.at[fit.scale.pixel_level]);
  const float reach = filter_of(fit.track.slope, fit.track.width, fit.scale).reach;
  const int most_taps = at_least(static_cast<int>(16 * reach), 128);
  const int stride = static_cast<int>(std::fabs(fit.track.slope) / fit.scale.cell_channels()) + 3;
  Span last{};  // in cells; empty if the last row was dim
  for (int index = first_row; index >= 0 && index < levels.rows; index += direction) {
    RowFit row = rows[index];
    row.cut.middle = fit.track.channel_in(index, levels.rows);
    const RowView view = view_of(levels, fit.scale, index, row.cut.middle);
    const Span core{static_cast<int>(std::floor(view.offset - reach + 0.5F)),
                    static_cast<int>(std::floor(view.offset + reach + 0.5F)) + 1};
    const Glow straight = glow_of(view, core);
    Span taken = straight.brightest > bright ? flooded(view, core, most_taps, bright) : core;
    bool lit = straight.brightest > 2 * bright;
    if (last.count() > 0 && straight.excess < brightest_flux / 2) {
      const Glow near =
          glow_of(view, {last.first - view.nearest - stride, last.end - view.nearest + stride});
      const int tap = near.brightest_tap;
      if (near.brightest > 2 * bright && (tap < taken.first || tap >= taken.end)) {
        const Span moved = flooded(view, {tap - 1, tap + 2}, most_taps, bright);
        const float excess = glow_of(view, moved).excess;
        if (excess > at_least(2 * straight.excess, brightest_flux / 4)) {
          taken = moved;
          row.traced_excess = excess;
          lit = true;
        }
      }
    }
    last = lit ? Span{view.nearest + taken.first, view.nearest + taken.end} : Span{};
    if (row.traced_excess == 0) add_skirt(view, fit, levels, taken, row);
    const int cell = 1 << fit.scale.pixel_level;
    row.cut.channels = {(view.nearest + taken.first) * cell, (view.nearest + taken.end) * cell};
    settle();
    put(row, rows[index]);
    settle();
  }
}

// From the start of the first run that holds any of the cells, so that a lane keeps its own.
LANES_INLINE Span runs_over(const Level& level, Span cells) {
  return {at_least(cells.first, 0) / lane_count * lane_count, at_most(cells.end, level.cells)};
}

// Under the cut itself the skirt stays level, so that the finer levels see no step.
LANES_INLINE void subtract_skirt(const Level& level, int row, const RowCut& cut) {
  const auto middle = static_cast<int>(cut.middle);
  const Span runs = runs_over(level, {middle - cut.skirt_reach, middle + cut.skirt_reach + 1});
  const float half = static_cast<float>(cut.channels.count()) / 2;
  for (int first = runs.first; first < runs.end; first += lane_count) {
    const Lanes away = lane_numbers() + static_cast<float>(first - cut.middle);
    const Lanes leak = Lanes(cut.skirt_height) /
                       (greater(away * away, half * half) - cut.half_smear * cut.half_smear);
    const Lanes power = load(level.row(row) + first);
    // Power brings noise with it.
    store(cut.per_level > 0 ? power / (leak * cut.per_level + 1) : power - leak,
          level.row(row) + first);
  }
}

LANES_INLINE void mark_missing(const Level& level, int row, Span cells) {
  const Span runs = runs_over(level, cells);
  for (int first = runs.first; first < runs.end; first += lane_count) {
    const Mask inside = (lane_numbers() >= static_cast<float>(cells.first - first)) &
                        (lane_numbers() < static_cast<float>(cells.end - first));
    store(select(inside, missing(), load(level.row(row) + first)), level.row(row) + first);
  }
}

LANES_INLINE void run_job(const TakeOut& kernel, int job) {
  const Levels& levels = kernel.levels;
  const Span group = kernel.groups[job / levels.rows];
  const int row = job % levels.rows;
  for (int signal = group.first; signal < group.end; ++signal) {
    const RowCut cut = kernel.cuts[signal * levels.rows + row];
    const int level = kernel.finest_levels[signal];
    if (cut.skirt_height > 0) subtract_skirt(levels.at[0], row, cut);
    mark_missing(levels.at[level], row,
                 {cut.channels.first >> level, ((cut.channels.end - 1) >> level) + 1});
  }
}

}  // namespace multibeam::kernels::slab::LANES_TARGET
