#pragma once

#include <cstddef>
#include <cstdint>

// Far above real use. They keep a damaged header from costing time or memory.
namespace multibeam::io::limits {

inline constexpr double lowest_rate_hz = 1e-6;
inline constexpr double highest_rate_hz = 1e12;
inline constexpr double highest_frequency_hz = 1e16;
inline constexpr double longest_span_s = 1e10;

inline constexpr std::int64_t beams = 4096;
inline constexpr std::int64_t polarizations = 4;
inline constexpr std::int64_t channels = 65536;
inline constexpr std::int64_t streams = 1 << 20;  // beams, polarisations and channels multiplied
inline constexpr std::int64_t samples = std::int64_t{1} << 48;  // of all streams together
inline constexpr std::int64_t segments = 1 << 20;

inline constexpr std::size_t work_unit_header_bytes = 4 << 20;
inline constexpr std::int64_t work_unit_samples = 1 << 26;
inline constexpr std::size_t sigmf_metadata_bytes = 64 << 20;
inline constexpr std::size_t guppi_header_cards = 2560;
inline constexpr std::int64_t guppi_block_bytes = std::int64_t{64} << 30;
inline constexpr std::size_t wav_metadata_bytes = 1 << 20;

}  // namespace multibeam::io::limits
