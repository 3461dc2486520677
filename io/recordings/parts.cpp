#include "io/recordings/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "io/error.h"
#include "io/recordings/format.h"
#include "io/recordings/runs.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

// What the parts of one recording have in common.
std::string likeness_of(const RecordingInfo& info) {
  std::string text = fmt::format("{} {} {} {} {} {} {}", info.format.substr(0, 3), info.source_name,
                                 info.sample_rate_hz, info.real_valued, info.polarizations,
                                 info.beam_width_deg.value_or(0), info.slew_deg_s);
  for (const double center_hz : info.center_frequency_hz) text += fmt::format(" {}", center_hz);
  for (const Beam& beam : info.beams) {
    text += fmt::format(" {} {}", beam.ra_deg.value_or(-1), beam.dec_deg.value_or(-100));
  }
  return text;
}

struct Dated {
  std::size_t index = 0;
  UtcTime start;
  double span_s = 0;
  double slack_s = 0;  // how far off its start may be
};

// Names give whole seconds, and a WAV file is dated by the computer's clock as it is opened.
double slack_s(const RecordingInfo& info, UtcTime start) {
  const bool whole_second = start == std::chrono::floor<std::chrono::seconds>(start);
  if (whole_second) return 0.999;
  return info.format.starts_with("WAV") ? 0.25 : 1e-3 + 1 / info.sample_rate_hz;
}

bool follows_on(const Dated& before, const Dated& after) {
  const double gap_s = seconds_between(before.start, after.start) - before.span_s;
  return std::abs(gap_s) < std::min(std::min(before.slack_s, after.slack_s), before.span_s / 2);
}

class JoinedRecording final : public Recording {
 public:
  JoinedRecording(std::unique_ptr<Recording> first, const RecordingOverrides& overrides)
      : overrides_{overrides}, info_{first->info()}, open_{std::move(first)} {
    overrides_.later_parts.clear();
    parts_.push_back({0, info_.path});
    for (const fs::path& name : overrides.later_parts) append(info_.path.parent_path() / name);
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  void read(StreamIndex stream, std::int64_t first, std::span<Sample> out) override {
    for_each_run(parts_, first, std::ssize(out),
                 [&](const Part& part, auto skipped, auto done, auto count) {
                   open(part.path, skipped + count).read(stream, skipped, out.subspan(done, count));
                 });
  }

 private:
  struct Part {
    std::int64_t sample_start = 0;
    fs::path path;
  };

  Recording& open(const fs::path& path, std::int64_t least_samples) {
    if (open_->info().path != path) open_ = open_recording(path, overrides_);
    if (open_->info().samples < least_samples || likeness_of(open_->info()) != likeness_of(info_)) {
      refuse_file(path, fmt::format("no longer follows on from {}; was it changed while in use?",
                                    info_.path.filename().string()));
    }
    return *open_;
  }

  // It is timed by counting samples, which is finer than its own date.
  void append(const fs::path& path) {
    const RecordingInfo& part = open(path, 1).info();
    const double start_s = time_span_s(info_);
    for (const Segment& segment : part.segments) {
      if (segment.time_s == 0 &&
          segment.frequency_offset_hz == info_.segments.back().frequency_offset_hz) {
        continue;
      }
      info_.segments.push_back({info_.samples + segment.sample_start, start_s + segment.time_s,
                                segment.frequency_offset_hz});
    }
    for (const std::string& warning : part.warnings) {
      if (std::ranges::count(info_.warnings, warning) > 0) continue;
      info_.warnings.push_back(fmt::format("{}: {}", path.filename().string(), warning));
    }
    parts_.push_back({info_.samples, path});
    info_.samples += part.samples;
  }

  RecordingOverrides overrides_;
  RecordingInfo info_;
  std::unique_ptr<Recording> open_;
  std::vector<Part> parts_;
};

std::map<std::string, std::vector<Dated>> dated_by_likeness(const std::vector<fs::path>& paths,
                                                            const RecordingOverrides& overrides) {
  std::map<std::string, std::vector<Dated>> alike;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    try {
      const Format* const format = format_of(paths[index], overrides);
      if (format == nullptr || !format->rolls_over) continue;
      const std::unique_ptr<Recording> recording = open_recording(paths[index], overrides);
      const RecordingInfo& info = recording->info();
      if (!info.start_time || info.work_unit) continue;
      alike[likeness_of(info)].push_back(
          {index, *info.start_time, time_span_s(info), slack_s(info, *info.start_time)});
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): opening it again will say why
    }
  }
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
    std::ranges::stable_sort(files, {}, &Dated::start);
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
