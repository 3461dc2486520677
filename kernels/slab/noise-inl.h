// The body of MeasureNoise. A device includes it after its lanes, once for each target.
//
// The noise of a block of one row is a straight line, fitted without the cells that are too far out
// to be noise. Where no line fits, as on a hump or a step, the block is halved until one does. So
// each level follows whatever is far wider than its own filters, and leaves that to a coarser one.
namespace multibeam::kernels::slab::LANES_TARGET {

// Over the cells that lie within a limit of a line: r is in its sigmas, and u from -1/2 to 1/2.
struct NoiseSums {
  float count, u, uu;
  float r, ur, rr;
  float r_next;   // of each r times its neighbour's
  float largest;  // magnitude
};

struct BlockLine {
  float level;  // in the middle
  float rise;   // from one end to the other
  float per_sigma;
  float correlation;
  float cells;     // that it was fitted to; 0 if the noise is lost in the sums' rounding
  float outliers;  // that it was not
};

inline constexpr float fewest_noise_cells = 12;

LANES_INLINE NoiseSums sums_within(const float* power, int cells, const BlockLine& line,
                                   float limit) {
  const float per_cell = 1.0F / static_cast<float>(cells);
  Lanes count = 0, u = 0, uu = 0, r = 0, ur = 0, rr = 0, r_next = 0, largest = 0;
  for (int at = 0; at < cells; at += lane_count) {
    const Lanes place = (lane_numbers() + (static_cast<float>(at) + 0.5F)) * per_cell - 0.5F;
    const Lanes level = place * line.rise + line.level;
    const Lanes own = (load(power + at) - level) * line.per_sigma;
    const Lanes next = (load(power + at + 1) - level) * line.per_sigma;
    const Mask within = magnitude(own) <= limit;
    const Lanes value = keep(within, own);
    const Lanes kept_place = keep(within, place);
    count += keep(within, 1);
    u += kept_place;
    uu += kept_place * kept_place;
    r += value;
    ur += place * value;
    rr += value * value;
    r_next += value * keep(magnitude(next) <= limit, next);
    largest = greater(largest, magnitude(value));
  }
  return {sum(count), sum(u), sum(uu), sum(r), sum(ur), sum(rr), sum(r_next), highest(largest)};
}

// Least squares, from sums that were taken against `line`.
LANES_INLINE BlockLine refitted(const BlockLine& line, const NoiseSums& sums) {
  if (sums.count < fewest_noise_cells) return {};
  const float each = 1 / sums.count;
  const float mean_u = sums.u * each;
  const float mean = sums.r * each;
  const float covariance = sums.ur * each - mean_u * mean;
  const float rise = covariance / (sums.uu * each - mean_u * mean_u);
  const float explained = mean * mean + rise * covariance;
  const float variance = (sums.rr - sums.count * explained) / (sums.count - 2);
  const float rounding = 1e-5F * sums.rr * each;
  if (!(rounding > 0)) return {};
  const bool resolved = variance > rounding;
  return {line.level + (mean - rise * mean_u) / line.per_sigma,
          line.rise + rise / line.per_sigma,
          line.per_sigma / std::sqrt(resolved ? variance : rounding),
          resolved ? (sums.r_next * each - explained) / variance : 0,
          resolved ? sums.count : 0,
          0};
}

LANES_FUNCTION BlockLine fit_line(const float* power, int cells, float skew, float per_unit) {
  constexpr float core_sigmas = 3;
  constexpr int most_narrowings = 12;
  const float farthest_sigmas = farthest_noise_sigmas(skew);

  Lanes counts = 0, totals = 0;
  for (int at = 0; at < cells; at += lane_count) {
    const Lanes value = load(power + at);
    const Mask live = magnitude(value * per_unit) <= most_sigmas;
    counts += keep(live, 1);
    totals += keep(live, value);
  }
  const float live = sum(counts);
  if (live < fewest_noise_cells) return {};

  BlockLine line{sum(totals) / live, 0, per_unit, 0, 0, 0};
  float limit = most_sigmas;
  for (int pass = 0, widenings = 0; widenings < 2; ++pass) {
    const NoiseSums sums = sums_within(power, cells, line, limit);
    const BlockLine next = refitted(line, sums);
    if (next.per_sigma == 0) break;
    const float shrinking = next.per_sigma / line.per_sigma;
    line = next;
    if (pass == 0 && line.cells > 0 && sums.largest * shrinking <= farthest_sigmas) break;
    // Signals have swollen the deviation. Close in on the noise, and then let its own tail back in.
    if (limit == farthest_sigmas) ++widenings;
    const bool closing =
        pass == 0 || (widenings == 0 && shrinking > 1.2F && pass < most_narrowings);
    limit = closing ? core_sigmas : farthest_sigmas;
  }
  // A constant or a ramp leaves only rounding.
  constexpr float finest_share = 3e-7F;
  if (line.cells == 0 || std::fabs(line.level) * line.per_sigma * finest_share > 1) return {};
  line.outliers = live - line.cells;
  return line;
}

LANES_INLINE bool is_misfit(const BlockLine& line, const Level& level) {
  constexpr float most_outliers = 24;  // more are a hump, and not a line
  const float rise = std::fabs(line.rise);
  // The noise's deviation rises with its mean.
  const bool is_steep = line.level > 0 && rise > line.level / 4 && rise * line.per_sigma > 1.5F;
  return is_steep || line.outliers > most_outliers ||
         line.correlation > level.correlation + 4 / std::sqrt(line.cells);
}

LANES_INLINE void write_lines(const Level& level, int row, Span runs, const BlockLine& line) {
  const auto length = static_cast<float>(runs.count());
  for (int run = runs.first; run < runs.end; ++run) {
    const float middle = (static_cast<float>(run - runs.first) + 0.5F) / length - 0.5F;
    const float rise = line.rise / (length * lane_count);
    put(NoiseLine{line.level + line.rise * middle - rise * ((lane_count - 1) / 2.0F), rise,
                  line.per_sigma, line.cells > 0 ? (1 + 12 * middle * middle) / line.cells : 0},
        level.line(row, run * lane_count));
  }
}

// A part that has too few cells for a line keeps that of the whole.
LANES_FUNCTION void measure_block(const Level& level, int row, Span block, float per_unit) {
  constexpr int most_halvings = 8;
  std::array<Span, most_halvings> waiting;
  waiting[0] = block;
  for (int count = 1; count > 0;) {
    const Span part = waiting[--count];
    const BlockLine line = fit_line(level.row(row) + part.first * lane_count,
                                    part.count() * lane_count, level.skew, per_unit);
    if (line.cells > 0 || part.count() == block.count()) write_lines(level, row, part, line);
    if (line.cells == 0 || part.count() == 1 || !is_misfit(line, level)) continue;
    const int middle = (part.first + part.end) / 2;
    waiting[count++] = {middle, part.end};
    waiting[count++] = {part.first, middle};
  }
}

// The noise's mean stands in for one missing cell of a pair, so that a mean has no more noise than
// its level expects. A block starts on an even run.
LANES_FUNCTION void halve_block(const MeasureNoise& kernel, int row, Span block) {
  const Level& level = kernel.level;
  const Mask in_first = lane_numbers() < lane_count / 2.0F;
  const Lanes place = lane_numbers() * 2 - select(in_first, -0.5F, lane_count - 0.5F);
  for (int run = block.first; run < block.end; run += 2) {
    const int first = run * lane_count;
    const NoiseLine early = level.line(row, first);
    const NoiseLine late = run + 1 < block.end ? level.line(row, first + lane_count) : early;
    Lanes even, odd;
    load_pairs(level.row(row) + first, even, odd);
    Lanes mean = (even + odd) * 0.5F;
    if (!all(is_finite(mean))) {
      const Lanes noise = select(in_first, early.level, late.level) +
                          select(in_first, early.rise, late.rise) * place;
      mean = select(is_finite(even), even + select(is_finite(odd), odd, noise), odd + noise) * 0.5F;
    }
    float* to = kernel.next.row(row) + first / 2;
    Mask live = select(in_first, early.per_sigma, late.per_sigma) > 0;
    if (kernel.keeps_missing) live = live & is_finite(load(to));
    store(select(live, mean, missing()), to);
  }
}

LANES_INLINE void run_job(const MeasureNoise& kernel, int job) {
  const int row = job / kernel.block_count;
  const Span block = kernel.blocks[job % kernel.block_count];
  measure_block(kernel.level, row, block, kernel.per_unit);
  if (kernel.next.power == nullptr) return;
  settle();
  halve_block(kernel, row, block);
}

}  // namespace multibeam::kernels::slab::LANES_TARGET
