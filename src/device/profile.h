#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace multibeam::device {

using Clock = std::chrono::steady_clock;

struct TimeSpan {
  Clock::time_point begin, end;
};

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
  // The time of the uploads, and the part of it in which the card also computed.
  double upload_s = 0;
  double hidden_upload_s = 0;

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
    upload_s += other.upload_s;
    hidden_upload_s += other.hidden_upload_s;
  }
  void add_uploads(const std::vector<TimeSpan>& uploads, std::vector<TimeSpan> computes);
  [[nodiscard]] std::optional<double> transfer_hidden() const {
    return upload_s > 0 ? std::optional{hidden_upload_s / upload_s} : std::nullopt;
  }
};

// A range in NVIDIA's profilers (NVTX) that ends with its scope.
class TraceRange {
 public:
  explicit TraceRange(const char* name);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();  // NOLINT(performance-trivially-destructible): it is not, with CUDA
};

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>{Clock::now() - start}.count();
}

// Does `work` as one call of a stage, by the host's clock and under a range of the same name.
template <class Work>
void time_stage(Profile& profile, const char* stage, double samples, const Work& work) {
  const TraceRange range{stage};
  const Clock::time_point start = Clock::now();
  work();
  profile.add({stage, 1, seconds_since(start), samples});
}

}  // namespace multibeam::device
