#include "src/run/shard.h"

#include "io/error.h"

namespace multibeam::run {

ShardTasks::ShardTasks(const Search& search, io::Shard shard, bool whole_inputs)
    : end_{search.tasks()} {
  if (shard.index < 0 || shard.index >= shard.count) {
    throw io::InputError{"a shard is I/N, with I from 0 to N - 1"};
  }
  if (shard.count == 1) return;
  double total = 0;
  for (std::int64_t id = 0; id < search.tasks(); ++id) total += search.task(id).weight;
  // A task, or an input, goes to the shard that holds its middle.
  double before = 0;
  end_ = 0;
  for (std::int64_t id = 0; id < search.tasks();) {
    const int input = search.task(id).input;
    double weight = search.task(id++).weight;
    while (whole_inputs && id < search.tasks() && search.task(id).input == input)
      weight += search.task(id++).weight;
    const double middle = (before + weight / 2) * shard.count;
    if (middle <= total * shard.index) begin_ = id;
    if (middle <= total * (shard.index + 1)) end_ = id;
    before += weight;
  }
  for (std::int64_t id = begin_; id < end_; ++id) {
    for (const std::int64_t neighbour : search.neighbours(id)) {
      if (neighbour < begin_) earlier_.insert(neighbour);
    }
  }
}

}  // namespace multibeam::run
