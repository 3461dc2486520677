// IQ in RIFF or RF64 WAV files, with the extras of SDR#, SDRangel, SDR Console and KiwiSDR.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "io/recordings/file_name.h"
#include "io/recordings/format.h"
#include "io/recordings/interleaved.h"
#include "io/recordings/kiwi_clock.h"
#include "io/recordings/limits.h"
#include "io/recordings/type_check.h"
#include "io/tags.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;
using std::uint16_t;
using std::uint32_t;

constexpr std::int64_t chunk_header_bytes = 8;
constexpr std::int64_t size_wrap = std::int64_t{1} << 32;

// Little-endian; 0 past the end.
template <class Integer>
Integer field(std::string_view bytes, std::size_t offset) {
  Integer value = 0;
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

bool is_chunk_id(std::string_view id) {
  return id.size() == 4 &&
         std::ranges::all_of(id, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

class WavParser {
 public:
  WavParser(const fs::path& path, const RecordingOverrides& overrides)
      : file_{path},
        overrides_{overrides},
        info_{.path = path, .format = "WAV", .center_frequency_hz = {0}} {}

  std::unique_ptr<Recording> parse() {
    riff_end_ = chunk_header_bytes + field<uint32_t>(file_.read_up_to(4, 4), 0);
    std::int64_t at = 12;
    while (at < file_.size()) at = parse_chunk(at);
    if (frame_bytes_ == 0)
      refuse_file(
          info_.path,
          "is a WAV file with no format chunk; it is damaged or cut short, so copy it again");
    if (info_.warnings.empty() && riff_end_ > file_.size() + chunk_header_bytes)
      warn_of_missing(riff_end_);
    if (extents_.size() == 1) {
      check_sample_type(file_, extents_[0].byte_offset, info_.samples * frame_bytes_, type_,
                        overrides_.datatype.has_value(), info_);
    }
    describe();
    return std::make_unique<InterleavedRecording>(std::move(file_), type_, std::move(extents_),
                                                  std::move(info_));
  }

 private:
  // Returns where the next chunk starts.
  std::int64_t parse_chunk(std::int64_t at) {
    const std::string header = file_.read_up_to(at, chunk_header_bytes);
    const std::string id = header.substr(0, 4);
    if (header.size() < chunk_header_bytes || !is_chunk_id(id)) {
      if (at + chunk_header_bytes < std::min(riff_end_, file_.size())) {
        info_.warnings.push_back(ends_early_warning(fmt::format("it is damaged at byte {}", at)));
      }
      return file_.size();
    }
    const std::int64_t start = at + chunk_header_bytes;
    std::int64_t size = field<uint32_t>(header, 4);
    const auto body = [&] {
      return file_.read_up_to(start, std::min<std::size_t>(size, limits::wav_metadata_bytes));
    };
    if (id == "data") size = add_data(start, size);
    if (id == "fmt " && extents_.empty()) parse_format(body());
    if (id == "ds64") parse_long_sizes(body());
    if (id == "auxi") auxiliary_ = body();
    if (id == "kiwi") parse_stamp(body());
    return start + size + size % 2;
  }

  void parse_long_sizes(const std::string& body) {
    constexpr std::uint64_t largest = std::uint64_t{1} << 62U;
    riff_end_ = chunk_header_bytes +
                static_cast<std::int64_t>(std::min(field<std::uint64_t>(body, 0), largest));
    long_data_bytes_ = static_cast<std::int64_t>(std::min(field<std::uint64_t>(body, 8), largest));
    info_.format = "WAV (RF64)";
  }

  void parse_format(const std::string& body) {
    constexpr uint16_t pcm = 1, ieee_float = 3, extensible = 0xFFFE;
    const auto tag = field<uint16_t>(body, field<uint16_t>(body, 0) == extensible ? 24 : 0);
    const int channels = field<uint16_t>(body, 2);
    const int bits = field<uint16_t>(body, 14);
    if (body.size() < 16) return;
    info_.sample_rate_hz = field<uint32_t>(body, 4);
    // Narrow samples may lie in wider containers, but writers also get either number wrong.
    const int align = field<uint16_t>(body, 12);
    type_.component_bytes = std::max((bits + 7) / 8, align / std::max(channels, 1));
    if (align != 0 && align != channels * ((bits + 7) / 8) && !overrides_.datatype) {
      refuse_file(info_.path,
                  fmt::format("its header gives {} channels of {} bits, but a block align of {} "
                              "bytes; say what a value takes with `datatype`, such as {}{}{}",
                              channels, bits, align, channels % 2 == 0 ? 'c' : 'r',
                              tag == ieee_float ? 'f' : 'i', 8 * type_.component_bytes));
    }
    if (tag == pcm) {
      type_.number = type_.component_bytes == 1 ? SampleType::Number::unsigned_integer
                                                : SampleType::Number::signed_integer;
    }
    if (overrides_.datatype) {
      type_ = parse_sample_type(*overrides_.datatype, info_.path);
    } else if ((tag != pcm && (tag != ieee_float || type_.component_bytes < 4)) ||
               !type_.is_supported()) {
      refuse_file(info_.path,
                  fmt::format("has WAV format {} with {} bits; save it as PCM or floating point",
                              tag, bits));
    }
    if (type_.is_complex && channels % 2 != 0) {
      refuse_file(info_.path, fmt::format("has {} channel{}, where IQ has two; to search it as "
                                          "real samples, add `datatype=r{}{}`",
                                          channels, channels == 1 ? "" : "s",
                                          tag == ieee_float ? 'f'
                                          : bits == 8       ? 'u'
                                                            : 'i',
                                          8 * type_.component_bytes));
    }
    const int beams = type_.is_complex ? channels / 2 : channels;
    require_dimensions(info_.path, beams, 1, 1);
    info_.beams.resize(beams);
    frame_bytes_ = beams * type_.bytes();
  }

  void parse_stamp(const std::string& body) {
    constexpr std::uint8_t never_fixed = 255;
    stamps_.push_back({info_.samples, field<uint32_t>(body, 2) + 1e-9 * field<uint32_t>(body, 6),
                       field<std::uint8_t>(body, 0) != never_fixed});
    info_.format = "WAV (KiwiSDR)";
  }

  // Whether the file goes on as a WAV file should after a chunk that ends at `end`.
  [[nodiscard]] bool can_end_at(std::int64_t end) const {
    end += end % 2;
    const std::string next = file_.read_up_to(end, chunk_header_bytes);
    return next.size() < chunk_header_bytes ||
           (is_chunk_id(next.substr(0, 4)) && end + field<uint32_t>(next, 4) <= file_.size());
  }

  // Returns the true size of the chunk, which the header has wrong if it was never closed.
  std::int64_t add_data(std::int64_t start, std::int64_t size) {
    if (frame_bytes_ == 0)
      refuse_file(info_.path,
                  "has samples before its format chunk; save it again as a standard WAV file");
    const std::int64_t available = file_.size() - start;
    if (stamps_.empty() && extents_.empty()) {
      const bool is_placeholder = size == size_wrap - 1;
      if (is_placeholder) size = long_data_bytes_;
      if (!is_placeholder && size < available) size += (available - size) / size_wrap * size_wrap;
      if (size < available && (size == 0 || !can_end_at(start + size))) {
        info_.warnings.emplace_back(
            "its header was never given the final size, so the capture may have been "
            "interrupted; it is read to the end of the file");
        size = available;
      }
    }
    if (size > available) {
      warn_of_missing(std::max(start + size, riff_end_));
      size = available;
    }
    if (size >= frame_bytes_) extents_.push_back({info_.samples, start});
    info_.samples += size / frame_bytes_;
    return size;
  }

  void warn_of_missing(std::int64_t declared_end) {
    info_.warnings.push_back(
        ends_early_warning(fmt::format("it has {} of {} bytes", file_.size(), declared_end)));
  }

  void describe() {
    const NameFacts named = facts_in_name(info_.path);
    info_.start_time = named.start_time ? named.start_time : overrides_.start_time;
    if (auxiliary_.starts_with("\xFF\xFE") || auxiliary_.starts_with('<')) {
      parse_xml_auxiliary();
    } else if (!auxiliary_.empty()) {
      parse_binary_auxiliary();
    }
    // The binary chunk cannot hold more than 4.29 GHz, and "48kHz" in a name is often the rate.
    double& center_hz = info_.center_frequency_hz[0];
    const double named_hz = named.center_frequency_hz.value_or(0);
    if ((center_hz == 0 && named_hz != info_.sample_rate_hz) ||
        (named_hz >= size_wrap && center_hz < size_wrap)) {
      center_hz = named_hz;
    }
    if (!stamps_.empty()) apply_kiwi_stamps(stamps_, info_);
  }

  void parse_xml_auxiliary() {
    // SDR Console writes UTF-16 with no byte-order mark.
    const bool wide = auxiliary_.starts_with(std::string_view{"<\0", 2});
    const std::string xml = decode_text(auxiliary_, wide ? "UTF-16LE" : "UTF-8");
    const Tag definition = find_tag(xml, "Definition").value_or(Tag{});
    const auto number = [&](std::string_view key) {
      return to_number(definition.attribute(key).value_or(""));
    };
    info_.center_frequency_hz[0] = number("RadioCenterFreq").value_or(0);
    if (const auto seconds = number("UTCSeconds")) info_.start_time = time_from_unix(*seconds);
  }

  void parse_binary_auxiliary() {
    info_.center_frequency_hz[0] = field<uint32_t>(auxiliary_, 32);
    const auto part = [&](std::size_t index) { return field<uint16_t>(auxiliary_, 2 * index); };
    const auto clock = time_from_date(part(0), part(1), part(3),
                                      3600.0 * part(4) + 60 * part(5) + part(6) + 1e-3 * part(7));
    if (!clock) return;
    // Some programs store local time, so it only refines a start that is known to be UTC.
    if (!info_.start_time) {
      info_.zoneless_start = clock;
      std::string reading = iso_text(*clock);
      reading.pop_back();
      info_.warnings.push_back(fmt::format(
          "its clock read {}, in a zone that it does not state, so it has no date; give "
          "`start_time` with the zone, or with Z for UTC",
          reading));
    } else if (std::abs(seconds_between(*info_.start_time, *clock)) <= 60) {
      info_.start_time = clock;
    }
  }

  InputFile file_;
  const RecordingOverrides& overrides_;
  RecordingInfo info_;
  SampleType type_;
  std::int64_t frame_bytes_ = 0;
  std::int64_t riff_end_ = 0;
  std::int64_t long_data_bytes_ = 0;
  std::vector<Extent> extents_;
  std::vector<KiwiStamp> stamps_;
  std::string auxiliary_;
};

bool looks_like_wav(const Probe& probe) {
  const std::string_view head = probe.head;
  return (head.starts_with("RIFF") || head.starts_with("RF64") || head.starts_with("BW64")) &&
         head.size() >= 12 && head.substr(8, 4) == "WAVE";
}

std::unique_ptr<Recording> open_wav(const fs::path& path, const RecordingOverrides& overrides) {
  return WavParser{path, overrides}.parse();
}

}  // namespace

extern const Format wav_format{.recognises = looks_like_wav, .open = open_wav, .rolls_over = true};

}  // namespace multibeam::io
