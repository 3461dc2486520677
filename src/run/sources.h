#pragma once

#include <functional>
#include <string>
#include <vector>

#include "src/run/request.h"
#include "src/source/source.h"

namespace multibeam::run {

// One input of a run.
struct Source {
  Input input;
  source::SourcePointer samples;  // kept open only for a run's one recording
  std::string preset;             // empty if the input brings its own settings
  io::Settings settings;          // as asked
  io::InputRecord record;         // its description and notes, and what no task covers
  io::Region extent;              // its whole band, from time 0 to its end
  std::vector<int> beams;         // those selected, ascending
  // A task's own best may lie in a part that it does not keep, and misses strong lines.
  bool best_among_rows = true;
  io::RecordingOverrides overrides;  // the request's, and the files in which the input goes on
  std::string failure;               // why it cannot be searched; its record then has only the path
};

// The request's inputs, with each folder's files in its place. Those already open come first.
std::vector<Input> expand_folders(const Request& request);

// Expands the request's folders, and has `describe` complete each source, which comes with its
// input and settings. One for which it throws io::InputError is kept, with that failure, unless
// they all fail.
std::vector<Source> open_sources(const Request& request, const Observer& observer,
                                 const std::function<void(Source&, bool only_one)>& describe);

// Its samples as a search takes them. Throws io::InputError.
source::SourcePointer samples_of(const Source& source);

// Throws io::InputError for one that is not there.
std::vector<int> selected_beams(const Selection& selection, const std::vector<io::Beam>& beams);

}  // namespace multibeam::run
