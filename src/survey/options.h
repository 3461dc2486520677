#pragma once

#include "io/frequency_mask.h"
#include "src/run/request.h"
#include "src/sift/calibration.h"
#include "src/survey/store.h"

// What a survey keeps from one run to the next. It keeps what files held, and not their names.
namespace multibeam::survey {

struct Options {
  run::Request search;  // its preset, settings, budget, selection and overrides are kept
  io::FrequencyMask mask;
  bool has_mask = false;  // even an empty one, which replaces the one that was kept
  sift::Calibrations calibrations;
};

// Those that are given, over those that the store has kept. Throws io::InputError for a search that
// would not compare with the earlier ones.
Options options_in_force(const Store& store, Options given = {});

void keep(const Store& store, const Options& options);

}  // namespace multibeam::survey
