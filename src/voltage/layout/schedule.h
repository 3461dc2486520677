#pragma once

#include <cstdint>
#include <vector>

#include "src/run/sources.h"
#include "src/voltage/layout/layout.h"

namespace multibeam::voltage {

// What an engine searches in one call: one window of one subband of one beam.
struct Block {
  std::int64_t id = 0;  // its place in the order of the output
  int input = 0;
  int window_index = 0;
  int beam = 0;
  int channel = 0;
  int subband = 0;
  const Layout* layout = nullptr;

  [[nodiscard]] const Window& window() const { return layout->windows[window_index]; }
  [[nodiscard]] const PlanInputs& plan_inputs() const { return layout->plan_inputs[window().plan]; }
  [[nodiscard]] double start_s() const { return layout->time_s(window(), window().start); }
  [[nodiscard]] Range owned_s() const { return layout->owned_s(window()); }
  // Both on the sky.
  [[nodiscard]] double center_hz() const;
  [[nodiscard]] Range owned_hz() const;
};

// The selected blocks of all inputs, by input, window, beam, channel and subband. Beams that are
// formed come after their channel, since they share its antennas.
class Schedule {
 public:
  // Each source has a layout, which is empty if it failed. Throws io::InputError if the selection
  // is empty.
  Schedule(std::vector<run::Source> sources, std::vector<Layout> layouts,
           const run::Selection& selection);

  [[nodiscard]] const std::vector<run::Source>& sources() const { return sources_; }
  [[nodiscard]] const std::vector<Layout>& layouts() const { return layouts_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] Block at(std::int64_t id) const;
  // The block in the subband below, and the one that overlaps from the window before.
  [[nodiscard]] std::vector<std::int64_t> neighbours(const Block& block) const;
  // One past the last block that is cut from the same samples as this one.
  [[nodiscard]] std::int64_t band_end(std::int64_t id) const;
  // The same for the bands that the file stores beside it, as far as `most_blocks` allows.
  [[nodiscard]] std::int64_t batch_end(std::int64_t id, std::int64_t most_blocks) const;

 private:
  struct Band {
    int input, window, beam, channel;
    int first_subband, subbands;
    std::int64_t first_id;
  };

  void add_bands(int input, const run::Selection& selection);
  [[nodiscard]] const Band& band_of(std::int64_t id) const;

  std::vector<run::Source> sources_;
  std::vector<Layout> layouts_;
  std::vector<Band> bands_;
  std::int64_t size_ = 0;
};

}  // namespace multibeam::voltage
