#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace multibeam::engine {

struct StageTime {
  std::string name;  // a fused kernel joins its stages with '+': "chirp+fft+power+summax"
  std::int64_t calls = 0;
  double seconds = 0;
  double samples = 0;  // that went through the stage, counted once per pass
};

// Time per stage. Each thread keeps its own, and they are added up at the end.
struct Profile {
  std::vector<StageTime> stages;  // in order of first use
  // Over the bus between host and card.
  std::int64_t uploaded_bytes = 0;
  std::int64_t downloaded_bytes = 0;

  void add(const StageTime& time) {
    auto stage = std::ranges::find(stages, time.name, &StageTime::name);
    if (stage == stages.end()) stage = stages.insert(stage, StageTime{.name = time.name});
    stage->calls += time.calls;
    stage->seconds += time.seconds;
    stage->samples += time.samples;
  }
  void add(const Profile& other) {
    for (const StageTime& stage : other.stages) add(stage);
    uploaded_bytes += other.uploaded_bytes;
    downloaded_bytes += other.downloaded_bytes;
  }
};

}  // namespace multibeam::engine
