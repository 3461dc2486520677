#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "io/recording.h"

namespace multibeam::api {

// Complex samples in the caller's memory, which must outlive the recording. The axes are those of a
// native file: (time), (beam, time), (beam, polarization, time) or with a channel before the time.
struct SampleArray {
  std::string name;  // stands for a path in results and errors
  const void* data = nullptr;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> stride_bytes;
  bool double_precision = false;
  std::vector<double> center_frequency_hz;  // one per channel, if there are several
};

// Nothing is copied. Throws io::InputError.
std::shared_ptr<io::Recording> open_array(SampleArray array,
                                          const io::RecordingOverrides& overrides);

}  // namespace multibeam::api
