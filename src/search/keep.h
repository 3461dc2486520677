#pragma once

#include <functional>

#include "src/run/request.h"
#include "src/sift/top_candidates.h"

namespace multibeam::search {

// Saves a cut-out of each signal that noise would not give, in the request's `keep` folder.
class Keeper {
 public:
  // Throws io::InputError if the folder cannot be made.
  Keeper(const run::Request& request, const run::Observer& observer);

  void add(std::span<const io::Detection> rows);
  // For the rows since the last call. `open` gives an input's samples, or null.
  void save(const io::RunRecord& record, const std::function<io::Recording*(int input)>& open);

 private:
  const run::Request& request_;
  const run::Observer& observer_;
  sift::TopCandidates rows_;
};

}  // namespace multibeam::search
