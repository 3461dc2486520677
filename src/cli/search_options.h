#pragma once

#include <limits>
#include <string>

#include "src/cli/command.h"
#include "src/search/search.h"

// The options of `search`, in groups that other commands take too. What they fill must live as long
// as the command.
namespace multibeam::cli {

// --preset, --max-drift, --kinds, --settings and --set.
void add_settings_options(Command& command, search::Request& request);
void add_cadence_option(Command& command, search::Request& request);
void add_shard_option(Command& command, io::Shard& shard);
// --frequency, --time and --beams.
void add_part_options(Command& command, search::Selection& selection);
// Those, and --shard.
void add_selection_options(Command& command, search::Request& request);
// --device, --threads, --streams and --memory.
void add_resource_options(Command& command, search::Resources& resources);

// A whole number from `least` to `most`. Throws io::InputError.
int parse_count(const std::string& text, int least = 1, int most = std::numeric_limits<int>::max());

}  // namespace multibeam::cli
