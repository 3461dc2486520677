#pragma once

#include "src/voltage/chunk_reader.h"

namespace multibeam::voltage {

// What kernels::BeamSum needs to form some beams of one chunk.
struct BeamTables {
  // `targets` are the places for the streams' subbands, one stream after another.
  BeamTables(const Chunk& chunk, std::span<const Stream> streams,
             std::span<kernels::Complex* const> targets);

  std::vector<int> subbands;  // those that any of the beams needs
  std::vector<float> offsets_hz;
  std::vector<kernels::Steer> steers;
  std::vector<kernels::Complex*> outputs;
};

}  // namespace multibeam::voltage
