// DADA: a header of text, and then samples.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "io/error.h"
#include "io/recordings/format.h"
#include "io/recordings/frames.h"
#include "io/recordings/interleaved.h"
#include "io/recordings/limits.h"
#include "io/recordings/runs.h"
#include "io/recordings/type_check.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

class DadaHeader {
 public:
  static constexpr std::int64_t most_bytes = 1 << 20;

  DadaHeader(std::filesystem::path path, const std::string& head) : path_{std::move(path)} {
    // A header that is full has no zero at its end, so its own size says where the samples start.
    parse(head);
    bytes_ = integer("HDR_SIZE", 1, most_bytes, 4096);
    parse(head.substr(0, bytes_));
  }

  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

  [[nodiscard]] std::string text(const std::string& key) const {
    return values_.contains(key) ? values_.at(key) : "";
  }

  template <class Value>
  std::optional<Value> find(const std::string& key, Value (*read)(std::string_view)) const {
    if (text(key).empty() || text(key) == "unset") return std::nullopt;
    try {
      return read(text(key));
    } catch (const InputError& error) {
      refuse_file(path_, fmt::format("{} in its DADA header: {}", key, error.what()));
    }
  }

  [[nodiscard]] std::int64_t integer(const std::string& key, std::int64_t least, std::int64_t most,
                                     std::optional<std::int64_t> if_absent = {}) const {
    const std::optional<std::int64_t> given = find(key, parse_integer);
    const std::int64_t value = given.value_or(if_absent.value_or(least - 1));
    if (value >= least && value <= most) return value;
    refuse_file(path_, fmt::format("its DADA header needs {} from {} to {}", key, least, most));
  }

 private:
  void parse(const std::string& head) {
    values_.clear();
    for (std::string_view line : split(head.c_str(), '\n')) {
      line = line.substr(0, line.find('#'));
      const std::size_t gap = line.find_first_of(" \t");
      if (gap != std::string_view::npos)
        values_.emplace(line.substr(0, gap), trim(line.substr(gap)));
    }
  }

  std::filesystem::path path_;
  std::int64_t bytes_ = 0;
  std::map<std::string, std::string> values_;
};

// "2013-07-02-01:37:40"
UtcTime parse_dada_time(std::string_view text) {
  constexpr std::size_t date_letters = 10;
  std::string iso{text};
  if (iso.size() > date_letters && iso[date_letters] == '-') iso[date_letters] = 'T';
  return parse_time(iso);
}

bool starts_with_dada_header(const std::string& head) {
  const std::string_view text = head.c_str();
  const auto holds = [&](std::string_view key) { return text.find(key) != std::string::npos; };
  return holds("HDR_SIZE") || (holds("UTC_START") && holds("TSAMP"));
}

struct DadaOrder {
  std::string_view name;
  // Stored as [polarization][channel][time], for so many frames at a time; 0 for plain frames.
  std::int64_t run_frames = 0;
  bool offset_binary = false;
  bool swaps_pairs = false;  // of samples in time
};

// The instruments are as DSPSR unpacks them. The baseband package writes "unset".
constexpr std::array dada_orders{
    DadaOrder{"tfp"},
    DadaOrder{"tpf", 1},
    DadaOrder{"unset", 1},
    DadaOrder{"caspsr", 4},
    DadaOrder{"mkbf", 256},
    DadaOrder{.name = "mkbfro", .run_frames = 256, .swaps_pairs = true},
    DadaOrder{.name = "uwb", .run_frames = 2048, .offset_binary = true}};

class DadaRecording final : public Recording {
 public:
  DadaRecording(const std::filesystem::path& path, const RecordingOverrides& overrides)
      : file_{path},
        header_{path, file_.read_up_to(0, DadaHeader::most_bytes)},
        info_{.path = path, .format = "DADA", .beams = {Beam{}}} {
    describe_samples();
    describe_band();
    choose_order(overrides);
    if (order_.run_frames == 1 && (layout_.polarizations == 1 || layout_.channels == 1)) {
      order_.run_frames = 0;
    }
    SampleType& type = layout_.encoding.type;
    if (order_.offset_binary) type.number = SampleType::Number::unsigned_integer;
    type = retyped(type, overrides, path);
    if (!overrides.start_time) info_.start_time = start_time(header_);
    list_extents(overrides.start_time.has_value());
    const std::int64_t unbroken = extents_.size() > 1 ? extents_[1].sample_start : info_.samples;
    check_sample_type(file_, header_.bytes(), unbroken * layout_.frame_bytes(), type,
                      overrides.datatype.has_value(), info_);
    if (!overrides.ra_deg) info_.beams[0].ra_deg = header_.find("RA", parse_ra_deg);
    if (!overrides.dec_deg) info_.beams[0].dec_deg = header_.find("DEC", parse_angle_deg);
    if (header_.text("SOURCE") != "unset") info_.source_name = header_.text("SOURCE");
    if (header_.text("TELESCOPE") != "unset") info_.site = header_.text("TELESCOPE");
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }
  [[nodiscard]] FrameLayout frame_layout() const override { return layout_; }

  Missing read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                      std::byte* out) override {
    const std::int64_t frame_bytes = layout_.frame_bytes();
    for_each_run(
        extents_, first, frames, [&](const Extent& extent, auto skipped, auto done, auto count) {
          const std::span part{out + done * frame_bytes, out + (done + count) * frame_bytes};
          if (order_.run_frames == 0)
            return file_.read(extent.byte_offset + skipped * frame_bytes, part);
          read_runs(group, extent.byte_offset, skipped, part);
        });
    return {};
  }

 private:
  void read_runs(const StreamGroup& group, std::int64_t offset, std::int64_t first,
                 std::span<std::byte> out) const {
    const std::int64_t frame_bytes = layout_.frame_bytes();
    const std::int64_t run = order_.run_frames;
    const std::int64_t skipped = first % run;
    const std::int64_t end = skipped + std::ssize(out) / frame_bytes;
    std::vector<std::byte> stored((end + run - 1) / run * run * frame_bytes);
    file_.read(offset + (first - skipped) * frame_bytes, stored);
    const int bytes = layout_.encoding.type.bytes();
    std::byte* next = out.data();
    for (std::int64_t frame = skipped; frame < end; ++frame) {
      const std::int64_t at =
          frame / run * run * group.streams() + (frame % run ^ (order_.swaps_pairs ? 1 : 0));
      for (std::int64_t channel = 0; channel < group.channels; ++channel) {
        for (std::int64_t row = channel; row < group.streams(); row += group.channels) {
          next = std::copy_n(&stored[(at + row * run) * bytes], bytes, next);
        }
      }
    }
  }

  // A file may hold several headers, each with FILE_SIZE bytes after it. That size is often wrong,
  // so it counts only where another header bears it out.
  void list_extents(bool start_is_given) {
    const std::int64_t size = to_integer(header_.text("FILE_SIZE")).value_or(0);
    const auto head_at = [&](std::int64_t at) { return file_.read_up_to(at, header_.bytes()); };
    std::int64_t stride = size > 0 && size < file_.size() ? header_.bytes() + size : 0;
    if (stride == 0 || (!starts_with_dada_header(head_at(stride)) &&
                        !starts_with_dada_header(head_at(2 * stride)))) {
      stride = std::max(file_.size(), header_.bytes());
    }
    const std::int64_t run = std::max<std::int64_t>(order_.run_frames, 1);
    for (std::int64_t at = 0; at < file_.size(); at += stride) {
      const std::int64_t bytes = std::min(stride, file_.size() - at) - header_.bytes();
      const std::int64_t frames =
          std::max<std::int64_t>(bytes, 0) / layout_.frame_bytes() / run * run;
      if (at + stride >= file_.size() && frames * layout_.frame_bytes() != bytes) {
        info_.warnings.push_back(ends_early_warning("inside a sample"));
      }
      if (at > 0 && frames == 0) break;
      if (const std::string head = head_at(at); at > 0 && starts_with_dada_header(head)) {
        follow(DadaHeader{info_.path, head}, at, start_is_given);
      }
      extents_.push_back({info_.samples, at + header_.bytes()});
      info_.samples += frames;
    }
  }

  // A later header may show a gap.
  void follow(const DadaHeader& later, std::int64_t offset, bool start_is_given) {
    for (const char* key : {"HDR_SIZE", "NBIT", "NDIM", "NPOL", "NCHAN", "TSAMP", "FREQ", "BW",
                            "INSTRUMENT", "SOURCE"}) {
      if (later.text(key) == header_.text(key)) continue;
      refuse_file(info_.path, fmt::format("its DADA header at byte {} has another {} than the "
                                          "first; split the file there",
                                          offset, key));
    }
    if (!(info_.sample_rate_hz > 0)) return;
    double time_s = offset_s(later) - offset_s(header_);
    if (later.text("UTC_START") != header_.text("UTC_START") && !start_is_given) {
      const std::optional<UtcTime> start = start_time(later);
      if (start && info_.start_time) time_s = seconds_between(*info_.start_time, *start);
    }
    if ((time_s - time_span_s(info_)) * info_.sample_rate_hz > 0.5) {
      info_.segments.push_back({info_.samples, time_s});
    }
  }

  void describe_samples() {
    const std::int64_t bits = std::abs(header_.integer("NBIT", -64, 64));
    if (bits != 8 && bits != 16 && bits != 32) {
      refuse_file(info_.path, fmt::format("has DADA samples of {} bits, whose coding is its "
                                          "instrument's own; 8, 16 and 32 bits are read",
                                          bits));
    }
    const std::string state = lower_case(header_.text("STATE"));
    if (!state.empty() && state != "nyquist" && state != "analytic" && state != "unset") {
      refuse_power(info_.path, "DADA in the state " + in_quotes(state));
    }
    const SampleType type{
        .number = bits == 32 ? SampleType::Number::floating : SampleType::Number::signed_integer,
        .component_bytes = static_cast<int>(bits / 8),
        .is_complex = header_.integer("NDIM", 1, 2, 1) == 2};
    layout_ = {.encoding = {type},
               .polarizations = static_cast<int>(header_.integer("NPOL", 1, 2)),
               .channels = static_cast<int>(header_.integer("NCHAN", 1, limits::channels, 1)),
               .any_thread = true};
    info_.real_valued = !type.is_complex;
    info_.polarizations = layout_.polarizations;
  }

  void describe_band() {
    const double sample_us = header_.find("TSAMP", parse_number).value_or(0);
    const double width_hz = header_.find("BW", parse_number).value_or(0) * 1e6 / layout_.channels;
    const double middle_hz = header_.find("FREQ", parse_number).value_or(0) * 1e6;
    // TSAMP is rounded when written, so the width is the better figure where they agree.
    const double band_rate_hz = std::abs(width_hz) * (info_.real_valued ? 2 : 1);
    const bool agree = std::abs(band_rate_hz * sample_us / 1e6 - 1) < 1e-5;
    info_.sample_rate_hz = agree || sample_us == 0 ? band_rate_hz : 1e6 / sample_us;
    for (int channel = 0; channel < layout_.channels; ++channel) {
      const double place = channel + (info_.real_valued ? 0 : 0.5) - layout_.channels / 2.0;
      info_.center_frequency_hz.push_back(middle_hz + place * width_hz);
    }
    (info_.real_valued ? info_.lower_sideband : layout_.encoding.conjugate) = width_hz < 0;
  }

  // The order is the instrument's own, and few headers state it.
  void choose_order(const RecordingOverrides& overrides) {
    const auto choose = [&](std::string_view name) {
      const auto* const found = std::ranges::find(dada_orders, lower_case(name), &DadaOrder::name);
      if (found != dada_orders.end()) order_ = *found;
      return found != dada_orders.end();
    };
    constexpr std::string_view choices =
        "TFP (time, channel, polarisation), TPF, CASPSR, MKBF, MKBFRo or UWB";
    if (overrides.sample_order) {
      if (choose(*overrides.sample_order)) return;
      throw InputError{
          fmt::format("`sample_order` is {}, not {}", choices, in_quotes(*overrides.sample_order))};
    }
    const std::string instrument = header_.text("INSTRUMENT");
    const std::string name = lower_case(instrument);
    const std::string stated = lower_case(header_.text("ORDER"));
    if (name != "unset" && choose(name)) return;
    if (choose(stated == "unset" ? "" : stated) || choose(name)) return;
    // With one of the two axes, all orders that have time first are the same.
    const bool time_first = name.empty() || name == "asterix" || name == "edd" || stated == "tf" ||
                            stated == "tp" || (stated == "ftp" && layout_.channels == 1);
    if (layout_.polarizations * layout_.channels == 1 ||
        (time_first && (layout_.polarizations == 1 || layout_.channels == 1))) {
      return;
    }
    refuse_file(info_.path,
                fmt::format("the order of DADA samples from the INSTRUMENT {} is not known; give "
                            "`sample_order` as {}",
                            in_quotes(instrument), choices));
  }

  // From UTC_START to the first sample after a header.
  [[nodiscard]] double offset_s(const DadaHeader& header) const {
    const double frames = header.find("OBS_OFFSET", parse_number).value_or(0) /
                          static_cast<double>(layout_.frame_bytes());
    return header.find("PICOSECONDS", parse_number).value_or(0) / 1e12 +
           frames / info_.sample_rate_hz;
  }

  [[nodiscard]] std::optional<UtcTime> start_time(const DadaHeader& header) const {
    const std::optional<UtcTime> start = header.find("UTC_START", parse_dada_time);
    return start && info_.sample_rate_hz > 0 ? time_after(*start, offset_s(header)) : start;
  }

  InputFile file_;
  DadaHeader header_;
  RecordingInfo info_;
  FrameLayout layout_;
  DadaOrder order_;
  std::vector<Extent> extents_;
};

bool looks_like_dada(const Probe& probe) { return starts_with_dada_header(probe.head); }

std::unique_ptr<Recording> open_dada(const std::filesystem::path& path,
                                     const RecordingOverrides& overrides) {
  return std::make_unique<DadaRecording>(path, overrides);
}

}  // namespace

extern const Format dada_format{
    .recognises = looks_like_dada, .open = open_dada, .rolls_over = true, .dates_exactly = true};

}  // namespace multibeam::io
