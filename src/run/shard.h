#pragma once

#include <cstdint>
#include <set>

#include "src/run/search.h"

namespace multibeam::run {

// The tasks of one shard. Shards get equal shares of the weight, which a count would not give.
class ShardTasks {
 public:
  // An input that gets a result of its own is not split. Throws io::InputError for a shard that
  // does not exist.
  ShardTasks(const Search& search, io::Shard shard, bool whole_inputs);
  ShardTasks(std::int64_t begin, std::int64_t end) : begin_{begin}, end_{end} {}

  // The tasks whose rows it writes.
  [[nodiscard]] std::int64_t begin() const { return begin_; }
  [[nodiscard]] std::int64_t end() const { return end_; }
  [[nodiscard]] bool writes(std::int64_t id) const { return id >= begin_ && id < end_; }
  // Those, and their neighbours in earlier shards.
  [[nodiscard]] bool needs(std::int64_t id) const { return writes(id) || earlier_.contains(id); }

 private:
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
  std::set<std::int64_t> earlier_;
};

}  // namespace multibeam::run
