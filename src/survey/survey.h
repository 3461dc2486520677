#pragma once

#include "src/survey/plan.h"

// Adds recordings to a survey: searches, sifts and draws what is new.
namespace multibeam::survey {

double forecast_seconds(const Store& store, const Plan& plan);

struct Outcome {
  std::int64_t added = 0;
  bool damaged = false;  // something could not be searched, and a warning has said why
};

// What the observer throws stops it, and leaves the store fit to go on from.
Outcome carry_out(const Store& store, const Plan& plan, const run::Observer& observer);

}  // namespace multibeam::survey
