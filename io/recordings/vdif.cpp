// VDIF: frames of several threads in any order, each with a binary header.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "io/recordings/format.h"
#include "io/recordings/sample_type.h"
#include "io/recordings/vdif_header.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

struct VdifFrame {
  std::int64_t second = 0;
  std::int64_t frame_in_second = 0;
  std::int64_t thread = 0;
  std::int64_t offset = 0;  // of its samples
  auto operator<=>(const VdifFrame&) const = default;
};

// A frame that is marked invalid may have any header, but for its length.
VdifHeader first_valid_header(const InputFile& file) {
  for (std::int64_t offset = 0; const auto header = VdifHeader::read(file, offset);) {
    if (header->frame_bytes() <= header->bytes()) break;
    if (!header->is_invalid()) return *header;
    offset += header->frame_bytes();
  }
  refuse_file(file.path(), "has no valid VDIF frame at its start; check the capture");
}

class VdifRecording final : public Recording {
 public:
  VdifRecording(const std::filesystem::path& path, const RecordingOverrides& overrides)
      : file_{path}, first_{first_valid_header(file_)}, info_{.path = path, .format = "VDIF"} {
    check_layout();
    const std::vector<VdifFrame> frames = list_frames();
    info_.sample_rate_hz = overrides.sample_rate_hz.value_or(rate_hz_of(frames));
    info_.real_valued = !first_.is_complex();
    info_.lower_sideband = info_.real_valued && first_.is_lower_sideband();
    const double step_hz = info_.sample_rate_hz / (info_.real_valued ? 2 : 1);
    const double middle = static_cast<double>(first_.channels() - 1) / 2;
    for (int channel = 0; channel < first_.channels(); ++channel) {
      info_.center_frequency_hz.push_back((channel - middle) * step_hz);
    }
    if (!overrides.center_frequency_hz && (info_.real_valued || first_.channels() > 1)) {
      info_.warnings.emplace_back(
          "VDIF holds no sky frequency; give it with `center_frequency_hz`");
    }
    place(frames);
    choose_levels(frames.front(), overrides);
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  void read(StreamIndex stream, std::int64_t first, std::span<Sample> out) override {
    const std::int64_t bits = first_.component_bits();
    const float sign = first_.is_lower_sideband() ? -1 : 1;
    while (!out.empty()) {
      const std::int64_t skipped = first % frame_samples_;
      const std::span part = out.first(std::min(std::ssize(out), frame_samples_ - skipped));
      const auto offset = offsets_[first / frame_samples_ * std::ssize(info_.beams) + stream.beam];
      first += std::ssize(part);
      out = out.subspan(part.size());
      if (offset == 0) {
        std::ranges::fill(part, missing_sample);
        continue;
      }
      const std::int64_t first_bit = skipped * sample_bits_;
      payload_.resize((first_bit % 8 + std::ssize(part) * sample_bits_ + 7) / 8);
      file_.read(offset + first_bit / 8, payload_);
      const auto level_at = [&](std::int64_t bit) {
        return levels_[static_cast<unsigned>(payload_[bit / 8]) >> bit % 8 & (levels_.size() - 1)];
      };
      std::int64_t bit = first_bit % 8 + stream.channel * sample_bits_ / first_.channels();
      for (Sample& sample : part) {
        sample = {level_at(bit), info_.real_valued ? 0 : sign * level_at(bit + bits)};
        bit += sample_bits_;
      }
    }
  }

 private:
  [[nodiscard]] std::int64_t payload_bytes() const { return first_.frame_bytes() - first_.bytes(); }

  void check_layout() {
    const std::int64_t bits = first_.component_bits();
    if (bits > 8 || !std::has_single_bit(static_cast<unsigned>(bits))) {
      refuse_file(info_.path,
                  fmt::format("its VDIF header claims samples of {} bits, where 1, 2, 4 "
                              "and 8 are read; it may be damaged",
                              bits));
    }
    require_dimensions(info_.path, 1, 1, first_.channels());
    sample_bits_ = bits * first_.channels() * (first_.is_complex() ? 2 : 1);
    frame_samples_ = 8 * payload_bytes() / sample_bits_;
    if (frame_samples_ * sample_bits_ != 8 * payload_bytes()) {
      refuse_file(info_.path, "its VDIF frames do not hold whole samples; it may be damaged");
    }
  }

  // In the order of time. There is at least one.
  std::vector<VdifFrame> list_frames() {
    const std::int64_t count = file_.size() / first_.frame_bytes();
    std::vector<VdifFrame> frames;
    std::int64_t unlike = 0;
    for (std::int64_t index = 0; index < count; ++index) {
      const std::int64_t offset = index * first_.frame_bytes();
      const std::optional<VdifHeader> header = VdifHeader::read(file_, offset);
      if (header && header->is_invalid()) continue;
      if (!header || !header->is_like(first_)) {
        ++unlike;
        continue;
      }
      frames.push_back({header->second(), header->frame_in_second(), header->thread(),
                        offset + header->bytes()});
    }
    if (count == 0) refuse_file(info_.path, "stops inside its first VDIF frame; copy it again");
    if (std::ssize(frames) <= unlike) {
      refuse_file(info_.path, "most of its VDIF frames differ from the first; it may be damaged");
    }
    if (unlike > 0) {
      info_.warnings.push_back(counted(unlike, "frame") + " with another layout left out");
    }
    if (file_.size() % first_.frame_bytes() != 0) {
      info_.warnings.push_back(ends_early_warning("inside a frame"));
    }
    std::ranges::sort(frames);
    return frames;
  }

  // Without a rate in the header, the frames must count up to the end of a second.
  [[nodiscard]] double rate_hz_of(const std::vector<VdifFrame>& frames) const {
    if (first_.sample_rate_hz() > 0 || frames.front().second == frames.back().second) {
      return first_.sample_rate_hz();
    }
    const auto last = std::ranges::max(frames, {}, &VdifFrame::frame_in_second).frame_in_second;
    return static_cast<double>((last + 1) * frame_samples_);
  }

  // A time for which no thread has a frame is a gap between segments.
  void place(const std::vector<VdifFrame>& frames) {
    constexpr std::size_t most_places_per_frame = 16;
    std::map<std::int64_t, std::size_t> beams;
    for (const VdifFrame& frame : frames) beams.emplace(frame.thread, 0);
    for (auto& [thread, beam] : beams) {
      beam = info_.beams.size();
      info_.beams.push_back({fmt::format("thread {}", thread)});
    }
    if (!(info_.sample_rate_hz > 0)) {
      info_.samples = frame_samples_;  // so that the refusal names the rate
      return;
    }
    const double frame_s = static_cast<double>(frame_samples_) / info_.sample_rate_hz;
    const VdifFrame& start = frames.front();
    double last_s = -frame_s;
    for (const VdifFrame& frame : frames) {
      const double in_second_s = static_cast<double>(frame.frame_in_second) * frame_s;
      if (in_second_s >= 1) {
        refuse_file(info_.path,
                    "has more VDIF frames in a second than its sample rate allows; "
                    "give the right one with `sample_rate_hz`");
      }
      const double time_s = static_cast<double>(frame.second - start.second) + in_second_s -
                            static_cast<double>(start.frame_in_second) * frame_s;
      if (time_s != last_s) {
        if (time_s > last_s + 1.5 * frame_s) info_.segments.push_back({info_.samples, time_s});
        info_.samples += frame_samples_;
        offsets_.resize(offsets_.size() + beams.size());
        last_s = time_s;
      }
      if (offsets_.size() > most_places_per_frame * frames.size()) {
        refuse_file(info_.path, "its VDIF threads have hardly any times in common; split them up");
      }
      offsets_[offsets_.size() - beams.size() + beams[frame.thread]] = frame.offset;
    }
    if (const auto second = first_.time_of(start.second)) {
      info_.start_time = time_after(*second, static_cast<double>(start.frame_in_second) * frame_s);
    }
  }

  void choose_levels(const VdifFrame& frame, const RecordingOverrides& overrides) {
    constexpr float outer_level = 3.316505F;
    const std::int64_t bits = first_.component_bits();
    if (bits <= 2) {
      levels_ = bits == 1 ? std::vector{-1.0F, 1.0F}
                          : std::vector{-outer_level, -1.0F, 1.0F, outer_level};
      return;
    }
    const int codes = 1 << bits;
    const bool is_signed = overrides.datatype
                               ? parse_sample_type(*overrides.datatype, info_.path).number ==
                                     SampleType::Number::signed_integer
                               : bits == 8 && looks_signed(frame);
    for (int code = 0; code < codes; ++code) {
      const int level = (is_signed ? code ^ codes / 2 : code) - codes / 2;
      levels_.push_back(static_cast<float>(level) + (bits == 8 && !is_signed ? 0.5F : 0));
    }
  }

  // Some recorders write two's complement, with no flag. Noise then lies at both ends of the codes.
  bool looks_signed(const VdifFrame& frame) {
    constexpr double farthest_for_offset_binary = 85;  // even a full-scale sine has a mean of 81
    const std::string codes = file_.read_up_to(frame.offset, payload_bytes());
    double distance = 0;
    for (const char code : codes) distance += std::abs(static_cast<unsigned char>(code) - 127.5);
    if (distance <= farthest_for_offset_binary * static_cast<double>(codes.size())) return false;
    info_.warnings.emplace_back(
        "its samples are read as two's complement, since their codes crowd at 0 and 255; give "
        "`datatype=cu8` for VDIF's offset binary");
    return true;
  }

  InputFile file_;
  VdifHeader first_;
  RecordingInfo info_;
  std::int64_t sample_bits_ = 0;  // of all channels
  std::int64_t frame_samples_ = 0;
  std::vector<std::int64_t> offsets_;  // [time][thread]; 0 where a frame is missing
  std::vector<float> levels_;          // by code
  std::vector<std::byte> payload_;
};

// It has no signature, but each frame gives its length, and the next ones are like it and close in
// time.
bool looks_like_vdif(const Probe& probe) {
  if (probe.is_folder) return false;
  if (lower_case(probe.path.extension().string()) == ".vdif") return true;
  const InputFile file{probe.path};
  const std::optional<VdifHeader> first = VdifHeader::read(file, 0);
  if (!first || first->frame_bytes() <= first->bytes()) return false;
  for (const int index : {1, 2}) {
    const std::optional<VdifHeader> next = VdifHeader::read(file, index * first->frame_bytes());
    if (!next) return index > 1;
    const bool repeats = next->thread() == first->thread() && next->second() == first->second() &&
                         next->frame_in_second() == first->frame_in_second();
    if (repeats || !next->is_like(*first) || std::abs(next->second() - first->second()) > 1) {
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

extern const Format vdif_format{.recognises = looks_like_vdif, .open = open_vdif};

}  // namespace multibeam::io
