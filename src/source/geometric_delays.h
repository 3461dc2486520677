#pragma once

#include "io/beam_recipe.h"

namespace multibeam::source {

// Fills in a recipe's times and delays for so long from `start`, by its antennas' positions. The
// voltages are taken to track `phase_center` already. Throws io::InputError if they would be too
// many.
void work_out_delays(io::BeamRecipe& recipe, const io::Beam& phase_center, io::UtcTime start,
                     double span_s);

}  // namespace multibeam::source
