#pragma once

#include <memory>

#include "kernels/cpu/fft.h"
#include "src/beams/steering.h"

namespace multibeam::beams {

// The beams of an array. Reading one takes every antenna, so whoever wants many beams, or a narrow
// band, does better to cut up antennas() first and to steer them afterwards.
class FormedBeams final : public io::Recording {
 public:
  FormedBeams(std::shared_ptr<io::Recording> antennas, io::BeamRecipe recipe,
              const io::RecordingOverrides& overrides);

  [[nodiscard]] const io::RecordingInfo& info() const override { return info_; }
  // A sample that an antenna lacks counts as zero.
  void read(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override;

  [[nodiscard]] io::Recording& antennas() const { return *antennas_; }
  [[nodiscard]] const Steering& steering() const { return steering_; }

 private:
  // `first` counts from the start of the segment, which has `length` samples.
  void read_part(io::StreamIndex stream, const io::Segment& segment, std::int64_t length,
                 std::int64_t first, std::span<io::Sample> out);

  std::shared_ptr<io::Recording> antennas_;
  Steering steering_;
  io::RecordingInfo info_;
  kernels::cpu::Fft forward_, inverse_;
};

// Null for any other recording.
inline FormedBeams* as_formed(io::Recording* recording) {
  return dynamic_cast<FormedBeams*>(recording);
}

// The antennas of formed beams, or else the recording itself.
inline io::Recording& stored_in(io::Recording& recording) {
  const FormedBeams* formed = as_formed(&recording);
  return formed != nullptr ? formed->antennas() : recording;
}

// The beams of overrides.beam_recipe, or the recording itself if there is no recipe. Both throw
// io::InputError.
std::unique_ptr<io::Recording> open_recording(const std::filesystem::path& path,
                                              const io::RecordingOverrides& overrides);
std::shared_ptr<io::Recording> with_beams(std::shared_ptr<io::Recording> recording,
                                          const io::RecordingOverrides& overrides);

}  // namespace multibeam::beams
