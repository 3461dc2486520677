#pragma once

#include <span>

#include "kernels/cpu/buffer.h"
#include "kernels/cpu/carrier_tracks.h"
#include "kernels/cpu/hit_sink.h"
#include "kernels/cpu/power_array.h"
#include "kernels/follow_up.h"

namespace multibeam::kernels::cpu {

// Sums power along straight tracks through all spectra and polarisations, a tile of bins at a time.
class CarrierFinder {
 public:
  // `seeds` has this pass's stripes, or is null.
  void run(const CarrierRule& rule, const CarrierTracks& tracks,
           std::span<const PowerArray> polarizations, int first_bin, HitSink& sink,
           const SeedRule& seeding, Seed* seeds);

 private:
  void load_tile(const CarrierTracks& tracks, std::span<const PowerArray> polarizations, int bin);

  Buffer<float> sums_;
  Buffer<float> highest_, slopes_;  // of each bin's highest track
};

}  // namespace multibeam::kernels::cpu
