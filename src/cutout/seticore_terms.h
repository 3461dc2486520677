#pragma once

#include "io/results/candidates.h"
#include "io/seticore/messages.h"

// A row and its surroundings, as seticore's files describe them.
namespace multibeam::cutout {

// Rows of fine channels, which are numbered from the low edge of a channel of voltages.
struct PixelGrid {
  double channel_step_hz = 0;
  double start_s = 0, row_s = 0;
  std::int32_t rows = 0;
};

// With no channels as yet.
io::seticore::Window window_of(const io::InputRecord& input, const PixelGrid& grid,
                               const io::seticore::Signal& signal);

io::seticore::Signal signal_of(const io::Candidate& row, const io::InputRecord& input,
                               const PixelGrid& grid);

std::int32_t nearest_int32(double value);

}  // namespace multibeam::cutout
