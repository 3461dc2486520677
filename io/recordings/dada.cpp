// DADA: a header of text, and then samples.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "io/error.h"
#include "io/recordings/format.h"
#include "io/recordings/frames.h"
#include "io/recordings/limits.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

class DadaHeader {
 public:
  explicit DadaHeader(const InputFile& file) : path_{file.path()} {
    constexpr std::size_t most_bytes = 1 << 20;
    const std::string head = file.read_up_to(0, most_bytes);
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

class DadaRecording final : public FramedRecording {
 public:
  DadaRecording(const std::filesystem::path& path, const RecordingOverrides& overrides)
      : file_{path}, header_{file_}, info_{.path = path, .format = "DADA", .beams = {Beam{}}} {
    describe_samples();
    describe_band();
    choose_order();
    const std::int64_t bytes = std::max<std::int64_t>(file_.size() - header_.bytes(), 0);
    info_.samples = bytes / layout_.frame_bytes() / run_frames_ * run_frames_;
    if (info_.samples * layout_.frame_bytes() != bytes) {
      info_.warnings.push_back(ends_early_warning("inside a sample"));
    }
    if (!overrides.start_time) info_.start_time = start_time();
    if (!overrides.ra_deg) info_.beams[0].ra_deg = header_.find("RA", parse_ra_deg);
    if (!overrides.dec_deg) info_.beams[0].dec_deg = header_.find("DEC", parse_angle_deg);
    if (header_.text("SOURCE") != "unset") info_.source_name = header_.text("SOURCE");
    if (header_.text("TELESCOPE") != "unset") info_.site = header_.text("TELESCOPE");
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }
  [[nodiscard]] FrameLayout frame_layout() const override { return layout_; }

  void read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                   std::byte* out) override {
    const std::int64_t frame_bytes = layout_.frame_bytes();
    if (!polarization_first_) {
      file_.read(header_.bytes() + first * frame_bytes, {out, out + frames * frame_bytes});
      return;
    }
    const std::int64_t skipped = first % run_frames_;
    const std::int64_t runs = (skipped + frames + run_frames_ - 1) / run_frames_;
    std::vector<std::byte> stored(runs * run_frames_ * frame_bytes);
    file_.read(header_.bytes() + (first - skipped) * frame_bytes, stored);
    const int sample_bytes = layout_.sample_bits / 8;
    for (std::int64_t frame = skipped; frame < skipped + frames; ++frame) {
      for (std::int64_t index = 0; index < group.streams(); ++index, out += sample_bytes) {
        const StreamIndex stream = group.stream(index);
        const std::int64_t row = frame / run_frames_ * group.streams() +
                                 stream.polarization * group.channels + stream.channel;
        std::memcpy(out, &stored[(row * run_frames_ + frame % run_frames_) * sample_bytes],
                    sample_bytes);
      }
    }
  }

 private:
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
               .sample_bits = 8 * type.bytes(),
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

  // The header does not state it.
  void choose_order() {
    const std::string instrument = header_.text("INSTRUMENT");
    if (instrument == "MKBF") {
      polarization_first_ = true;
      run_frames_ = 256;
    } else if (layout_.polarizations > 1 && layout_.channels > 1) {
      polarization_first_ = instrument == "unset";  // which the baseband package writes
      info_.warnings.push_back(fmt::format(
          "DADA does not state its order; for the instrument {} it is taken to be time, {}",
          in_quotes(instrument),
          polarization_first_ ? "polarisation, channel" : "channel, polarisation"));
    }
  }

  [[nodiscard]] std::optional<UtcTime> start_time() const {
    const std::optional<UtcTime> start = header_.find("UTC_START", parse_dada_time);
    if (!start || !(info_.sample_rate_hz > 0)) return start;
    const double frames = header_.find("OBS_OFFSET", parse_number).value_or(0) /
                          static_cast<double>(layout_.frame_bytes());
    return time_after(*start, header_.find("PICOSECONDS", parse_number).value_or(0) / 1e12 +
                                  frames / info_.sample_rate_hz);
  }

  InputFile file_;
  DadaHeader header_;
  RecordingInfo info_;
  FrameLayout layout_;
  // Stored as [polarization][channel][time], for so many frames at a time.
  bool polarization_first_ = false;
  std::int64_t run_frames_ = 1;
};

bool looks_like_dada(const Probe& probe) {
  const std::string_view text = probe.head.c_str();
  const auto holds = [&](std::string_view key) { return text.find(key) != std::string::npos; };
  return holds("HDR_SIZE") || (holds("UTC_START") && holds("TSAMP"));
}

std::unique_ptr<Recording> open_dada(const std::filesystem::path& path,
                                     const RecordingOverrides& overrides) {
  return std::make_unique<DadaRecording>(path, overrides);
}

}  // namespace

extern const Format dada_format{
    .recognises = looks_like_dada, .open = open_dada, .rolls_over = true};

}  // namespace multibeam::io
