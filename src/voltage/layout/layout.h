#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "io/results/run_record.h"
#include "src/engine/plan.h"
#include "src/source/source.h"
#include "src/source/timeline.h"
#include "src/voltage/layout/cost.h"
#include "src/voltage/layout/subbands.h"

namespace multibeam::voltage {

using source::Stretch;

// What a plan is made from. Plans are large, so they are made only while they are needed.
struct PlanInputs {
  io::Settings settings;
  engine::BlockShape shape;
  Cost cost;
  std::vector<io::LengthTrials> trials;
};

// The time that a block covers. Positions are subband samples from the start of its stretch.
struct Window {
  int stretch = 0;
  int plan = 0;  // into Layout::plan_inputs
  std::int64_t start = 0;
  // The part that it answers for. These tile the stretch.
  std::int64_t owned_begin = 0;
  std::int64_t owned_end = 0;
  bool overlaps_previous = false;
};

// How one recording is cut into blocks. It depends only on the recording and the settings, so a
// selection, a shard and a resumed run all see the same blocks.
struct Layout {
  io::RecordingInfo info;
  source::Storage storage;
  Subbands subbands;
  std::vector<Stretch> stretches;
  std::vector<PlanInputs> plan_inputs;  // the first is that of the longest stretch
  std::vector<Window> windows;
  std::vector<io::Omission> omissions;  // times that no window covers
  std::vector<std::string> notes;

  // For a recording that gives its own account of its band and its beam.
  double band_offset_hz = 0;   // from bin 0 to the middle of a band that is left whole
  double echo_offset_hz = 0;   // from bin 0 to the frequency that an autocorrelation is given
  bool starts_at_bin = false;  // a row does, even where its track has wrapped round the band
  std::int64_t shortest_constant_run = 0;  // of those that are holes, if it is longer than usual
  std::function<io::Beam(double time_s)> moving_beam;

  [[nodiscard]] double time_s(const Window& window, std::int64_t position) const {
    return stretches[window.stretch].time_s +
           static_cast<double>(position) / subbands.sample_rate_hz();
  }
  [[nodiscard]] Range owned_s(const Window& window) const;
  // The sky frequency that the subbands of a channel count from.
  [[nodiscard]] double center_hz(const Window& window, int channel) const {
    return info.center_frequency_hz[channel] + stretches[window.stretch].frequency_offset_hz;
  }
  // How many samples of a block are read and cut at a time. It is the same on every device.
  [[nodiscard]] std::int64_t chunk_samples(const PlanInputs& inputs) const;
  // A time in all beams and channels.
  [[nodiscard]] io::Region whole_band(Range time_s) const;
};

// Fits the settings and the blocks to the recording. Both throw io::InputError.
Layout lay_out(const io::RecordingInfo& info, const io::Settings& asked);
// One block from its first sample, with the whole band and the settings as they are.
Layout lay_out_one_block(const io::RecordingInfo& info, const io::Settings& settings,
                         const engine::BlockShape& shape);

}  // namespace multibeam::voltage
