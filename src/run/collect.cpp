#include "src/run/collect.h"

#include <algorithm>
#include <cmath>

#include "src/run/coverage.h"

namespace multibeam::run {
namespace {

void offer(io::BestSignals& best, const io::Detection& row) {
  std::optional<io::Detection>& held = best[io::index_of(row.kind)];
  if (!std::isnan(row.score) && (!held || row.score > held->score)) held = row;
}

// A long event counts if it reaches into the selected time, and a brief one by its middle.
bool is_selected(const Selection& selection, const io::Detection& row) {
  if (const auto& band = selection.frequency_hz; band && row.kind != io::Kind::autocorr) {
    if (row.frequency_hz < band->low || row.frequency_hz > band->high) return false;
  }
  if (!selection.time_s) return true;
  const bool is_long = row.kind == io::Kind::carrier || row.kind == io::Kind::pulse;
  return is_long ? touches(row, *selection.time_s) : selection.time_s->holds(row.time_s);
}

std::vector<io::Detection> rows_of(const std::vector<std::int64_t>& tasks, const Journal& journal) {
  std::vector<io::Detection> rows;
  for (const std::int64_t id : tasks) {
    journal.read(
        id, [&](Report&& report) { std::ranges::move(report.rows, std::back_inserter(rows)); });
  }
  return rows;
}

// One task's reports, without the rows that are not selected or that its neighbours have.
void read_task(const Search& search, std::int64_t id, const Selection& selection,
               const Journal& journal, const std::function<void(Report&&)>& take) {
  const auto unselected = [&](const io::Detection& row) { return !is_selected(selection, row); };
  const auto repeats = search.repeats(id, rows_of(search.neighbours(id), journal));
  journal.read(id, [&](Report&& report) {
    std::erase_if(report.best, unselected);
    std::erase_if(report.rows, [&](const auto& row) { return unselected(row) || repeats(row); });
    take(std::move(report));
  });
}

}  // namespace

void collect(const Search& search, const ShardTasks& shard, const Selection& selection,
             const Journal& journal, Destination& destination, const Observer& observer,
             Outcome& outcome) {
  constexpr std::int64_t tasks_between_progress = 1024;
  outcome.blocks = shard.end() - shard.begin();
  for (std::int64_t id = shard.begin(); id < shard.end();) {
    const int input = search.task(id).input;
    Coverage coverage{search, outcome.record.inputs[input], selection};
    io::BestSignals best;
    bool overflowed = false;
    destination.begin_input(outcome.record, input);
    for (; id < shard.end() && search.task(id).input == input; ++id) {
      if (id % tasks_between_progress == 0) {
        observer.progress({outcome.blocks, outcome.blocks, 1, 0});
      }
      read_task(search, id, selection, journal, [&](Report&& report) {
        for (const io::Detection& row : report.best) offer(best, row);
        if (search.sources()[input].best_among_rows) {
          for (const io::Detection& row : report.rows) offer(best, row);
        }
        if (report.head.last) coverage.add(report);
        overflowed |= report.head.overflowed;
        outcome.detections += std::ssize(report.rows);
        if (!report.rows.empty()) observer.found(report.rows);
        destination.add(std::move(report.rows));
      });
    }
    coverage.finish();
    for (const std::optional<io::Detection>& row : best) {
      if (row) offer(outcome.best, *row);
    }
    outcome.record.overflowed |= overflowed;
    destination.end_input(outcome.record, input, best, overflowed);
  }
  destination.finish(outcome.record, outcome.best);
  outcome.damaged = has_damage(outcome.record);
}

}  // namespace multibeam::run
