#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "io/recordings/frames.h"
#include "kernels/chirp_phase.h"
#include "src/source/steering.h"

// What a recording means, worked out once for all who want its samples: its parts, its sideband,
// its retunes and its beams. src/frontend turns that and the stored frames into samples.
namespace multibeam::source {

// What must be read for a stream.
struct Storage {
  io::FrameLayout frames;
  io::StreamGroup streams;  // all that the file has
  bool is_array = false;    // its beams are antennas, and each formed beam takes them all

  [[nodiscard]] int rows() const { return is_array ? streams.beams : 1; }
  [[nodiscard]] std::vector<io::StreamGroup> groups_for(io::StreamIndex stream) const;
  [[nodiscard]] std::int64_t frame_bytes() const;  // of those groups
  bool operator==(const Storage&) const = default;
};

// Until the next one starts, stored sample n from here is multiplied by exp(2πi·(phase + n·step)).
struct Shift {
  std::int64_t sample_start = 0;
  kernels::Turns phase = 0;
  kernels::Turns step = 0;
};

struct Source {
  std::shared_ptr<io::Recording> stored;
  io::RecordingInfo info;  // once the samples are shifted and the beams are formed
  Storage storage;
  std::vector<Shift> shifts;                    // most sources have none
  std::shared_ptr<const Steering> steering;     // of an array
  std::optional<std::filesystem::path> recipe;  // the file that that is from
};

using SourcePointer = std::shared_ptr<const Source>;

// A receiver that follows a Doppler shift makes runs of small retunes. Undone, each run is one
// segment at its middle tuning. The oscillator is taken to keep its phase.
enum class Retunes : std::uint8_t { undone, kept };

// Both throw io::InputError.
SourcePointer open_source(const std::filesystem::path& path,
                          const io::RecordingOverrides& overrides,
                          Retunes retunes = Retunes::undone);
SourcePointer open_source(std::shared_ptr<io::Recording> stored,
                          const io::RecordingOverrides& overrides = {},
                          Retunes retunes = Retunes::undone);

// With an array's antennas in place of its beams.
SourcePointer antennas_of(const Source& source);

}  // namespace multibeam::source
