#include "io/recordings/foreign.h"

#include <array>
#include <boost/crc.hpp>
#include <cstring>

namespace multibeam::io {
namespace {

using Words = std::array<std::uint32_t, 8>;

std::optional<Words> words_at(const InputFile& file, std::int64_t offset) {
  const std::string bytes = file.read_up_to(offset, sizeof(Words));
  if (bytes.size() < sizeof(Words)) return std::nullopt;
  Words words{};
  std::memcpy(words.data(), bytes.data(), sizeof words);
  return words;
}

// It has no signature, but each frame gives its length, and the next has the same length, epoch and
// station, in the same second or the next, under another number or thread.
bool is_vdif(const InputFile& file, Words frame) {
  const std::int64_t frame_bytes = 8 * std::int64_t{frame[2] & 0xFFFFFFU};
  if (frame_bytes <= std::int64_t{sizeof frame}) return false;
  for (const std::int64_t offset : {frame_bytes, 2 * frame_bytes}) {
    const std::optional<Words> next = words_at(file, offset);
    if (!next) return offset > frame_bytes;
    constexpr std::uint32_t seconds = 0x3FFFFFFF, epoch = 0x3F000000, station = 0xFFFF;
    if (*next == frame || (*next)[2] != frame[2] || (((*next)[0] - frame[0]) & seconds) > 1 ||
        (((*next)[1] ^ frame[1]) & epoch) != 0 || (((*next)[3] ^ frame[3]) & station) != 0) {
      return false;
    }
    frame = *next;
  }
  return true;
}

// Its header ends in a checksum of itself.
bool is_sdrangel(const Words& header) {
  boost::crc_32_type sum;
  sum.process_bytes(header.data(), sizeof header - sizeof header.back());
  return sum.checksum() == header.back() && (header[5] == 16 || header[5] == 24);
}

}  // namespace

std::optional<ForeignFormat> foreign_format_of(const InputFile& file) {
  constexpr std::string_view convert = "convert its voltages to SigMF, GUPPI RAW or HDF5";
  const std::string head = file.read_up_to(0, 4096);
  const auto holds = [&](std::string_view text) { return head.find(text) != std::string::npos; };
  if (head.starts_with("SIMPLE  =")) {
    return {{"FITS", "if it holds spectra, as PSRFITS does, convert them to a filterbank"}};
  }
  if (holds("HDR_SIZE") || (holds("UTC_START") && holds("TSAMP"))) return {{"DADA", convert}};
  const std::optional<Words> header = words_at(file, 0);
  if (!header) return std::nullopt;
  if (is_sdrangel(*header) || file.path().extension() == ".sdriq") {
    return {{"SDRangel's .sdriq", "have SDRangel record or save it as WAV or SigMF"}};
  }
  if (header->front() == 0xABADDEED) return {{"Mark 5B", convert}};
  if (is_vdif(file, *header)) return {{"VDIF", convert}};
  return std::nullopt;
}

}  // namespace multibeam::io
