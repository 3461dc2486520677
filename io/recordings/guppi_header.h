#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "io/input_file.h"

namespace multibeam::io {

inline constexpr std::int64_t direct_io_bytes = 512;

// How a block's samples are laid out. It must stay the same through a recording.
struct GuppiLayout {
  std::int64_t antennas = 1;  // or formed beams
  std::int64_t channels = 1;  // of one antenna
  std::int64_t polarizations = 1;
  std::int64_t bits = 8;     // of one component
  std::int64_t samples = 0;  // of one stream in one block
  std::int64_t overlap = 0;  // how many of those recur in the next block
  std::int64_t block_bytes = 0;
  bool floating = false;
  bool time_major = false;
  double sample_s = 0;
  double bandwidth_hz = 0;  // negative if the band is reversed

  [[nodiscard]] std::int64_t advance() const { return samples - overlap; }
  // Of one sample of every stream.
  [[nodiscard]] std::int64_t frame_bits() const {
    return antennas * channels * polarizations * 2 * bits;
  }
  bool operator==(const GuppiLayout&) const = default;
};

// The cards ahead of one block of a GUPPI RAW file. Faults are InputErrors that name the file.
class GuppiHeader {
 public:
  // Nothing if the file ends inside the header.
  static std::optional<GuppiHeader> read(const InputFile& file, std::int64_t offset);
  // These two pass over damage: the header at `offset`, and the first from there on.
  static std::optional<GuppiHeader> sound_at(const InputFile& file, std::int64_t offset);
  static std::optional<GuppiHeader> find(const InputFile& file, std::int64_t from);
  static bool starts_with_card(std::string_view bytes);

  [[nodiscard]] std::string text(std::string_view key) const;  // empty if absent
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] double required_number(std::string_view key) const;
  [[nodiscard]] std::int64_t integer(std::string_view key,
                                     std::optional<std::int64_t> if_absent = {}) const;

  [[nodiscard]] GuppiLayout layout() const;
  [[nodiscard]] std::int64_t offset() const { return offset_; }
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }  // with any padding
  // Direct I/O rounds sizes up.
  [[nodiscard]] std::int64_t padded(std::int64_t bytes) const;

 private:
  [[noreturn]] void refuse(std::string_view problem) const;

  std::filesystem::path path_;
  std::int64_t offset_ = 0;
  std::int64_t bytes_ = 0;
  std::map<std::string, std::string, std::less<>> cards_;
};

}  // namespace multibeam::io
