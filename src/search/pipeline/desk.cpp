#include "src/search/pipeline/desk.h"

#include <algorithm>

namespace multibeam::search {

void Tally::add(const Block& block) {
  const Layout& layout = *block.layout;
  const Range time_s = block.owned_s();
  const Range band_hz = layout.subbands.owned_hz(block.subband);
  ++blocks;
  weight += block.recipe().effort.weight();
  samples += (time_s.high - time_s.low) * (band_hz.high - band_hz.low) * layout.info.polarizations *
             (layout.info.real_valued ? 2 : 1);
}

Dealer::Dealer(const Schedule& schedule, Journal& journal, int takers)
    : schedule_{schedule}, journal_{journal}, takers_{takers} {
  for (std::int64_t id = 0; id < schedule.shard_end(); ++id) {
    if (schedule.needs(id)) (journal.has(id) ? resumed_ : to_do_).add(schedule.at(id));
  }
}

std::vector<std::int64_t> Dealer::take(Appetite appetite, const std::stop_token& /*stop*/) {
  const std::scoped_lock lock{mutex_};
  std::int64_t most = appetite.most;
  // Hands shrink towards the end, so that several takers finish together.
  if (takers_ > 1) {
    most = std::min(
        most, std::max<std::int64_t>(appetite.workers, (to_do_.blocks - dealt_) / (2 * takers_)));
  }
  std::vector<std::int64_t> hand;
  std::int64_t end = schedule_.shard_end();
  for (; next_ < end && std::ssize(hand) < most; ++next_) {
    if (journal_.has(next_) || !schedule_.needs(next_)) continue;
    if (hand.empty()) end = std::min(end, schedule_.band_end(next_));
    hand.push_back(next_);
  }
  dealt_ += std::ssize(hand);
  return hand;
}

void Dealer::hand_in(std::string report, const std::stop_token& /*stop*/) {
  const BlockReport::Head head = decode_head(report);
  const std::scoped_lock lock{mutex_};
  journal_.append(report);
  if (head.last) done_.add(schedule_.at(head.block));
}

Tally Dealer::done() const {
  const std::scoped_lock lock{mutex_};
  return done_;
}

}  // namespace multibeam::search
