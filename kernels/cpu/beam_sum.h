#pragma once

#include "kernels/beam_sum.h"

namespace multibeam::kernels::cpu {

void form_beams(const BeamSum& sum);

}  // namespace multibeam::kernels::cpu
