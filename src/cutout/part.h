#pragma once

#include "src/cutout/cut.h"
#include "src/frontend/slicer.h"

// A part of a recording that is a recording itself, for stamps and for `convert`.
namespace multibeam::cutout {

// Its times count from its own start. Channels that miss the frequencies are dropped. If one is
// left, its rate is halved for as long as they fit in the flat 80% of the band.
class Part {
 public:
  // Throws InputError if the part is empty.
  explicit Part(source::SourcePointer whole, const CutRequest& request = {});

  [[nodiscard]] const io::RecordingInfo& info() const { return info_; }
  [[nodiscard]] const source::Source& whole() const { return *whole_; }
  [[nodiscard]] double start_s() const { return start_s(pieces_.front()); }  // in the whole
  [[nodiscard]] int decimation() const { return decimation_; }
  // What gives a stream from sample `first` on. It stops short at the end of a segment.
  [[nodiscard]] frontend::Slice slice(io::StreamIndex stream, std::int64_t first,
                                      std::span<io::Sample> out) const;

 private:
  // What is kept of one segment of the whole. The filter reaches into the rest of it.
  struct Piece {
    source::Stretch segment;
    kernels::Interval kept;
    std::int64_t center_bin = 0;
  };

  [[nodiscard]] Interval wanted_hz(int channel, const Piece& piece) const;
  [[nodiscard]] double start_s(const Piece& piece) const;
  void choose_pieces(Interval time_s, std::optional<int> only_channel);
  void choose_band();
  void describe();

  source::SourcePointer whole_;
  Interval band_hz_;
  std::vector<int> beams_, channels_;
  std::vector<Piece> pieces_;
  int decimation_ = 1;
  int frame_samples_ = 0;
  io::RecordingInfo info_;
};

// Hands over all the samples of some parts of one source, a piece at a time, from one reading.
// Missing samples are NaN. Returns why any could not be read.
using TakeSamples = std::function<void(std::size_t part, io::StreamIndex stream, std::int64_t first,
                                       std::span<const io::Sample> samples)>;
std::set<std::string> read_parts(std::span<const Part> parts, frontend::Slicer& slicer,
                                 const TakeSamples& take);

// Writes it in the native layout, and returns the same.
std::set<std::string> save(const Part& part, const std::filesystem::path& path, bool overwrite);

// For those who want a source's samples on the host, a stream at a time.
std::shared_ptr<io::Recording> as_recording(const source::SourcePointer& source);

}  // namespace multibeam::cutout
