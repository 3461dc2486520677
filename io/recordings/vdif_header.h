#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "io/input_file.h"
#include "io/time.h"

namespace multibeam::io {

// The words ahead of one frame of a VDIF file.
class VdifHeader {
 public:
  // Nothing if the file ends inside it.
  static std::optional<VdifHeader> read(const InputFile& file, std::int64_t offset);
  static std::optional<VdifHeader> parse(std::string_view bytes);

  [[nodiscard]] bool is_invalid() const { return field(0, 31, 1) != 0; }
  [[nodiscard]] std::int64_t second() const { return field(0, 0, 30); }
  [[nodiscard]] std::int64_t frame_in_second() const { return field(1, 0, 24); }
  [[nodiscard]] std::int64_t thread() const { return field(3, 16, 10); }

  [[nodiscard]] std::int64_t bytes() const { return field(0, 30, 1) != 0 ? 16 : 32; }
  [[nodiscard]] std::int64_t frame_bytes() const { return 8 * field(2, 0, 24); }
  [[nodiscard]] std::int64_t channels() const { return std::int64_t{1} << field(2, 24, 5); }
  [[nodiscard]] bool is_complex() const { return field(3, 31, 1) != 0; }
  [[nodiscard]] std::int64_t component_bits() const { return field(3, 26, 5) + 1; }
  [[nodiscard]] bool has_known_depth() const {
    return component_bits() <= 8 && std::has_single_bit(static_cast<unsigned>(component_bits()));
  }
  // Whether both have one layout, rate, epoch and station.
  [[nodiscard]] bool is_like(const VdifHeader& other) const;
  [[nodiscard]] bool repeats(const VdifHeader& other) const {
    return words_[0] == other.words_[0] && words_[1] == other.words_[1] &&
           thread() == other.thread();
  }

  [[nodiscard]] double sample_rate_hz() const;  // 0 if it does not say
  // Tells subbands apart, but is no sky frequency. It is odd for a lower sideband.
  [[nodiscard]] std::int64_t tuning() const {
    return extension() == 3 ? 2 * field(6, 0, 32) + 1 - field(7, 16, 1) : 0;
  }
  [[nodiscard]] std::optional<UtcTime> time_of(std::int64_t second) const;

 private:
  [[nodiscard]] std::int64_t field(int word, int lowest_bit, int bits) const {
    return words_.at(word) >> lowest_bit & ((std::int64_t{1} << bits) - 1);
  }
  [[nodiscard]] std::int64_t extension() const { return bytes() == 16 ? 0 : field(4, 24, 8); }
  [[nodiscard]] int epoch() const { return static_cast<int>(field(1, 24, 6)); }

  std::array<std::uint32_t, 8> words_{};
};

}  // namespace multibeam::io
