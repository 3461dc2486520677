#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "io/input_file.h"
#include "io/time.h"

namespace multibeam::io {

// The words ahead of one frame of a VDIF file.
class VdifHeader {
 public:
  // Nothing if the file ends inside it.
  static std::optional<VdifHeader> read(const InputFile& file, std::int64_t offset);

  [[nodiscard]] bool is_invalid() const { return field(0, 31, 1) != 0; }
  [[nodiscard]] std::int64_t second() const { return field(0, 0, 30); }
  [[nodiscard]] std::int64_t frame_in_second() const { return field(1, 0, 24); }
  [[nodiscard]] std::int64_t thread() const { return field(3, 16, 10); }

  [[nodiscard]] std::int64_t bytes() const { return field(0, 30, 1) != 0 ? 16 : 32; }
  [[nodiscard]] std::int64_t frame_bytes() const { return 8 * field(2, 0, 24); }
  [[nodiscard]] std::int64_t channels() const { return std::int64_t{1} << field(2, 24, 5); }
  [[nodiscard]] bool is_complex() const { return field(3, 31, 1) != 0; }
  [[nodiscard]] std::int64_t component_bits() const { return field(3, 26, 5) + 1; }
  // Whether both have one layout, epoch and station.
  [[nodiscard]] bool is_like(const VdifHeader& other) const;

  [[nodiscard]] double sample_rate_hz() const;  // 0 if it does not say
  [[nodiscard]] bool is_lower_sideband() const { return extension() == 3 && field(7, 16, 1) == 0; }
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
