#include "src/search/output/collect.h"

#include <algorithm>
#include <cmath>

#include "src/search/block/seams.h"
#include "src/search/output/coverage.h"

namespace multibeam::search {
namespace {

void offer(io::BestSignals& best, const io::Detection& row) {
  std::optional<io::Detection>& held = best[io::index_of(row.kind)];
  if (!std::isnan(row.score) && (!held || row.score > held->score)) held = row;
}

Seam seam_of(const Schedule& schedule, const Journal& journal, const Block& block) {
  std::vector<io::Detection> rows;
  for (const std::optional<std::int64_t> id : {schedule.below(block), schedule.before(block)}) {
    if (!id) continue;
    journal.read(*id, [&](BlockReport&& report) {
      std::ranges::move(report.rows, std::back_inserter(rows));
    });
  }
  return {block, std::move(rows)};
}

class InputCollector {
 public:
  InputCollector(const Schedule& schedule, const Journal& journal, Destination& destination,
                 const Observer& observer, Outcome& outcome, int input)
      : schedule_{schedule},
        journal_{journal},
        destination_{destination},
        observer_{observer},
        outcome_{outcome},
        input_{input},
        coverage_{outcome.record.inputs[input], schedule.selection()} {
    destination.begin_input(outcome.record, input);
  }

  void add(const Block& block) {
    const Seam seam = seam_of(schedule_, journal_, block);
    const auto unselected = [this](const io::Detection& row) {
      return !is_selected(schedule_.selection(), row);
    };
    journal_.read(block.id, [&](BlockReport&& report) {
      std::erase_if(report.best, unselected);
      std::erase_if(report.rows,
                    [&](const io::Detection& row) { return unselected(row) || seam.repeats(row); });
      for (const io::Detection& row : report.best) offer(best_, row);
      // The engine's best may lie in a part that the block does not keep, and misses strong lines.
      if (!block.recipe().shape.work_unit_rules) {
        for (const io::Detection& row : report.rows) offer(best_, row);
      }
      if (report.head.last) coverage_.add(block, report);
      overflowed_ |= report.head.overflowed;
      outcome_.detections += std::ssize(report.rows);
      if (!report.rows.empty()) observer_.found(report.rows);
      destination_.add(std::move(report.rows));
    });
  }

  void finish() {
    coverage_.finish();
    for (const std::optional<io::Detection>& row : best_) {
      if (row) offer(outcome_.best, *row);
    }
    outcome_.record.overflowed |= overflowed_;
    destination_.end_input(outcome_.record, input_, best_, overflowed_);
  }

 private:
  const Schedule& schedule_;
  const Journal& journal_;
  Destination& destination_;
  const Observer& observer_;
  Outcome& outcome_;
  int input_;
  Coverage coverage_;
  io::BestSignals best_;
  bool overflowed_ = false;
};

}  // namespace

void collect(const Schedule& schedule, const Journal& journal, Destination& destination,
             const Observer& observer, Outcome& outcome) {
  constexpr std::int64_t blocks_between_progress = 1024;
  outcome.blocks = schedule.shard_end() - schedule.shard_begin();
  for (std::int64_t id = schedule.shard_begin(); id < schedule.shard_end();) {
    const int input = schedule.at(id).input;
    InputCollector collector{schedule, journal, destination, observer, outcome, input};
    for (; id < schedule.shard_end() && schedule.at(id).input == input; ++id) {
      if (id % blocks_between_progress == 0)
        observer.progress({outcome.blocks, outcome.blocks, 1, 0});
      collector.add(schedule.at(id));
    }
    collector.finish();
  }
  destination.finish(outcome.record, outcome.best);
  outcome.damaged = has_damage(outcome.record);
}

}  // namespace multibeam::search
