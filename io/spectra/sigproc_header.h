#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "io/input_file.h"

// The header of a SIGPROC file: keys, each followed by a value whose type only the key tells.
namespace multibeam::io {

inline constexpr std::string_view sigproc_signature{"\x0c\0\0\0HEADER_START", 16};

// Keys that are 1 if the frequencies were moved to that frame. The later implies the earlier.
inline constexpr std::array rest_frame_keys{"barycentric", "pulsarcentric"};

struct SigprocHeader {
  std::map<std::string, double> numbers;  // which hold the 32-bit integers exactly
  std::map<std::string, std::string> texts;
  std::string unknown_key;  // the first, if any were passed over

  [[nodiscard]] std::optional<double> number(const std::string& key) const;
};

// Gives the header and the offset of the data. A list of evenly spaced channels becomes fch1 and
// foff. Throws InputError.
std::pair<SigprocHeader, std::int64_t> read_sigproc_header(const InputFile& file);

std::string sigproc_header_bytes(const SigprocHeader& header);

bool is_sigproc_integer(std::string_view key);

// SIGPROC writes -28d22m59.16s as the number -282259.16, and hours likewise.
double from_packed_angle(double packed);
double to_packed_angle(double angle);

}  // namespace multibeam::io
