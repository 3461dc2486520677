#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "io/error.h"
#include "src/search/search.h"
#include "src/simulate/simulate.h"

// Whole searches of recordings in memory, scaled down to take milliseconds: subbands of 1 kHz and
// blocks of 16,384 samples.
namespace multibeam::search {

inline constexpr double small_rate_hz = 1000;
inline constexpr int small_block = 16384;
inline constexpr double small_block_s = small_block / small_rate_hz;
inline constexpr double small_bin_hz = small_rate_hz / 1024;
inline constexpr double small_center_hz = 1420e6;

// One channel and one polarisation, whose samples a test may change.
struct MemoryRecording : io::ComputedRecording {
  explicit MemoryRecording(const simulate::Scene& scene) : description{scene.info} {
    for (int beam = 0; beam < std::ssize(description.beams); ++beam) {
      beams.push_back(simulate::beam_samples(scene, beam));
    }
  }

  [[nodiscard]] const io::RecordingInfo& info() const override { return description; }
  void compute(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override {
    if (first <= damaged_sample && damaged_sample < first + std::ssize(out)) {
      throw io::InputError{"a bad chunk"};
    }
    std::copy_n(beams[stream.beam].begin() + first, out.size(), out.begin());
    samples_read += std::ssize(out);
  }

  io::RecordingInfo description;
  std::vector<std::vector<io::Sample>> beams;
  std::int64_t damaged_sample = -1;
  std::int64_t samples_read = 0;
};

// `width` is 1 for a band that stays whole, or a multiple of 3 for one that is cut.
inline std::shared_ptr<MemoryRecording> small_recording(int width, double blocks,
                                                        std::vector<simulate::Signal> signals,
                                                        int beams = 1) {
  simulate::Scene scene{.signals = std::move(signals)};
  scene.info.sample_rate_hz = width * small_rate_hz;
  scene.info.center_frequency_hz = {small_center_hz};
  scene.info.samples = std::llround(blocks * width * small_block);
  scene.info.beams.resize(beams);
  return std::make_shared<MemoryRecording>(scene);
}

inline Request small_request(std::shared_ptr<io::Recording> recording, double drift_hz_s = 1) {
  io::GivenSettings settings;
  settings.add("subband_hz", std::to_string(small_rate_hz))
      .add("block_s", std::to_string(small_block_s))
      .add("max_drift_hz_s", std::to_string(drift_hz_s))
      .add("fft_lengths=64,256,1024")
      .add("bsmooth_chunk_size=4096")
      .add("bsmooth_boxcar_length=256");
  return {.inputs = {{.recording = std::move(recording)}},
          .settings = settings,
          .resources = {.device = "cpu", .threads = 1}};
}

struct Found : Outcome {
  std::vector<io::Detection> rows;

  [[nodiscard]] std::vector<io::Detection> of_kind(io::Kind kind) const {
    std::vector<io::Detection> some = rows;
    std::erase_if(some, [kind](const io::Detection& row) { return row.kind != kind; });
    return some;
  }
};

inline Found found_by(const Request& request, Observer observer = {}) {
  std::vector<io::Detection> rows;
  observer.found = [&](auto more) { rows.insert(rows.end(), more.begin(), more.end()); };
  return {run(request, observer), std::move(rows)};
}

// What tells rows apart, in a form that compares and prints.
inline std::vector<std::vector<double>> essence(const std::vector<io::Detection>& rows) {
  std::vector<std::vector<double>> values;
  values.reserve(rows.size());
  for (const io::Detection& row : rows) {
    values.push_back({static_cast<double>(row.kind), static_cast<double>(row.beam), row.time_s,
                      row.frequency_hz, row.drift_hz_s, row.power,
                      static_cast<double>(row.merged)});
  }
  return values;
}

}  // namespace multibeam::search
