#include "io/recordings/combined.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/recordings/format.h"
#include "io/recordings/frames.h"
#include "io/recordings/runs.h"

namespace multibeam::io {
namespace {

// A part's segment on the common clock, which ticks once a sample.
struct Stretch {
  std::int64_t begin_tick;
  std::int64_t end_tick;
  Segment segment;
};

class CombinedRecording : public Recording {
 public:
  CombinedRecording(const std::filesystem::path& path, std::vector<NamedRecording> parts)
      : parts_{std::move(parts)},
        info_{parts_.front().recording->info()},
        layout_{parts_.front().recording->frame_layout()} {
    info_.path = path;
    info_.warnings.clear();
    for (const NamedRecording& part : parts_) adopt(part);
    arrange_streams();
    for (const NamedRecording& part : parts_)
      stretches_.push_back(stretches_of(part.recording->info()));
    merge_timelines();
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  [[nodiscard]] FrameLayout frame_layout() const override { return layout_; }

  Missing read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                      std::byte* out) override {
    StreamGroup own = group;
    int& index = as_beams_ ? own.first.beam : own.first.channel;
    const Source source = sources_[index];
    index = source.index;
    Missing missing;
    for_each_run(runs_, first, frames, [&](const Run& run, auto skipped, auto done, auto count) {
      const Stretch* const stretch = stretch_at(source.part, run.tick);
      if (stretch == nullptr) return missing.push_back({done, count});
      const std::int64_t start = stretch->segment.sample_start + run.tick - stretch->begin_tick;
      read_from_part(*parts_[source.part].recording, layout_, own, start + skipped, count, done,
                     frames, out, missing);
    });
    return missing;
  }

 private:
  struct Source {
    std::size_t part;
    int index;  // of the beam or channel in that part
  };
  struct Run {
    std::int64_t sample_start;
    std::int64_t tick;
  };

  [[noreturn]] void refuse(std::string_view difference) const {
    std::vector<std::string> names;
    names.reserve(parts_.size());
    for (const NamedRecording& part : parts_) names.push_back(part.name);
    refuse_choice(info_.path, fmt::format("holds recordings that differ in {}", difference), names);
  }

  void adopt(const NamedRecording& part) {
    const RecordingInfo& own = part.recording->info();
    if (own.sample_rate_hz != info_.sample_rate_hz) refuse("sample rate");
    if (own.real_valued != info_.real_valued) refuse("being real or complex");
    if (own.start_time && (!info_.start_time || *own.start_time < *info_.start_time))
      info_.start_time = own.start_time;
    // A frame may not hold streams of two parts.
    const StreamGroup all = all_streams_of(own);
    if (part.recording->frame_layout() != layout_ || all.beams % layout_.beams != 0 ||
        all.channels % layout_.channels != 0) {
      layout_ = {};
    }
    as_beams_ = as_beams_ && own.center_frequency_hz == info_.center_frequency_hz;
    for (const std::string& warning : own.warnings)
      info_.warnings.push_back(fmt::format("{}: {}", part.name, warning));
  }

  void arrange_streams() {
    if (as_beams_) {
      info_.beams.clear();
    } else {
      info_.center_frequency_hz.clear();
    }
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      const RecordingInfo& own = parts_[part].recording->info();
      if (!as_beams_ && own.beams.size() != info_.beams.size())
        refuse("both frequency and number of streams");
      const std::size_t count = as_beams_ ? own.beams.size() : own.center_frequency_hz.size();
      for (std::size_t i = 0; i < count; ++i) {
        sources_.push_back({part, static_cast<int>(i)});
        if (as_beams_) {
          info_.beams.push_back(
              {count == 1 ? parts_[part].name : fmt::format("{} {}", parts_[part].name, i)});
        } else {
          info_.center_frequency_hz.push_back(own.center_frequency_hz[i]);
        }
      }
    }
  }

  [[nodiscard]] std::vector<Stretch> stretches_of(const RecordingInfo& own) const {
    const double later_s = own.start_time && info_.start_time
                               ? seconds_between(*info_.start_time, *own.start_time)
                               : 0;
    std::vector<Stretch> stretches;
    std::int64_t free_tick = 0;
    for (std::size_t i = 0; i < own.segments.size(); ++i) {
      const Segment& segment = own.segments[i];
      const std::int64_t end = segment_end(own, i);
      const double tick = (later_s + segment.time_s) * info_.sample_rate_hz;
      if (!(std::abs(tick) < 0x1p53)) refuse("time by too much");
      if (end <= segment.sample_start) continue;
      const std::int64_t begin_tick = std::max<std::int64_t>(std::llround(tick), free_tick);
      free_tick = begin_tick + end - segment.sample_start;
      stretches.push_back({begin_tick, free_tick, segment});
    }
    return stretches;
  }

  [[nodiscard]] const Stretch* stretch_at(std::size_t part, std::int64_t tick) const {
    const auto found = std::ranges::upper_bound(stretches_[part], tick, {}, &Stretch::end_tick);
    return found != stretches_[part].end() && found->begin_tick <= tick ? &*found : nullptr;
  }

  // A segment starts wherever any part's starts or ends.
  void merge_timelines() {
    std::vector<std::int64_t> edges;
    for (const std::vector<Stretch>& stretches : stretches_) {
      for (const Stretch& stretch : stretches)
        edges.insert(edges.end(), {stretch.begin_tick, stretch.end_tick});
    }
    std::ranges::sort(edges);
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    info_.samples = 0;
    info_.segments.clear();
    for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
      std::optional<double> offset_hz;
      for (std::size_t part = 0; part < parts_.size(); ++part) {
        const Stretch* stretch = stretch_at(part, edges[i]);
        if (stretch == nullptr) continue;
        if (offset_hz && *offset_hz != stretch->segment.frequency_offset_hz)
          refuse("their retunes");
        offset_hz = stretch->segment.frequency_offset_hz;
      }
      if (!offset_hz) continue;
      const double time_s =
          edges[i] == 0 ? 0 : static_cast<double>(edges[i]) / info_.sample_rate_hz;
      runs_.push_back({info_.samples, edges[i]});
      info_.segments.push_back({info_.samples, time_s, *offset_hz});
      info_.samples += edges[i + 1] - edges[i];
    }
    if (info_.segments.empty()) info_.segments.emplace_back();
  }

  std::vector<NamedRecording> parts_;
  RecordingInfo info_;
  FrameLayout layout_;  // of all the parts, or else floats
  bool as_beams_ = true;
  std::vector<Source> sources_;
  std::vector<std::vector<Stretch>> stretches_;  // by part
  std::vector<Run> runs_;
};

}  // namespace

std::unique_ptr<Recording> combine_recordings(const std::filesystem::path& path,
                                              std::vector<NamedRecording> parts) {
  if (parts.size() == 1) return std::move(parts.front().recording);
  return std::make_unique<CombinedRecording>(path, std::move(parts));
}

}  // namespace multibeam::io
