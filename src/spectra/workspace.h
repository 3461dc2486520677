#pragma once

#include <cstdint>
#include <vector>

#include "src/spectra/comb_model.h"
#include "src/spectra/fitter.h"
#include "src/spectra/pyramid.h"
#include "src/spectra/screen.h"

namespace multibeam::spectra {

// All that the search of one slab keeps on a device. The bands must outlive it. With an arena
// that has no memory, it only counts its bytes.
struct Workspace {
  Workspace(const SlabShape& slab_shape, const std::vector<slab::DriftBand>& bands, bool on_gpu,
            device::Arena arena)
      : shape{slab_shape},
        pyramid{shape, arena},
        screen{shape, bands, on_gpu, arena},
        fitter{shape, arena},
        comb_fitter{shape, arena},
        bytes{static_cast<std::int64_t>(arena.used_bytes())} {}

  SlabShape shape;
  Pyramid pyramid;
  Screen screen;
  Fitter fitter;
  CombFitter comb_fitter;
  std::int64_t bytes;
};

}  // namespace multibeam::spectra
