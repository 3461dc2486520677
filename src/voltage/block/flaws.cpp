#include "src/voltage/block/flaws.h"

#include <algorithm>
#include <cmath>

#include "kernels/filter_bank.h"

namespace multibeam::voltage {
namespace {

// Half the channeliser's filter, in subband samples.
constexpr std::int64_t filter_reach = kernels::FilterBank::taps_per_branch * 2 / 3;
constexpr std::size_t most_listed_holes = 64;

std::string reason_for(const Hole& hole, bool whole_block) {
  if (!hole.solid()) return "scattered samples are missing or unusable";
  if (hole.cause == Hole::Cause::missing)
    return "the samples are missing, not finite or out of range";
  return whole_block ? "the beam is dead: its samples are zero or constant"
                     : "the samples are zero or constant";
}

}  // namespace

void Flaws::join() {
  join_holes(holes, 0);
  std::ranges::sort(damage, {}, &Damage::begin);
  std::vector<Damage> joined;
  for (const Damage& part : damage) {
    if (joined.empty() || part.begin > joined.back().end) joined.push_back(part);
    joined.back().end = std::max(joined.back().end, part.end);
  }
  damage = std::move(joined);
}

std::int64_t shortest_constant_run(const Block& block) {
  const Layout& layout = *block.layout;
  return std::max<std::int64_t>(
      {64, 4 * layout.subbands.decimation(), layout.shortest_constant_run});
}

std::vector<Hole> holes_in_block(const Block& block, const Flaws& flaws) {
  const int decimation = block.layout->subbands.decimation();
  const std::int64_t reach = block.layout->subbands.cut() ? filter_reach : 0;
  const std::int64_t start = block.window().start;
  std::vector<Hole> holes;
  for (Hole hole : flaws.holes) {
    if (!hole.solid() || hole.bad_samples < decimation) continue;
    hole.begin = std::max<std::int64_t>(hole.begin / decimation - reach - start, 0);
    hole.end = std::min((hole.end + decimation - 1) / decimation + reach - start,
                        block.plan_inputs().shape.samples);
    if (hole.begin < hole.end) holes.push_back(hole);
  }
  join_holes(holes, 0);
  return holes;
}

std::vector<io::Omission> omissions_in_block(const Block& block, const Flaws& flaws) {
  const Layout& layout = *block.layout;
  const Stretch& stretch = layout.stretches[block.window().stretch];
  const int decimation = layout.subbands.decimation();
  const std::int64_t first = block.window().owned_begin * decimation;
  const std::int64_t last = std::min(block.window().owned_end * decimation, stretch.samples);
  std::vector<io::Omission> omissions;
  const auto add = [&](int polarization, std::int64_t begin, std::int64_t end, std::string reason,
                       bool damaged) {
    const auto time_s = [&](std::int64_t position) {
      return stretch.time_s +
             static_cast<double>(std::clamp(position, first, last)) / layout.info.sample_rate_hz;
    };
    if (end <= first || begin >= last) return;
    omissions.push_back(
        {{.polarization = polarization, .start_s = time_s(begin), .end_s = time_s(end)},
         std::move(reason),
         damaged});
  };
  for (const Damage& damage : flaws.damage) {
    add(io::all_streams, damage.begin, damage.end, damage.reason, true);
  }
  std::vector<Hole> holes = flaws.holes;
  std::erase_if(holes, [&](const Hole& hole) {
    return std::ranges::any_of(flaws.damage, [&](const Damage& damage) {
      return damage.begin <= hole.begin && hole.end <= damage.end;
    });
  });
  for (std::int64_t distance = 16; holes.size() > most_listed_holes; distance *= 2) {
    join_holes(holes, distance);
  }
  for (const Hole& hole : holes) {
    add(hole.polarization, hole.begin, hole.end,
        reason_for(hole, hole.begin <= first && hole.end >= last), false);
  }
  return omissions;
}

bool rests_on_holes(const Block& block, std::span<const Hole> holes, const io::Detection& row) {
  if (holes.empty()) return false;
  const engine::BlockShape& shape = block.plan_inputs().shape;
  const std::int64_t begin = std::llround((row.time_s - row.duration_s / 2) * shape.sample_rate_hz);
  const std::int64_t end = std::llround((row.time_s + row.duration_s / 2) * shape.sample_rate_hz);
  std::int64_t filled = end - begin;
  for (int polarization = 0; polarization < shape.polarizations; ++polarization) {
    if (row.polarization == polarization || row.polarization == io::summed_polarizations) {
      filled = std::min(filled, samples_in_holes(holes, polarization, begin, end));
    }
  }
  // A line that a hole cuts off splashes over a spectrum, but a sum over many only gets weaker.
  const bool summed = row.kind == io::Kind::carrier || row.kind == io::Kind::pulse;
  return static_cast<double>(filled) > (summed ? 0.99 : 0.125) * static_cast<double>(end - begin);
}

}  // namespace multibeam::voltage
