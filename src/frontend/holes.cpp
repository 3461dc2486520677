#include "src/frontend/holes.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace multibeam::frontend {

std::vector<Hole> find_holes(kernels::Device& device, std::span<kernels::Complex> samples,
                             std::int64_t first, int polarization, std::int64_t shortest_run) {
  // Holes this close are one, which bounds their number whatever the data.
  constexpr std::int64_t nearest_holes = 16;
  const kernels::Screening found = device.screen(samples, shortest_run);
  std::vector<Hole> holes;
  holes.reserve(found.constant.size());
  for (const kernels::Interval& run : found.constant) {
    holes.push_back(
        {first + run.begin, first + run.end, polarization, Hole::Cause::constant, run.size()});
  }
  for (std::int64_t word = 0; word < std::ssize(found.wild); ++word) {
    for (std::uint32_t bits = found.wild[word]; bits != 0; bits &= bits - 1) {
      const std::int64_t at = first + 32 * word + std::countr_zero(bits);
      if (holes.size() == found.constant.size() || at - holes.back().end > nearest_holes) {
        holes.push_back({at, 0, polarization, Hole::Cause::missing});
      }
      holes.back().end = at + 1;
      ++holes.back().bad_samples;
    }
  }
  return holes;
}

void join_holes(std::vector<Hole>& holes, std::int64_t distance) {
  std::ranges::sort(holes, {}, [](const Hole& hole) {
    return std::tuple{hole.polarization, hole.begin};
  });
  std::size_t kept = 0;
  for (const Hole& hole : holes) {
    Hole* last = kept > 0 ? &holes[kept - 1] : nullptr;
    if (last && last->polarization == hole.polarization && hole.begin - last->end <= distance) {
      last->end = std::max(last->end, hole.end);
      last->bad_samples += hole.bad_samples;
      last->cause = std::max(last->cause, hole.cause);
    } else {
      holes[kept++] = hole;
    }
  }
  holes.resize(kept);
}

std::vector<Hole> holes_in_every_row(std::span<const Hole> holes, kernels::Interval first_row,
                                     int rows, std::int64_t stride) {
  std::vector<Hole> common{{first_row.begin, first_row.end, 0, Hole::Cause::constant}};
  for (std::int64_t shift = 0; shift < rows * stride; shift += stride) {
    for (const Hole& part : std::exchange(common, {})) {
      auto hole = std::ranges::upper_bound(holes, part.begin + shift, {}, &Hole::end);
      for (; hole != holes.end() && hole->begin < part.end + shift; ++hole) {
        const std::int64_t begin = std::max(part.begin, hole->begin - shift);
        const std::int64_t end = std::min(part.end, hole->end - shift);
        common.push_back(
            {begin, end, hole->polarization, std::max(part.cause, hole->cause), end - begin});
      }
    }
  }
  return common;
}

std::int64_t samples_in_holes(std::span<const Hole> holes, int polarization, std::int64_t begin,
                              std::int64_t end) {
  auto hole = std::ranges::partition_point(holes, [&](const Hole& each) {
    return std::tuple{each.polarization, each.end} <= std::tuple{polarization, begin};
  });
  std::int64_t samples = 0;
  for (; hole != holes.end() && hole->polarization == polarization && hole->begin < end; ++hole) {
    samples += std::min(hole->end, end) - std::max(hole->begin, begin);
  }
  return samples;
}

}  // namespace multibeam::frontend
