#pragma once

#include "src/survey/options.h"

// What is to be added to a survey, worked out from the headers alone.
namespace multibeam::survey {

struct Request {
  std::vector<std::filesystem::path> paths;
  Options options;  // its search has no inputs, and its shard is a share of the observations
  std::vector<std::filesystem::path> masks;  // which add to that of the options
};

struct Plan {
  struct Entry {
    std::string key;
    Observation observation;
    bool is_new = false;                // and for this shard to do
    std::vector<std::string> replaces;  // the stored observations that have some of its scans
  };
  Options options;  // in force
  std::vector<Entry> entries;
  std::vector<std::string> unreadable, repeats;  // a line on each file
  std::vector<std::string> warnings;
  // Stored observations that others take the place of, with the keys of those.
  std::map<std::string, std::set<std::string>> outdated;
};

// Of the files that are given and those that the store knows. It writes nothing.
Plan plan_survey(const Store& store, const Request& request);

}  // namespace multibeam::survey
