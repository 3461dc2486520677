#include "src/tracks/lattice.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "kernels/median.h"
#include "src/tracks/constants.h"
#include "src/tracks/line_fit.h"

namespace multibeam::tracks {
namespace {

using kernels::slab::extent_of;
using kernels::slab::Track;

constexpr int many_teeth = 48;
constexpr int most_empty_places = 64;
constexpr int most_strangers = 256;  // other tracks, between one tooth and the next

double tolerance_of(const Track& track) { return 0.5 + extent_of(track) / 4; }

bool are_alike(const Track& a, const Track& b, int rows) {
  const auto [narrower, wider] = std::minmax({extent_of(a), extent_of(b)});
  return wider < 2 * narrower + 1 && std::abs(a.slope - b.slope) * rows / 2.0 < 0.75 + wider / 3;
}

struct Tooth {
  int track = 0;
  int place = 0;
};

// The least-squares line of channel against place.
struct Ruler : LineFit {
  [[nodiscard]] int nearest_place(double channel) const {
    return static_cast<int>(std::lround(x + (channel - y) / slope()));
  }
  // Of a tooth there, in the errors of one tooth.
  [[nodiscard]] double doubt_at(double place) const {
    return std::sqrt(1 + std::pow(place - x, 2) / xx / 2);
  }
};

struct Gap {
  double channels = 0;
  int from = 0;
  int to = 0;
  double merit = 0;
};

class Finder {
 public:
  Finder(std::span<const SeenTrack> seen, int rows, double channel_hz, WideApart wide_apart)
      : seen_{seen},
        rows_{rows},
        channel_hz_{channel_hz},
        wide_apart_{wide_apart},
        given_(seen.size()),
        taken_(seen.size()) {
    std::iota(given_.begin(), given_.end(), 0);
    std::ranges::stable_sort(given_, {}, [&](int index) { return seen[index].track.channel; });
    for (const int index : given_) tracks_.push_back(seen[index].track);
  }

  std::vector<Lattice> run() {
    std::vector<Lattice> lattices;
    const std::vector<Gap> gaps = common_gaps();
    // Long combs go first, or a stretch of two of them could pass for a short one.
    for (const int least_teeth : {many_teeth, fewest_teeth}) {
      std::vector<double> tried_gaps(tracks_.size());  // with which each track was last a tooth
      for (const Gap& gap : gaps) {
        const bool is_tried =
            std::abs(tried_gaps[gap.from] - gap.channels) < 2 * tolerance_of(tracks_[gap.from]);
        if (is_tried || taken_[gap.from] || taken_[gap.to]) continue;
        const std::vector<Tooth> teeth = grown_from(gap);
        if (std::ssize(teeth) < least_teeth) continue;
        for (const Tooth& tooth : teeth) tried_gaps[tooth.track] = gap.channels;
        if (are_several_combs(teeth)) continue;
        if (auto lattice = lattice_of(teeth)) lattices.push_back(std::move(*lattice));
      }
    }
    return lattices;
  }

 private:
  // From each track to the next few like it. The short ones that many share come first.
  [[nodiscard]] std::vector<Gap> common_gaps() const {
    constexpr int gaps_each = 3;
    const auto count = static_cast<int>(tracks_.size());
    std::vector<Gap> gaps;
    for (int from = 0; from < count; ++from) {
      const int end = std::min(from + most_strangers / 4, count);
      for (int to = from + 1, found = 0; to < end && found < gaps_each; ++to) {
        const double channels = tracks_[to].channel - tracks_[from].channel;
        if (channels < 4 * tolerance_of(tracks_[from])) continue;
        if (!are_alike(tracks_[from], tracks_[to], rows_)) continue;
        gaps.push_back({channels, from, to});
        ++found;
      }
    }
    std::ranges::stable_sort(gaps, {}, &Gap::channels);
    for (Gap& gap : gaps) {
      const auto within = [&](double tolerances) {
        const double reach = tolerances * tolerance_of(tracks_[gap.from]);
        return static_cast<double>(
            std::ranges::upper_bound(gaps, gap.channels + reach, {}, &Gap::channels) -
            std::ranges::lower_bound(gaps, gap.channels - reach, {}, &Gap::channels));
      };
      const double by_chance = within(16) / 16;
      const double alike = within(1);
      if (alike >= 3 + 2 * by_chance) gap.merit = alike / gap.channels;
    }
    std::erase_if(gaps, [](const Gap& gap) { return gap.merit == 0; });
    std::ranges::stable_sort(gaps, std::greater{}, &Gap::merit);
    return gaps;
  }

  // At both ends. Teeth are in the order of their places.
  [[nodiscard]] std::vector<Tooth> grown_from(const Gap& gap) const {
    std::vector<Tooth> teeth{{gap.from, 0}, {gap.to, 1}};
    const Track model = median_track(teeth);
    const double tolerance = tolerance_of(model);
    Ruler ruler = ruler_of(teeth);
    for (const int direction : {1, -1}) {
      for (int at = teeth.back().track + direction;
           at >= 0 && at < std::ssize(tracks_) &&
           std::abs(at - teeth.back().track) < most_strangers;
           at += direction) {
        const double channel = tracks_[at].channel;
        const int place = ruler.nearest_place(channel);
        const double reach = tolerance * ruler.doubt_at(place);
        const int onward = (place - teeth.back().place) * direction;
        if (onward > most_empty_places || (onward > 1 && reach > ruler.slope() / 3)) break;
        if (onward < 1 || taken_[at] || std::abs(channel - ruler.at(place)) > reach ||
            !are_alike(model, tracks_[at], rows_)) {
          continue;
        }
        teeth.push_back({at, place});
        ruler.add(place, channel);
      }
      std::ranges::reverse(teeth);
    }
    std::erase_if(teeth, [&](const Tooth& tooth) {
      return std::abs(tracks_[tooth.track].channel - ruler.at(tooth.place)) > tolerance;
    });
    return teeth;
  }

  // Whether some of every so many places are plainly ahead of the others, at the start or the end.
  [[nodiscard]] bool are_out_of_step(std::span<const Tooth> teeth, int every) const {
    const Ruler ruler = ruler_of(teeth);
    const double extent = extent_of(median_track(teeth));
    for (const int row : {0, rows_ - 1}) {
      std::vector<std::vector<double>> misses(every);
      for (const auto [track, place] : teeth) {
        misses[(place - teeth[0].place) % every].push_back(tracks_[track].channel_in(row, rows_) -
                                                           ruler.at(place));
      }
      std::vector<double> medians;
      for (std::vector<double>& some : misses) {
        if (some.size() < 2 * fewest_teeth) return false;
        medians.push_back(kernels::median_of(some));
      }
      const auto [least, most] = std::ranges::minmax(medians);
      const double error = extent / std::sqrt(std::ssize(teeth) / every);
      if (most - least > 0.2 + extent / 50 + error / 4) return true;
    }
    return false;
  }

  // Combs of one spacing can pass for one of a fraction of it, whose places are not all filled, or
  // not quite in step.
  [[nodiscard]] bool are_several_combs(std::span<const Tooth> teeth) const {
    constexpr int most_fractions = 32;
    constexpr int most_combs = 4;
    for (int every = 2; every <= most_fractions && std::ssize(teeth) / every >= 4; ++every) {
      const int first = teeth[0].place;
      std::vector<int> counts(every);
      for (const Tooth& tooth : teeth) ++counts[(tooth.place - first) % every];
      const auto [least, most] = std::ranges::minmax_element(counts);
      const bool has_gaps = *most >= fewest_teeth + 8 * *least + std::log2(every) - 1;
      if (has_gaps || (every <= most_combs && are_out_of_step(teeth, every))) return true;
    }
    return false;
  }

  [[nodiscard]] Ruler ruler_of(std::span<const Tooth> teeth) const {
    Ruler ruler;
    for (const Tooth& tooth : teeth) ruler.add(tooth.place, tracks_[tooth.track].channel);
    return ruler;
  }

  [[nodiscard]] Track median_track(std::span<const Tooth> teeth) const {
    std::vector<float> slopes, widths;
    for (const Tooth& tooth : teeth) {
      slopes.push_back(tracks_[tooth.track].slope);
      widths.push_back(tracks_[tooth.track].width);
    }
    return {0, kernels::median_of(slopes), kernels::median_of(widths)};
  }

  [[nodiscard]] bool is_close(double spacing) const {
    return spacing < 500 || spacing * channel_hz_ < 2500;
  }

  [[nodiscard]] bool are_locked(std::span<const Tooth> teeth, const Ruler& ruler) const {
    std::vector<double> sigmas, misses;
    for (const Tooth& tooth : teeth) {
      const SeenTrack& seen = seen_[given_[tooth.track]];
      sigmas.push_back(seen.sigmas);
      misses.push_back(std::abs(seen.track.channel - ruler.at(tooth.place)));
    }
    return kernels::median_of(sigmas) >= strong_sigmas &&
           (wide_apart_ == WideApart::if_strong ||
            (teeth.size() >= many_teeth && kernels::median_of(misses) < 0.125));
  }

  std::optional<Lattice> lattice_of(std::span<const Tooth> teeth) {
    const auto count = static_cast<double>(teeth.size());
    const Ruler ruler = ruler_of(teeth);
    if (!is_close(ruler.slope()) && !are_locked(teeth, ruler)) return std::nullopt;
    Lattice lattice{median_track(teeth), ruler.slope(), teeth.back().place - teeth[0].place + 1};
    lattice.first.channel = ruler.at(teeth[0].place);

    // The chance that as many of the like tracks along it lie on its places. Any two do.
    double alike = 0;
    for (int at = teeth[0].track; at <= teeth.back().track; ++at) {
      alike += !taken_[at] && are_alike(lattice.first, tracks_[at], rows_) ? 1 : 0;
    }
    const double expected =
        std::max(alike, count) * 2 * tolerance_of(lattice.first) / lattice.spacing;
    const double surprise =
        (count - 2) * std::log(count / expected) - (alike > count ? count - expected : 0);
    if (!(count > expected) || surprise < std::log(tracks_.size()) + 7) return std::nullopt;

    for (int at = teeth[0].track; at <= teeth.back().track; ++at) {
      if (taken_[at] || !lattice.holds(tracks_[at], rows_)) continue;
      taken_[at] = true;
      lattice.members.push_back(given_[at]);
    }
    return lattice.members.empty() ? std::nullopt : std::optional{lattice};
  }

  std::span<const SeenTrack> seen_;
  int rows_;
  double channel_hz_;
  WideApart wide_apart_;
  std::vector<int> given_;     // the index that each track came with
  std::vector<Track> tracks_;  // by channel
  std::vector<bool> taken_;
};

}  // namespace

bool Lattice::holds(const Track& track, int rows) const {
  const double place = std::round((track.channel - first.channel) / spacing);
  return place >= 0 && place < places &&
         std::abs(track.channel - channel_of(place)) <= tolerance_of(first) &&
         are_alike(first, track, rows);
}

std::vector<Lattice> find_lattices(std::span<const SeenTrack> tracks, int rows, double channel_hz,
                                   WideApart wide_apart) {
  return Finder{tracks, rows, channel_hz, wide_apart}.run();
}

}  // namespace multibeam::tracks
