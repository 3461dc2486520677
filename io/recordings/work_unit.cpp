// SETI@home work units: a text header, then samples of 2 to 16 bits.
#include "io/recordings/work_unit.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>

#include "io/recordings/format.h"
#include "io/recordings/limits.h"
#include "io/recordings/sample_type.h"
#include "io/tags.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

constexpr double degrees_per_hour = 15;

// The value of half a sample.
float level(unsigned code, int bits_per_sample) {
  constexpr std::array two_bit_levels{-3.335875F, -1.0F, 1.0F, 3.335875F};
  if (bits_per_sample == 2) return code == 0 ? -1 : 1;
  if (bits_per_sample == 4) return two_bit_levels.at(code);
  return static_cast<float>(code) - 7.5F;
}

// The bytes of the samples, which follow the header.
std::vector<std::uint8_t> read_data(const InputFile& file, const std::string& head,
                                    const WorkUnitHeader& header) {
  const std::size_t header_end = head.find("</workunit_header>");
  const auto tag = find_tag(std::string_view{head}.substr(header_end), "data");
  if (!tag)
    refuse_file(file.path(), "has a work unit's header but no samples; fetch the unit again");
  const std::int64_t start = tag->attributes.data() + tag->attributes.size() + 1 - head.data();
  const std::size_t needed = (header.samples * header.bits_per_sample + 15) / 16 * 2;
  const std::string_view encoding = tag->attribute("encoding").value_or("x-setiathome");
  std::vector<std::uint8_t> bytes;
  if (encoding == "x-setiathome") {
    // '<' and '/' are digits of this encoding, but lower-case letters are not.
    const std::string body = file.read_up_to(start, 2 * needed + 64);
    const std::size_t end = body.find("</data");
    bytes = decode_six_bit(std::string_view{body}.substr(0, end));
    // Some splitters left out the last, partial group, so the closing tag supplies those samples.
    if (bytes.size() < needed && bytes.size() + 3 > needed) bytes = decode_six_bit(body);
  } else if (encoding == "sun_binary" || encoding == "binary") {
    const std::string body = file.read_up_to(start, needed);
    bytes.assign(body.begin(), body.end());
  } else {
    refuse_file(
        file.path(),
        fmt::format("has samples in the encoding {}; only x-setiathome and sun_binary are read",
                    in_quotes(encoding)));
  }
  if (bytes.size() < needed) {
    refuse_file(file.path(),
                fmt::format("is cut short: it has {} of the work unit's {} samples; fetch it again",
                            bytes.size() * 8 / header.bits_per_sample, header.samples));
  }
  return bytes;
}

class WorkUnit : public ComputedRecording {
 public:
  explicit WorkUnit(const fs::path& path) {
    const InputFile file{path};
    const std::string head = file.read_up_to(0, limits::work_unit_header_bytes);
    if (find_tag(std::string_view{head}.substr(0, head.find("<workunit_header")), "result")) {
      refuse_file(path, "is the result of a search, with no samples; name the work unit itself");
    }
    const WorkUnitHeader header = parse_work_unit_header(head, path.string());
    bits_ = header.bits_per_sample;
    if (bits_ < 2 || bits_ > 16 || !std::has_single_bit(static_cast<unsigned>(bits_))) {
      refuse_file(path,
                  fmt::format("has {} bits a sample; a work unit must have 2, 4, 8 or 16", bits_));
    }
    bytes_ = read_data(file, head, header);
    info_ = work_unit_info(header);
    info_.path = path;
    // Work units store the conjugate of ordinary IQ.
    const unsigned half = bits_ / 2;
    for (unsigned code = 0; bits_ < 16 && code < 1U << bits_; ++code) {
      samples_by_code_.at(code) = {level(code >> half, bits_), -level(code % (1U << half), bits_)};
    }
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

 private:
  void compute(StreamIndex /*stream*/, std::int64_t first, std::span<Sample> out) override {
    if (bits_ == 16) {  // as signed bytes, I then Q, these are ordinary IQ
      decode_samples({SampleType::Number::signed_integer, 1},
                     std::as_bytes(std::span{bytes_}).data() + 2 * first, 2, out);
      return;
    }
    // Big-endian 16-bit words hold samples from their low bits up.
    const std::uint8_t* const bytes = bytes_.data();
    const unsigned mask = (1U << bits_) - 1;
    std::size_t bit = first * bits_;
    for (Sample& sample : out) {
      sample = samples_by_code_[bytes[(bit / 8) ^ 1U] >> bit % 8 & mask];
      bit += bits_;
    }
  }

  RecordingInfo info_;
  int bits_ = 0;
  std::vector<std::uint8_t> bytes_;
  std::array<Sample, 256> samples_by_code_{};
};

bool looks_like_work_unit(const Probe& probe) {
  return probe.head.find("<workunit") != std::string::npos;
}

std::unique_ptr<Recording> open_work_unit(const fs::path& path,
                                          const RecordingOverrides& /*overrides*/) {
  return std::make_unique<WorkUnit>(path);
}

}  // namespace

extern const Format work_unit_format{looks_like_work_unit, open_work_unit};

double share_below_center(const RecordingInfo& info) {
  return 0.5 / static_cast<double>(info.work_unit ? info.work_unit->ifft_len : 1);
}

std::optional<std::string> piece_name(const RecordingInfo& info) {
  return info.work_unit ? std::optional{info.work_unit->name} : std::nullopt;
}

Beam beam_at(const WorkUnitHeader& header, double time_s) {
  const Pointing pointing = pointing_at(header, time_s);
  return {.ra_deg = pointing.ra_hours * degrees_per_hour, .dec_deg = pointing.dec_deg};
}

RecordingInfo work_unit_info(const WorkUnitHeader& header) {
  RecordingInfo info{.format = "SETI@home work unit",
                     .sample_rate_hz = header.sample_rate_hz,
                     .center_frequency_hz = {header.base_hz},
                     .beams = {Beam{}},
                     .samples = header.samples,
                     .start_time = time_from_mjd(header.julian_date - julian_date_of_mjd_zero),
                     .source_name = header.name};
  info.slew_deg_s = header.angle_range_deg / time_span_s(info);
  if (header.beam_width_deg > 0) info.beam_width_deg = header.beam_width_deg;
  if (!header.pointings.empty()) info.beams[0] = beam_at(header, 0);
  info.work_unit = header;
  return info;
}

void align_work_unit_header(RecordingInfo& info) {
  if (!info.work_unit) return;
  WorkUnitHeader& header = *info.work_unit;
  const RecordingInfo stated = work_unit_info(header);
  header.center_hz += info.center_frequency_hz[0] - header.base_hz;
  header.base_hz = info.center_frequency_hz[0];
  header.sample_rate_hz = info.sample_rate_hz;
  header.beam_width_deg = info.beam_width_deg.value_or(header.beam_width_deg);
  if (info.slew_deg_s != stated.slew_deg_s || info.sample_rate_hz != stated.sample_rate_hz) {
    header.angle_range_deg = info.slew_deg_s * time_span_s(info);
  }
  if (info.start_time && info.start_time != stated.start_time) {
    const double later_days =
        to_mjd(*info.start_time) + julian_date_of_mjd_zero - header.julian_date;
    header.julian_date += later_days;
    for (Pointing& pointing : header.pointings) pointing.julian_date += later_days;
  }
  const Beam& beam = info.beams[0];
  for (Pointing& pointing : header.pointings) {
    if (beam.ra_deg && beam.ra_deg != stated.beams[0].ra_deg)
      pointing.ra_hours = *beam.ra_deg / degrees_per_hour;
    if (beam.dec_deg && beam.dec_deg != stated.beams[0].dec_deg) pointing.dec_deg = *beam.dec_deg;
  }
}

}  // namespace multibeam::io
