#include "io/recordings/tuning.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/recordings/frames.h"
#include "io/recordings/runs.h"

namespace multibeam::io {
namespace {

// What is shifted past one edge of the band comes in at the other, so a run's tunings stay within
// the part at the edges that a receiver's filter spoils anyway.
constexpr double widest_run_share = 0.05;
constexpr std::size_t fewest_run_segments = 3;

// Changes each sample of another recording, whose streams still share one reading.
class AlteredRecording : public Recording {
 public:
  explicit AlteredRecording(std::unique_ptr<Recording> stored)
      : info_{stored->info()}, stored_{std::move(stored)}, layout_{stored_->frame_layout()} {}

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  void read(StreamIndex stream, std::int64_t first, std::span<Sample> out) override {
    stored_->read(stream, first, out);
    alter(first, out);
  }

  [[nodiscard]] FrameLayout frame_layout() const override {
    return {.beams = layout_.beams,
            .polarizations = layout_.polarizations,
            .channels = layout_.channels,
            .time_last = true,
            .any_thread = layout_.any_thread,
            .reader_bytes = layout_.reader_bytes};
  }

  void read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                   std::byte* out) override {
    constexpr std::int64_t piece_bytes = 1 << 20;
    const std::int64_t step = std::min(frames, piece_bytes / layout_.bytes(group, 1) + 1);
    const FrameLayout altered = frame_layout();
    std::vector<std::byte> stored(layout_.bytes(group, step));
    for (std::int64_t done = 0; done < frames; done += step) {
      const std::int64_t count = std::min(step, frames - done);
      stored_->read_frames(group, first + done, count, stored.data());
      for (std::int64_t index = 0; index < group.streams(); ++index) {
        const StreamIndex stream = group.stream(index);
        std::byte* const row = out + altered.locate(stream, group, frames).first_bit / 8;
        const std::span part{reinterpret_cast<Sample*>(row) + done,
                             static_cast<std::size_t>(count)};
        unpack(layout_.locate(stream, group, count), stored.data(), part);
        alter(first + done, part);
      }
    }
  }

 protected:
  RecordingInfo info_;

 private:
  virtual void alter(std::int64_t first, std::span<Sample> samples) const = 0;

  std::unique_ptr<Recording> stored_;
  FrameLayout layout_;
};

class MirroredRecording final : public AlteredRecording {
 public:
  explicit MirroredRecording(std::unique_ptr<Recording> stored)
      : AlteredRecording{std::move(stored)} {
    for (double& center_hz : info_.center_frequency_hz) center_hz -= info_.sample_rate_hz / 2;
    info_.lower_sideband = false;
  }

 private:
  // Negating every other sample takes f to half the rate less f.
  void alter(std::int64_t first, std::span<Sample> samples) const override {
    for (std::size_t i = 1 - first % 2; i < samples.size(); i += 2) samples[i] = -samples[i];
  }
};

struct Shift {
  std::int64_t sample_start = 0;
  double turns = 0;  // at its first sample
  double turns_per_sample = 0;
};

class ShiftedRecording final : public AlteredRecording {
 public:
  ShiftedRecording(std::unique_ptr<Recording> stored, std::vector<Segment> segments,
                   std::vector<Shift> shifts)
      : AlteredRecording{std::move(stored)}, shifts_{std::move(shifts)} {
    info_.segments = std::move(segments);
  }

 private:
  void alter(std::int64_t first, std::span<Sample> out) const override {
    for_each_run(shifts_, first, std::ssize(out),
                 [&](const Shift& shift, auto skipped, auto done, auto count) {
                   turn(shift, skipped, out.subspan(done, count));
                 });
  }

  // The phase is worked out afresh on a fixed grid, so samples do not depend on how reads are cut.
  static void turn(const Shift& shift, std::int64_t first, std::span<Sample> samples) {
    constexpr std::int64_t grid = 1024;
    const auto phasor = [](double turns) {
      return std::polar(1.0, 2 * std::numbers::pi * (turns - std::floor(turns)));
    };
    const std::complex<double> step = phasor(shift.turns_per_sample);
    std::complex<double> now;
    for (std::int64_t i = first / grid * grid; i < first + std::ssize(samples); ++i, now *= step) {
      if (i % grid == 0)
        now = phasor(shift.turns + shift.turns_per_sample * static_cast<double>(i));
      if (i >= first) samples[i - first] *= Sample{now};
    }
  }

  std::vector<Shift> shifts_;
};

// The segments from `first` on that have no gap between them and lie close in tuning.
std::span<const Segment> run_from(const RecordingInfo& info, std::size_t first) {
  const std::span<const Segment> rest = std::span{info.segments}.subspan(first);
  double low_hz = rest[0].frequency_offset_hz;
  double high_hz = low_hz;
  std::size_t count = 1;
  for (; count < rest.size(); ++count) {
    const Segment& before = rest[count - 1];
    const Segment& next = rest[count];
    const double lost = (next.time_s - before.time_s) * info.sample_rate_hz -
                        static_cast<double>(next.sample_start - before.sample_start);
    low_hz = std::min(low_hz, next.frequency_offset_hz);
    high_hz = std::max(high_hz, next.frequency_offset_hz);
    if (std::abs(lost) > 0.5 || next.frequency_offset_hz == before.frequency_offset_hz ||
        high_hz - low_hz > widest_run_share * info.sample_rate_hz) {
      break;
    }
  }
  return rest.first(count < fewest_run_segments ? 1 : count);
}

}  // namespace

std::unique_ptr<Recording> mirror_sideband(std::unique_ptr<Recording> recording) {
  return std::make_unique<MirroredRecording>(std::move(recording));
}

std::unique_ptr<Recording> undo_small_retunes(std::unique_ptr<Recording> recording) {
  const RecordingInfo& info = recording->info();
  if (info.real_valued) return recording;
  std::vector<Segment> segments;
  std::vector<Shift> shifts;
  while (shifts.size() < info.segments.size()) {
    const std::span<const Segment> run = run_from(info, shifts.size());
    const auto [low, high] = std::ranges::minmax(run, {}, &Segment::frequency_offset_hz);
    const double middle_hz = (low.frequency_offset_hz + high.frequency_offset_hz) / 2;
    segments.push_back({run.front().sample_start, run.front().time_s, middle_hz});
    Shift shift{run.front().sample_start};
    for (const Segment& segment : run) {
      const auto samples = static_cast<double>(segment.sample_start - shift.sample_start);
      shift = {segment.sample_start, std::fmod(shift.turns + shift.turns_per_sample * samples, 1),
               (segment.frequency_offset_hz - middle_hz) / info.sample_rate_hz};
      shifts.push_back(shift);
    }
  }
  if (segments.size() == info.segments.size()) return recording;
  return std::make_unique<ShiftedRecording>(std::move(recording), std::move(segments),
                                            std::move(shifts));
}

}  // namespace multibeam::io
