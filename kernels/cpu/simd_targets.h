#pragma once

// Comes before any Highway header. Each vector loop is compiled for these targets, and the best
// that the processor has is chosen at run time. More targets would only lengthen the build.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
