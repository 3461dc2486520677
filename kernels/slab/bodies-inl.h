// Every kernel's run_job(). A device includes this after its lanes, once for each target.
// clang-format off
#include "kernels/slab/noise-inl.h"
#include "kernels/slab/screen-inl.h"
#include "kernels/slab/climb-inl.h"
#include "kernels/slab/cut-inl.h"
#include "kernels/slab/fit-inl.h"
#include "kernels/slab/comb-inl.h"
// clang-format on
