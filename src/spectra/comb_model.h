#pragma once

#include <vector>

#include "src/spectra/pyramid.h"
#include "src/spectra/vectors.h"
#include "src/tracks/lattice.h"

namespace multibeam::spectra {

using tracks::Lattice;
using tracks::SeenTrack;

// All the combs of one spacing, over the periods where they show. Whatever a comb's teeth look
// like, and however they drift and fade, each period is a weighted sum of the same few pictures.
struct CombModel {
  double first_channel = 0;  // where period 0 starts
  double spacing = 0;
  int rows = 0;
  int phases = 0;                // the stride of a picture's rows
  std::vector<Vector> pictures;  // orthonormal; the first is the noise's own level in each row
  std::vector<Vector> weights;   // of each period
  Vector floors;                 // the mean noise under each period's teeth

  [[nodiscard]] double floor_per_weight() const;  // the first picture's mean
  [[nodiscard]] Span channels() const;
};

// Fits a comb as one, where fitting its thousands of teeth would be slow and hide what lies
// between.
class CombFitter {
 public:
  CombFitter(const SlabShape& shape, device::Arena& arena);

  // Narrow teeth cannot be interpolated, and a few are better fitted one by one.
  [[nodiscard]] static bool suits(const Lattice& lattice, const Pyramid& pyramid);
  // The lattice was found in these tracks, of which the strongest come first.
  CombModel fit(slab::Device& device, const Pyramid& pyramid, const Lattice& lattice,
                std::span<const SeenTrack> tracks) const;
  // Divides the teeth out of level 0, which leaves any other signal against even noise.
  void flatten(slab::Device& device, const Pyramid& pyramid, const CombModel& model) const;

 private:
  class Fitting;

  int* periods_;
  slab::CombWeights* weights_;
  float* floors_;
  float* pictures_;
  float* row_gains_;
};

}  // namespace multibeam::spectra
