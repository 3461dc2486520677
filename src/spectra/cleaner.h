#pragma once

#include <functional>
#include <map>
#include <vector>

#include "src/spectra/comb_teeth.h"
#include "src/spectra/joins.h"
#include "src/spectra/workspace.h"

namespace multibeam::spectra {

// CLEAN, in rounds: fit every track that is the strongest in its own surroundings, take them all
// out, and screen what changed. What only crossed them is then gone, and what they hid comes to
// light.
class Cleaner {
 public:
  // The pyramid is built.
  Cleaner(slab::Device& device, Workspace& work, const Wanted& wanted);

  void screen_all();
  // Returns whether there was anything left to fit.
  bool run_round();

  // Once no round is left.
  [[nodiscard]] std::vector<Joins::Line> lines();
  [[nodiscard]] const std::vector<Comb>& combs() const { return combs_; }

 private:
  struct Lead {
    Peak peak;
    bool tried = false;
  };

  void screen(const CellsOfLevels& cells);
  [[nodiscard]] std::vector<Lead*> separate_leads();
  bool take_out_combs(const std::vector<Fit>& fits);
  void take_out_pieces(std::vector<Fit> fits, const std::vector<Lead*>& leads);

  slab::Device& device_;
  Workspace& work_;
  Wanted wanted_;
  Threshold threshold_;        // of what is taken out
  std::map<int, Lead> leads_;  // by bin
  Joins joins_;
  std::vector<Comb> combs_;
  std::vector<Lattice> modelled_;
};

}  // namespace multibeam::spectra
