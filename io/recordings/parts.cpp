#include "io/recordings/parts.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

#include "io/error.h"
#include "io/recordings/format.h"
#include "io/recordings/frames.h"
#include "io/recordings/runs.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

// What the parts of one recording have in common.
std::string likeness_of(const RecordingInfo& info) {
  std::string text =
      fmt::format("{} {} {} {} {} {} {} {}", info.format.substr(0, 3), info.source_name,
                  info.sample_rate_hz, info.real_valued, info.lower_sideband, info.polarizations,
                  info.beam_width_deg.value_or(0), info.slew_deg_s);
  for (const double center_hz : info.center_frequency_hz) text += fmt::format(" {}", center_hz);
  for (const Beam& beam : info.beams) {
    text += fmt::format(" {} {}", beam.ra_deg.value_or(-1), beam.dec_deg.value_or(-100));
  }
  return text;
}

std::optional<UtcTime> date_of(const RecordingInfo& info) {
  return info.start_time ? info.start_time : info.zoneless_start;
}

struct Dated {
  std::size_t index = 0;
  UtcTime start;
  double span_s = 0;
  double slack_s = 0;  // how far off its start may be
  bool exact = false;
};

// Names give whole seconds, and a WAV file is dated by the computer's clock as it is opened.
double slack_s(const RecordingInfo& info, UtcTime start) {
  const bool whole_second = start == std::chrono::floor<std::chrono::seconds>(start);
  if (whole_second) return 0.999;
  return info.format.starts_with("WAV") ? 0.25 : 1e-3 + 1 / info.sample_rate_hz;
}

// Exact dates also measure a short gap, such as a lost frame.
bool follows_on(const Dated& before, const Dated& after) {
  const double gap_s = seconds_between(before.start, after.start) - before.span_s;
  const double most_s = before.exact ? 0.999 : std::min(before.slack_s, after.slack_s);
  return std::abs(gap_s) < std::min(most_s, before.span_s / 2);
}

class JoinedRecording final : public Recording {
 public:
  JoinedRecording(std::unique_ptr<Recording> first, const RecordingOverrides& overrides)
      : overrides_{overrides}, info_{first->info()}, layout_{first->frame_layout()} {
    overrides_.later_parts.clear();
    overrides_.start_time.reset();  // it dates the whole, and the parts' own dates space them
    if (!overrides.start_time) open_.push_back(std::move(first));
    std::vector<RecordingInfo> infos{open(info_.path, 1)->info()};
    for (const fs::path& name : overrides.later_parts) {
      const std::shared_ptr<Recording> part = open(info_.path.parent_path() / name, 1);
      infos.push_back(part->info());
      stored_alike_ = stored_alike_ && part->frame_layout() == layout_;
    }
    const Format* const format = format_of(info_.path, overrides_);
    const bool exact = format != nullptr && format->dates_exactly;
    const std::optional<UtcTime> start =
        exact || dates_belie_count(infos) ? date_of(infos.front()) : std::nullopt;
    parts_.push_back({0, info_.path});
    for (const RecordingInfo& part : std::span{infos}.subspan(1)) append(part, start, exact);
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  [[nodiscard]] FrameLayout frame_layout() const override {
    return stored_alike_ ? layout_ : FrameLayout{};
  }

  Missing read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                      std::byte* out) override {
    Missing missing;
    for_each_run(parts_, first, frames, [&](const Part& part, auto skipped, auto done, auto count) {
      const std::int64_t from = part.repeated_samples + skipped;
      read_from_part(*open(part.path, from + count), frame_layout(), group, from, count, done,
                     frames, out, missing);
    });
    return missing;
  }

 private:
  struct Part {
    std::int64_t sample_start = 0;
    fs::path path;
    std::int64_t repeated_samples = 0;  // at its start, of times that the part before it holds
  };

  // A search goes through the parts once for each stream, and to open one may be to list its
  // frames.
  std::shared_ptr<Recording> open(const fs::path& path, std::int64_t least_samples) {
    const std::size_t most_open = layout_.any_thread ? 128 : 1;
    const std::scoped_lock lock{mutex_};
    auto part = std::ranges::find(open_, path, [](const auto& each) { return each->info().path; });
    if (part == open_.end()) {
      if (open_.size() == most_open) open_.pop_front();
      part = open_.insert(open_.end(), open_recording(path, overrides_));
      const bool as_before = parts_.empty() || !stored_alike_ || (*part)->frame_layout() == layout_;
      if (!as_before || likeness_of((*part)->info()) != likeness_of(info_)) {
        open_.pop_back();
        part = open_.end();
      }
    }
    if (part == open_.end() || (*part)->info().samples < least_samples) {
      refuse_file(path, fmt::format("no longer follows on from {}; was it changed while in use?",
                                    info_.path.filename().string()));
    }
    return *part;
  }

  // Counting samples is finer than a rough date, unless the two drift apart, as they do when a
  // little is lost between each file and the next.
  static bool dates_belie_count(const std::vector<RecordingInfo>& infos) {
    double counted_s = 0, earliest_s = 0, latest_s = 0, most_s = 0;
    const std::optional<UtcTime> start = date_of(infos.front());
    for (const RecordingInfo& part : infos) {
      const std::optional<UtcTime> date = date_of(part);
      if (!start || !date) return false;
      const double late_s = seconds_between(*start, *date) - counted_s;
      earliest_s = std::min(earliest_s, late_s);
      latest_s = std::max(latest_s, late_s);
      // A fine date may fall on a whole second by chance.
      const double own_s = slack_s(part, *date);
      most_s = most_s == 0 ? own_s : std::min(most_s, own_s);
      counted_s += time_span_s(part);
    }
    return std::max(latest_s, -earliest_s) > most_s + 1e-3;
  }

  // With no `start`, the part follows on at once.
  void append(const RecordingInfo& part, std::optional<UtcTime> start, bool exact) {
    const double rate_hz = info_.sample_rate_hz;
    const double counted_s = time_span_s(info_);
    double gap = 0;  // in samples
    if (const std::optional<UtcTime> date = date_of(part); start && date) {
      const double gap_s = seconds_between(*start, *date) - counted_s;
      constexpr double date_step_s = 1e-9;
      if (std::abs(gap_s) > 2 * date_step_s) gap = std::round(gap_s * rate_hz);
    }
    // Segments must rise in time, so no part starts before the last one does.
    gap =
        std::max(gap, static_cast<double>(info_.segments.back().sample_start - info_.samples + 1));
    const std::int64_t unbroken =
        part.segments.size() > 1 ? part.segments[1].sample_start : part.samples;
    const std::int64_t repeated =
        exact && gap < 0 && -gap < static_cast<double>(unbroken) ? std::llround(-gap) : 0;
    const double start_s = counted_s + gap / rate_hz;
    for (const Segment& segment : part.segments) {
      const bool is_first = segment.sample_start == 0;
      if (segment.time_s == 0 && (gap == 0 || repeated > 0) &&
          segment.frequency_offset_hz == info_.segments.back().frequency_offset_hz) {
        continue;
      }
      info_.segments.push_back({info_.samples + (is_first ? 0 : segment.sample_start - repeated),
                                (is_first && repeated > 0 ? counted_s : start_s) + segment.time_s,
                                segment.frequency_offset_hz});
    }
    for (const std::string& warning : part.warnings) {
      if (std::ranges::count(info_.warnings, warning) > 0) continue;
      info_.warnings.push_back(fmt::format("{}: {}", part.path.filename().string(), warning));
    }
    parts_.push_back({info_.samples, part.path, repeated});
    info_.samples += part.samples - repeated;
  }

  RecordingOverrides overrides_;
  RecordingInfo info_;
  FrameLayout layout_;  // of the first part
  bool stored_alike_ = true;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Recording>> open_;
  std::vector<Part> parts_;
};

std::map<std::string, std::vector<Dated>> dated_by_likeness(const std::vector<fs::path>& paths,
                                                            RecordingOverrides overrides) {
  overrides.start_time.reset();  // it is that of the first
  std::map<std::string, std::vector<Dated>> alike;
  std::mutex mutex;
  tbb::parallel_for(std::size_t{0}, paths.size(), [&](std::size_t index) {
    try {
      const Format* const format = format_of(paths[index], overrides);
      if (format == nullptr || !format->rolls_over) return;
      const std::unique_ptr<Recording> recording = open_recording(paths[index], overrides);
      const RecordingInfo& info = recording->info();
      const std::optional<UtcTime> date = date_of(info);
      if (!date || piece_name(info)) return;
      const std::scoped_lock lock{mutex};
      alike[likeness_of(info)].push_back(
          {index, *date, time_span_s(info), slack_s(info, *date), format->dates_exactly});
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): opening it again will say why
    }
  });
  return alike;
}

}  // namespace

std::vector<RecordingParts> group_parts(const std::vector<fs::path>& paths,
                                        const RecordingOverrides& overrides) {
  std::vector<RecordingParts> groups;
  groups.reserve(paths.size());
  for (const fs::path& path : paths) groups.push_back({path});
  if (paths.size() < 2) return groups;
  for (auto& [likeness, files] : dated_by_likeness(paths, overrides)) {
    std::ranges::sort(files, {}, [](const Dated& file) {
      return std::pair{file.start, file.index};
    });
    std::size_t head = files.front().index;
    for (std::size_t i = 1; i < files.size(); ++i) {
      // Files that start together are of different receivers, and it is not known which goes on.
      const auto is_alone = [&](std::size_t at) {
        return (at == 0 || files[at - 1].start != files[at].start) &&
               (at + 1 == files.size() || files[at + 1].start != files[at].start);
      };
      if (!follows_on(files[i - 1], files[i]) || !is_alone(i - 1) || !is_alone(i)) {
        head = files[i].index;
        continue;
      }
      const fs::path later = std::exchange(groups[files[i].index].first, {});
      groups[head].later.push_back(
          fs::proximate(fs::absolute(later).parent_path(), fs::absolute(paths[head]).parent_path())
              .append(later.filename().native())
              .lexically_normal());
    }
  }
  std::erase_if(groups, [](const RecordingParts& group) { return group.first.empty(); });
  return groups;
}

std::unique_ptr<Recording> join_parts(std::unique_ptr<Recording> first,
                                      const RecordingOverrides& overrides) {
  if (overrides.later_parts.empty()) return first;
  return std::make_unique<JoinedRecording>(std::move(first), overrides);
}

}  // namespace multibeam::io
