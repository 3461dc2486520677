#include "src/voltage/beam_tables.h"

#include <algorithm>
#include <cmath>

namespace multibeam::voltage {

BeamTables::BeamTables(const Chunk& chunk, std::span<const Stream> streams,
                       std::span<kernels::Complex* const> targets) {
  const Layout& layout = *chunk.block->layout;
  const Window& window = chunk.block->window();
  int lowest = streams[0].subbands.front();
  int highest = lowest;
  for (const Stream& stream : streams) {
    lowest = std::min(lowest, stream.subbands.front());
    highest = std::max(highest, stream.subbands.back());
  }
  for (int subband = lowest; subband <= highest; ++subband) {
    subbands.push_back(subband);
    offsets_hz.push_back(
        static_cast<float>(layout.subbands.center_hz(subband - layout.subbands.bank_index(0))));
  }
  outputs.resize(streams.size() * subbands.size());
  auto target = targets.begin();
  for (std::size_t beam = 0; beam < streams.size(); ++beam) {
    for (const int subband : streams[beam].subbands) {
      outputs[beam * subbands.size() + subband - lowest] = *target++;
    }
  }

  const beams::Steering& steering = *chunk.steering;
  const double center_hz = layout.center_hz(window, streams[0].index.channel);
  constexpr int tile = kernels::beam_tile_samples;
  steers.reserve((chunk.samples / tile + 1) * streams.size() * steering.antennas());
  for (std::int64_t first = 0; first < chunk.samples; first += tile) {
    const beams::Steering::Moment moment =
        steering.moment_at(layout.time_s(window, window.start + chunk.first + first + tile / 2));
    for (const Stream& stream : streams) {
      for (int antenna = 0; antenna < steering.antennas(); ++antenna) {
        const double delay_s = steering.delay_s(moment, stream.index.beam, antenna);
        const double turns = center_hz * delay_s;
        const auto whole = static_cast<double>(static_cast<std::int64_t>(turns));
        steers.push_back({static_cast<float>(turns - whole), static_cast<float>(delay_s)});
      }
    }
  }
}

}  // namespace multibeam::voltage
