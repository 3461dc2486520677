#pragma once

#include <vector>

#include "src/engine/plan.h"

namespace multibeam::engine {

// The curvatures at which carriers are sought, 0 first. Each covers half-way to the next.
std::vector<double> curvatures_for(const io::Settings& settings, const Plan& plan);

// Of a plan that is complete but for this. Nothing if it has no carriers, or none worth following.
std::optional<FollowUp> follow_up_for(const io::Settings& settings, const Plan& plan);

// The C/N0 at which half of all steady tones are found. 0 if carriers are not sought.
double limit_cn0_hz(const Plan& plan);

}  // namespace multibeam::engine
