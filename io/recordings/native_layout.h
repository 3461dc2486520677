#pragma once

#include <cstddef>
#include <cstdint>

#include "io/hdf5/table.h"
#include "io/recording.h"

// What the reader and the writer of native recordings share.
namespace multibeam::io {

inline constexpr std::int64_t native_format_version = 1;

inline hdf5::RowLayout segment_layout() {
  using Type = hdf5::Column::Type;
  return {sizeof(Segment),
          {{"sample_start", Type::int64, offsetof(Segment, sample_start)},
           {"time_s", Type::float64, offsetof(Segment, time_s)},
           {"frequency_offset_hz", Type::float64, offsetof(Segment, frequency_offset_hz)}}};
}

}  // namespace multibeam::io
