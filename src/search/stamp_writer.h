#pragma once

#include <functional>

#include "io/results/candidates.h"
#include "src/run/request.h"
#include "src/source/source.h"

namespace multibeam::search {

// Saves stamps in the request's `keep` folder, if it has one.
class StampWriter {
 public:
  // Throws io::InputError if the folder cannot be made.
  StampWriter(const run::Request& request, const run::Observer& observer);

  // Of the first few signals. `open` gives an input's samples, or null.
  void save(std::vector<io::Candidate> signals, const io::RunRecord& record,
            const std::function<source::SourcePointer(int input)>& open) const;

 private:
  const run::Request& request_;
  const run::Observer& observer_;
};

}  // namespace multibeam::search
