#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/recordings/vdif_header.h"

// Finds the frames of a VDIF file. It has no signature and no checksum, so a header is believed as
// far as its neighbours bear it out.
namespace multibeam::io {

struct VdifFrame {
  std::int64_t second = 0;
  std::int64_t frame_in_second = 0;
  std::int64_t thread = 0;
  std::int64_t offset = 0;  // of its samples
  std::int64_t tuning = 0;
  bool in_sequence = false;  // a neighbour in its thread is the frame before or after it
  auto operator<=>(const VdifFrame&) const = default;
};

struct VdifFrames {
  std::vector<VdifFrame> frames;  // in the order of the file
  std::int64_t damaged = 0;       // that were left out
  bool ends_inside_frame = false;
  bool shuffled = false;
};

// The first valid header in so many bytes that `witnesses` of the three after it are like.
std::optional<VdifHeader> find_vdif_header(const InputFile& file, std::int64_t bytes,
                                           int witnesses);

// The valid frames that are like `model`, wherever they lie.
VdifFrames list_vdif_frames(const InputFile& file, const VdifHeader& model);

// Counted up to the end of a second; 0 if the file shows none.
std::int64_t frames_per_second(const VdifFrames& list, std::int64_t frame_bytes);

}  // namespace multibeam::io
