#pragma once

#include "src/run/request.h"
#include "src/sift/sift.h"
#include "src/survey/store.h"

// Adds recordings to a survey: groups them, and searches and sifts what is new.
namespace multibeam::survey {

struct Request {
  std::vector<std::filesystem::path> paths;
  run::Request search;      // with no inputs. Its shard is a share of the observations
  sift::Request sift;       // its masks and options
  std::string sift_digest;  // which changes when those do
};

struct Plan {
  struct Entry {
    std::string key;
    Observation observation;
    bool is_new = false;  // and for this shard to do
  };
  std::vector<Entry> entries;
  std::vector<std::string> unreadable, repeats;  // a line on each file
  // Stored observations that others take the place of, with the keys of those.
  std::map<std::string, std::set<std::string>> outdated;
};

// Of the files that are given and those that the store knows. It writes nothing.
Plan plan_survey(const Store& store, const Request& request);

double forecast_seconds(const Store& store, const Plan& plan, const Request& request);

struct Outcome {
  std::int64_t added = 0;
  bool damaged = false;  // something could not be searched, and a warning has said why
};

// What the observer throws stops it, and leaves the store fit to go on from.
Outcome carry_out(const Store& store, const Plan& plan, const Request& request,
                  const run::Observer& observer);

}  // namespace multibeam::survey
