// SDRangel's .sdriq: a header of 32 bytes, and then I and Q.
#include <boost/crc.hpp>
#include <cstring>

#include "io/recordings/format.h"
#include "io/recordings/interleaved.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

struct [[gnu::packed]] SdriqHeader {
  std::uint32_t sample_rate_hz;
  std::uint64_t center_frequency_hz;
  std::uint64_t start_time;
  std::uint32_t component_bits;
  std::uint32_t filler;
  std::uint32_t checksum;  // of the rest
};

std::optional<SdriqHeader> sdriq_header_in(std::string_view bytes) {
  SdriqHeader header{};
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  boost::crc_32_type sum;
  sum.process_bytes(bytes.data(), offsetof(SdriqHeader, checksum));
  const bool known_size = header.component_bits == 16 || header.component_bits == 24;
  return sum.checksum() == header.checksum && known_size ? std::optional{header} : std::nullopt;
}

bool looks_like_sdriq(const Probe& probe) {
  const bool named = lower_case(probe.path.extension().string()) == ".sdriq";
  return sdriq_header_in(probe.head) || (named && !probe.is_folder && !probe.has_datatype);
}

std::unique_ptr<Recording> open_sdriq(const std::filesystem::path& path,
                                      const RecordingOverrides& /*overrides*/) {
  InputFile file{path};
  const std::optional<SdriqHeader> header = sdriq_header_in(file.read_up_to(0, sizeof *header));
  if (!header) {
    refuse_file(path,
                "its .sdriq header is damaged, or from before October 2018; to read it as bare "
                "samples, give `datatype=ci16_le` and `sample_rate_hz`");
  }
  const SampleType type{SampleType::Number::signed_integer, header->component_bits == 16 ? 2 : 4};
  const std::int64_t bytes = file.size() - std::int64_t{sizeof *header};
  RecordingInfo info{.path = path,
                     .format = "SDRangel",
                     .sample_rate_hz = static_cast<double>(header->sample_rate_hz),
                     .center_frequency_hz = {static_cast<double>(header->center_frequency_hz)},
                     .beams = {Beam{}},
                     .samples = bytes / type.bytes()};
  // Seconds until August 2021, and milliseconds since.
  const std::uint64_t ticks = header->start_time;
  const std::uint64_t per_second = ticks < 100'000'000'000 ? 1 : 1000;
  const std::uint64_t seconds = ticks / per_second;
  if (ticks > 0) {
    info.start_time = time_from_unix(static_cast<double>(seconds),
                                     static_cast<double>(ticks % per_second) / 1000);
  }
  if (bytes % type.bytes() != 0) info.warnings.push_back(ends_early_warning("inside a sample"));
  return std::make_unique<InterleavedRecording>(
      std::move(file), type, std::vector<Extent>{{0, sizeof *header}}, std::move(info));
}

}  // namespace

extern const Format sdriq_format{
    .recognises = looks_like_sdriq, .open = open_sdriq, .rolls_over = true};

}  // namespace multibeam::io
