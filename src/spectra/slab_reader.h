#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/slab/device.h"
#include "src/spectra/layout.h"
#include "src/spectra/noise_sample.h"

namespace multibeam::spectra {

struct SlabSource {
  const io::Filterbank& filterbank;
  const Layout& layout;
  Part part;
  std::span<const float> passband_gains;
};

struct SlabContents {
  std::optional<NoiseKind> noise;  // nothing if there is nothing to search
  std::vector<io::Omission> omissions;
};

// The most that is read at once.
std::int64_t piece_pixels(const io::FilterbankInfo& info, const SlabShape& shape);

// Takes a part's power to the device in pieces that stay in the processor's cache, with the
// passband taken out, and NaN for what is blank or damaged.
SlabContents read_slab(const SlabSource& source, kernels::slab::Device& device,
                       const kernels::slab::Level& to);

}  // namespace multibeam::spectra
