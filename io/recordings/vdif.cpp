// VDIF: frames of several threads in any order, each with a binary header.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "io/recordings/format.h"
#include "io/recordings/frames.h"
#include "io/recordings/vdif_frames.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

VdifHeader model_header(const InputFile& file) {
  constexpr std::int64_t searched_bytes = 1 << 24;
  // A recording may start with any number of frames that are marked invalid.
  std::optional<VdifHeader> first;
  std::int64_t offset = 0;
  while ((first = VdifHeader::read(file, offset)) && first->is_invalid() &&
         first->frame_bytes() > first->bytes()) {
    offset += first->frame_bytes();
  }
  if (const auto found = find_vdif_header(file, offset + searched_bytes, 1)) return *found;
  if (first && first->frame_bytes() > first->bytes()) return *first;
  refuse_file(file.path(), "has no valid VDIF frame at its start; check the capture");
}

class VdifRecording final : public Recording {
 public:
  VdifRecording(const std::filesystem::path& path, const RecordingOverrides& overrides)
      : file_{path}, model_{model_header(file_)}, info_{.path = path, .format = "VDIF"} {
    check_layout();
    VdifFrames list = list_vdif_frames(file_, model_);
    if (list.frames.empty()) refuse_file(path, "stops inside its first VDIF frame; copy it again");
    if (std::ssize(list.frames) <= list.damaged) {
      refuse_file(path, "most of its VDIF frames differ from the first; it may be damaged");
    }
    info_.real_valued = !model_.is_complex();
    info_.sample_rate_hz = overrides.sample_rate_hz.value_or(model_.sample_rate_hz());
    if (info_.sample_rate_hz == 0) {
      info_.sample_rate_hz =
          static_cast<double>(frames_per_second(list, model_.frame_bytes()) * frame_samples_);
    }
    choose_threads(list, overrides);
    const double step_hz = info_.sample_rate_hz / (info_.real_valued ? 2 : 1);
    const double middle = static_cast<double>(model_.channels() - 1) / 2;
    for (int channel = 0; channel < model_.channels(); ++channel) {
      info_.center_frequency_hz.push_back((channel - middle) * step_hz);
    }
    if (!overrides.center_frequency_hz && (info_.real_valued || model_.channels() > 1)) {
      info_.warnings.emplace_back(
          "VDIF holds no sky frequency; give it with `center_frequency_hz`");
    }
    choose_levels(list.frames, overrides);
    if (!(info_.sample_rate_hz > 0)) {
      info_.samples = frame_samples_;  // so that the refusal names the rate
      return;
    }
    require_one_clock(list);
    drop_stray_times(list);
    place(list);
    if (list.damaged > 0) {
      info_.warnings.push_back(counted(list.damaged, "damaged frame") + " left out");
    }
    if (list.ends_inside_frame) info_.warnings.push_back(ends_early_warning("inside a frame"));
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  [[nodiscard]] FrameLayout frame_layout() const override {
    return {
        .encoding = encoding_, .channels = static_cast<int>(model_.channels()), .any_thread = true};
  }

  Missing read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                      std::byte* out) override {
    Missing missing;
    for (std::int64_t done = 0, count = 0; done < frames; done += count) {
      const auto [time, skipped] = std::div(first + done, frame_samples_);
      count = std::min(frames - done, frame_samples_ - skipped);
      if (const std::int64_t offset = offsets_[time * std::ssize(beams_) + group.first.beam]) {
        read_packed_frames(file_, 8 * offset + skipped * sample_bits_, sample_bits_, count,
                           out + frame_layout().bytes(group, done));
      } else {
        missing.push_back({done, count});
      }
    }
    return missing;
  }

 private:
  [[nodiscard]] std::int64_t payload_bytes() const { return model_.frame_bytes() - model_.bytes(); }
  [[nodiscard]] double frame_s() const {
    return static_cast<double>(frame_samples_) / info_.sample_rate_hz;
  }
  [[nodiscard]] double seconds_from(const VdifFrame& start, const VdifFrame& frame) const {
    return static_cast<double>(frame.second - start.second) +
           static_cast<double>(frame.frame_in_second) * frame_s() -
           static_cast<double>(start.frame_in_second) * frame_s();
  }

  void check_layout() {
    const std::int64_t bits = model_.component_bits();
    if (!model_.has_known_depth()) {
      refuse_file(info_.path,
                  fmt::format("its VDIF header claims samples of {} bits, where 1, 2, 4 "
                              "and 8 are read; it may be damaged",
                              bits));
    }
    require_dimensions(info_.path, 1, 1, model_.channels());
    sample_bits_ = bits * model_.channels() * (model_.is_complex() ? 2 : 1);
    frame_samples_ = 8 * payload_bytes() / sample_bits_;
    if (frame_samples_ * sample_bits_ != 8 * payload_bytes()) {
      refuse_file(info_.path, "its VDIF frames do not hold whole samples; it may be damaged");
    }
  }

  // By thread, leaving out the threads and tunings that only stray frames have.
  [[nodiscard]] std::map<std::int64_t, std::int64_t> tunings_of(const VdifFrames& list) const {
    std::map<std::int64_t, std::map<std::int64_t, std::int64_t>> counts;  // [thread][tuning]
    std::int64_t most = 0;
    for (const VdifFrame& frame : list.frames) {
      if (frame.in_sequence) most = std::max(most, ++counts[frame.thread][frame.tuning]);
    }
    std::map<std::int64_t, std::int64_t> tunings;
    for (const auto& [thread, by_tuning] : counts) {
      for (const auto& [tuning, count] : by_tuning) {
        if (count == 1 && most > 2) continue;
        if (tunings.emplace(thread, tuning).second) continue;
        refuse_file(info_.path,
                    fmt::format("its VDIF thread {} changes its tuning; split it there", thread));
      }
    }
    return tunings;
  }

  // A tuning is of the IF, which may rise or fall with the sky, so one centre cannot place several.
  void choose_threads(VdifFrames& list, const RecordingOverrides& overrides) {
    const std::map<std::int64_t, std::int64_t> tunings = tunings_of(list);
    list.damaged += std::ssize(list.frames);
    std::erase_if(list.frames, [&](const VdifFrame& frame) {
      return !tunings.contains(frame.thread) || tunings.at(frame.thread) != frame.tuning;
    });
    list.damaged -= std::ssize(list.frames);
    std::map<std::int64_t, std::vector<std::int64_t>> subbands;
    for (const auto& [thread, tuning] : tunings) subbands[tuning].push_back(thread);
    std::vector<std::string> choices;
    choices.reserve(subbands.size());
    for (const auto& [tuning, threads] : subbands) {
      choices.push_back(fmt::format("{}", fmt::join(threads, ",")));
    }
    const std::string wanted =
        overrides.dataset.value_or(fmt::format("{}", fmt::join(choices, ",")));
    std::set<std::int64_t> chosen_tunings, sidebands;
    for (const std::string_view name : split(wanted, ',')) {
      const auto found = tunings.find(to_integer(name).value_or(-1));
      if (found == tunings.end()) {
        refuse_choice(info_.path, "has no VDIF thread " + in_quotes(name), choices);
      }
      beams_.emplace(found->first, 0);
      chosen_tunings.insert(found->second);
      sidebands.insert(found->second % 2);
    }
    if (sidebands.size() > 1 || (chosen_tunings.size() > 1 && overrides.center_frequency_hz)) {
      refuse_choice(info_.path, "its VDIF threads have several tunings, each with its own centre",
                    choices);
    }
    (info_.real_valued ? info_.lower_sideband : encoding_.conjugate) = sidebands.contains(1);
    std::erase_if(list.frames,
                  [&](const VdifFrame& frame) { return !beams_.contains(frame.thread); });
    for (auto& [thread, beam] : beams_) {
      beam = info_.beams.size();
      info_.beams.push_back({fmt::format("thread {}", thread)});
    }
  }

  // Threads that take turns in the file were recorded together.
  void require_one_clock(const VdifFrames& list) const {
    if (list.shuffled) return;
    std::size_t jumps = 0;
    for (std::size_t i = 1; i < list.frames.size(); ++i) {
      const VdifFrame& before = list.frames[i - 1];
      const VdifFrame& frame = list.frames[i];
      if (before.thread != frame.thread && before.in_sequence && frame.in_sequence &&
          seconds_from(frame, before) > std::max(0.5, 2.5 * frame_s())) {
        ++jumps;
      }
    }
    if (jumps < 3 || 2 * jumps * beams_.size() < list.frames.size()) return;
    std::vector<std::string> threads;
    threads.reserve(beams_.size());
    for (const auto& [thread, beam] : beams_) threads.push_back(std::to_string(thread));
    refuse_choice(info_.path, "its VDIF threads were recorded together but disagree on the time",
                  threads);
  }

  // A frame that is out of sequence may fill a place among the others, but sets no start or end.
  // Leaves the frames in the order of time.
  void drop_stray_times(VdifFrames& list) const {
    std::vector<VdifFrame>& frames = list.frames;
    const std::int64_t all = std::ssize(frames);
    std::erase_if(frames, [&](const VdifFrame& frame) {
      return static_cast<double>(frame.frame_in_second * frame_samples_) >= info_.sample_rate_hz &&
             !frame.in_sequence;
    });
    const auto last = std::ranges::max(frames, {}, &VdifFrame::frame_in_second).frame_in_second;
    if (static_cast<double>(last * frame_samples_) >= info_.sample_rate_hz) {
      refuse_file(info_.path,
                  "has more VDIF frames in a second than its sample rate allows; "
                  "give the right one with `sample_rate_hz`");
    }
    std::ranges::sort(frames);
    const VdifFrame start = *std::ranges::find_if(frames, &VdifFrame::in_sequence);
    const VdifFrame end =
        *std::ranges::find_if(frames.rbegin(), frames.rend(), &VdifFrame::in_sequence);
    const double slack_s = 2.5 * frame_s();  // for an outermost frame whose neighbour is lost
    std::erase_if(frames, [&](const VdifFrame& frame) {
      return seconds_from(frame, start) > slack_s || seconds_from(end, frame) > slack_s;
    });
    list.damaged += all - std::ssize(frames);
  }

  // A time for which no thread has a frame is a gap between segments.
  void place(VdifFrames& list) {
    constexpr std::size_t most_places_per_frame = 16;
    const VdifFrame& start = list.frames.front();
    double last_s = -frame_s();
    for (const VdifFrame& frame : list.frames) {
      const double time_s = seconds_from(start, frame);
      if (time_s != last_s) {
        if (time_s > last_s + 1.5 * frame_s()) info_.segments.push_back({info_.samples, time_s});
        info_.samples += frame_samples_;
        offsets_.resize(offsets_.size() + beams_.size());
        last_s = time_s;
      }
      if (offsets_.size() > most_places_per_frame * list.frames.size()) {
        refuse_file(info_.path, "its VDIF threads have hardly any times in common; split them up");
      }
      std::int64_t& offset = offsets_[offsets_.size() - beams_.size() + beams_[frame.thread]];
      if (offset != 0) ++list.damaged;
      if (offset == 0 || frame.in_sequence) offset = frame.offset;
    }
    if (const auto second = model_.time_of(start.second)) {
      info_.start_time =
          time_after(*second, static_cast<double>(start.frame_in_second) * frame_s());
    }
  }

  void choose_levels(const std::vector<VdifFrame>& frames, const RecordingOverrides& overrides) {
    using enum SampleType::Number;
    const auto bits = static_cast<int>(model_.component_bits());
    const bool is_signed =
        overrides.datatype
            ? parse_sample_type(*overrides.datatype, info_.path).number == signed_integer &&
                  bits >= 4
            : bits >= 4 && looks_signed(frames);
    encoding_.type = {.number = is_signed ? signed_integer : unsigned_integer,
                      .component_bytes = 1,
                      .is_complex = model_.is_complex()};
    encoding_.packed_bits = bits % 8;
    encoding_.outer_level = 3.316505F;
    encoding_.offset = is_signed ? 0 : 0.5F;
  }

  // Some recorders write two's complement, with no flag. Noise then lies at both ends of the codes.
  bool looks_signed(const std::vector<VdifFrame>& frames) {
    constexpr double farthest_for_offset_binary = 85;  // even a full-scale sine has a mean of 81
    constexpr std::size_t judged = 9;
    std::size_t votes = 0;
    for (std::size_t i = 0; i < judged; ++i) {
      // With 4 bits, the upper value stands for its byte.
      const std::string codes =
          file_.read_up_to(frames[i * frames.size() / judged].offset, payload_bytes());
      double distance = 0;
      for (const char code : codes) distance += std::abs(static_cast<unsigned char>(code) - 127.5);
      if (distance > farthest_for_offset_binary * static_cast<double>(codes.size())) ++votes;
    }
    if (2 * votes < judged) return false;
    info_.warnings.emplace_back(
        "its samples are read as two's complement, since their codes crowd at both ends; give "
        "`datatype=cu8` for VDIF's offset binary");
    return true;
  }

  InputFile file_;
  VdifHeader model_;
  RecordingInfo info_;
  Encoding encoding_;
  std::int64_t sample_bits_ = 0;  // of all channels
  std::int64_t frame_samples_ = 0;
  std::map<std::int64_t, std::size_t> beams_;  // by thread
  std::vector<std::int64_t> offsets_;          // [time][beam]; 0 where a frame is missing
};

// It has no signature, but each frame gives its length, and the next ones are like it and close in
// time.
bool looks_like_vdif(const Probe& probe) {
  if (probe.is_folder) return false;
  if (lower_case(probe.path.extension().string()) == ".vdif") return true;
  const InputFile file{probe.path};
  if (!probe.has_datatype && find_vdif_header(file, 1 << 14, 2)) return true;
  const std::optional<VdifHeader> first = VdifHeader::read(file, 0);
  if (!first || first->frame_bytes() <= first->bytes()) return false;
  for (const int index : {1, 2}) {
    const std::optional<VdifHeader> next = VdifHeader::read(file, index * first->frame_bytes());
    if (!next) return index > 1;
    if (next->repeats(*first) || !next->is_like(*first) ||
        std::abs(next->second() - first->second()) > 1) {
      return false;
    }
  }
  return true;
}

std::unique_ptr<Recording> open_vdif(const std::filesystem::path& path,
                                     const RecordingOverrides& overrides) {
  return std::make_unique<VdifRecording>(path, overrides);
}

}  // namespace

extern const Format vdif_format{
    .recognises = looks_like_vdif, .open = open_vdif, .rolls_over = true, .dates_exactly = true};

}  // namespace multibeam::io
