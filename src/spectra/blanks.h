#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "src/spectra/layout.h"

namespace multibeam::spectra {

// Finds the pixels of one part that hold no measurement: NaN, zeros, and runs of one value.
class Blanks {
 public:
  explicit Blanks(const Part& part) : part_{part} {}

  // Makes those of one piece NaN. A piece lies wholly inside or outside the part's own channels.
  void mark(const io::Slab& piece, std::span<float> power, std::int64_t stride);

  // In power of a few bits, a zero is blank only if its channel has nothing else, which shows only
  // when all is read. If that found any, the pieces must be read and marked once more.
  bool found_dead_channels();

  [[nodiscard]] bool are_all() const;
  // Runs of channels, runs of rows, and the rest as a share.
  [[nodiscard]] std::vector<io::Omission> omissions(const Layout& layout) const;

 private:
  void mark_row(std::span<float> power, std::int64_t first, bool zero_is_power);

  Part part_;
  // These count within the part that is read, and are empty until they are needed.
  std::vector<std::int64_t> of_rows_;  // blank own pixels
  std::vector<std::int64_t> of_channels_;
  std::vector<std::int64_t> zeros_of_channels_;  // that were taken for power
  std::vector<bool> dead_channels_;
};

}  // namespace multibeam::spectra
