#include "src/voltage/block/ready_block.h"

#include <algorithm>

#include "kernels/noise.h"
#include "src/voltage/block/condition.h"

namespace multibeam::voltage {

std::uint64_t ReadyBlock::seed_for(int purpose) const {
  return kernels::derive_seed(purpose, block.window_index, block.beam, block.channel,
                              block.subband);
}

void condition_blocks(kernels::Device& device, std::span<ReadyBlock> blocks) {
  const Layout& layout = *blocks.front().block.layout;
  // The channeliser and the beamformer find the holes in what they read.
  const bool holes_are_known = layout.subbands.cut() || layout.storage.is_array;
  std::vector<Series> all;
  for (ReadyBlock& ready : blocks) {
    for (int polarization = 0; polarization < layout.info.polarizations; ++polarization) {
      all.push_back({ready.samples_of(polarization), polarization, &ready.holes,
                     ready.seed_for(1 + polarization)});
      if (holes_are_known) continue;
      std::ranges::copy(find_holes(device, all.back().samples, ready.block.window().start,
                                   polarization, shortest_constant_run(ready.block)),
                        std::back_inserter(ready.flaws.holes));
      ready.flaws.join();
    }
    ready.holes = holes_in_block(ready.block, ready.flaws);
  }
  condition(device, all);
  if (layout.subbands.cut()) mute_clicks(device, all);
  for (std::size_t at = 0; at < all.size(); ++at) {
    blocks[at / layout.info.polarizations].usable |= samples_outside_holes(all[at]) > 0;
  }
}

}  // namespace multibeam::voltage
