// Blank rows cross blank channels, so cutting one from the other would make a piece for each pair.
// A sweep through time keeps the live width in a segment tree instead.
#include "src/sift/exposure.h"

#include <algorithm>
#include <bit>

namespace multibeam::sift {
namespace {

// A region begins or ends.
struct Change {
  double time_s = 0;
  int step = 0;
  bool omitted = false;
  const io::Region* region = nullptr;
};

class LiveBand {
 public:
  explicit LiveBand(const std::vector<Change>& changes) {
    for (const Change& change : changes) {
      edges_hz_.push_back(change.step > 0 ? change.region->low_hz : change.region->high_hz);
    }
    std::ranges::sort(edges_hz_);
    edges_hz_.erase(std::unique(edges_hz_.begin(), edges_hz_.end()), edges_hz_.end());
    leaves_ = std::bit_ceil(edges_hz_.size());
    nodes_.resize(2 * leaves_);
    for (std::size_t node = nodes_.size() - 1; node > 0; --node) update(node);
  }

  void apply(const Change& change) {
    const auto count = [&](std::size_t node) {
      (change.omitted ? nodes_[node].omitted : nodes_[node].searched) += change.step;
      update(node);
    };
    const std::size_t first = leaf_at(change.region->low_hz);
    const std::size_t end = leaf_at(change.region->high_hz);
    for (std::size_t low = first, high = end; low < high; low /= 2, high /= 2) {
      if (low % 2 == 1) count(low++);
      if (high % 2 == 1) count(--high);
    }
    for (const std::size_t leaf : {first, end - 1}) {
      for (std::size_t node = leaf / 2; node > 0; node /= 2) update(node);
    }
  }

  [[nodiscard]] double width_hz() const { return nodes_[1].live_hz; }

 private:
  struct Node {
    int searched = 0;  // regions that cover all of its band, and not all of its parent's
    int omitted = 0;
    double kept_hz = 0;  // not omitted
    double live_hz = 0;  // searched, and not omitted
  };

  [[nodiscard]] std::size_t leaf_at(double edge_hz) const {
    return leaves_ + (std::ranges::lower_bound(edges_hz_, edge_hz) - edges_hz_.begin());
  }

  void update(std::size_t index) {
    Node& node = nodes_[index];
    node.kept_hz = node.live_hz = 0;
    if (node.omitted > 0) return;
    if (index < leaves_) {
      node.kept_hz = nodes_[2 * index].kept_hz + nodes_[2 * index + 1].kept_hz;
      node.live_hz = nodes_[2 * index].live_hz + nodes_[2 * index + 1].live_hz;
    } else if (const std::size_t edge = index - leaves_; edge + 1 < edges_hz_.size()) {
      node.kept_hz = edges_hz_[edge + 1] - edges_hz_[edge];
    }
    if (node.searched > 0) node.live_hz = node.kept_hz;
  }

  std::vector<double> edges_hz_;
  std::size_t leaves_ = 0;
  std::vector<Node> nodes_;  // the root is 1, and the children of n are 2n and 2n + 1
};

double area_hz_s(const io::Region& region) {
  return (region.end_s - region.start_s) * (region.high_hz - region.low_hz);
}

}  // namespace

Exposure exposure_of(const io::InputRecord& input) {
  if (input.searched.empty() && input.not_searched.empty()) {
    const double span_s = io::time_span_s(input.info);
    const double all_hz_s = span_s * input.info.sample_rate_hz;
    return {span_s, all_hz_s, all_hz_s, {{0, span_s}}};
  }
  Exposure exposure;
  std::vector<Change> changes;
  const auto add = [&](const io::Region& region, bool omitted) {
    if (!(region.start_s < region.end_s && region.low_hz < region.high_hz)) return;
    changes.push_back({region.start_s, 1, omitted, &region});
    changes.push_back({region.end_s, -1, omitted, &region});
  };
  for (const io::Region& region : input.searched) {
    add(region, false);
    exposure.searched_hz_s += area_hz_s(region);
  }
  double scattered_hz_s = 0;
  for (const io::Omission& omission : input.not_searched) {
    if (omission.share < 1) {
      scattered_hz_s += omission.share * area_hz_s(omission.region);
    } else {
      add(omission.region, true);
    }
  }

  std::ranges::sort(changes, {}, &Change::time_s);
  LiveBand band{changes};
  int searched_regions = 0;
  for (std::size_t index = 0; index + 1 < changes.size(); ++index) {
    const Change& change = changes[index];
    band.apply(change);
    if (!change.omitted) searched_regions += change.step;
    const double end_s = changes[index + 1].time_s;
    if (end_s == change.time_s || searched_regions == 0) continue;
    exposure.searched_s += end_s - change.time_s;
    exposure.live_hz_s += (end_s - change.time_s) * band.width_hz();
    if (band.width_hz() > 0) exposure.live_spans.push_back({change.time_s, end_s});
  }
  exposure.live_hz_s = std::max(exposure.live_hz_s - scattered_hz_s, 0.0);
  return exposure;
}

}  // namespace multibeam::sift
