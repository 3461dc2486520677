#pragma once

#include <functional>
#include <optional>
#include <string>

#include "src/device/profile.h"
#include "src/frontend/holes.h"
#include "src/source/source.h"
#include "src/source/timeline.h"

// From a source's stored frames to samples on a device: read, upload, unpack, mix, channelise and
// form beams. Searches and cut-outs both get their samples here.
namespace multibeam::frontend {

// Some time of some streams that a file stores together, or of all of an array's antennas.
struct Chunk {
  const source::Source* source = nullptr;
  const source::Stretch* stretch = nullptr;
  std::span<const io::StreamGroup> groups;
  kernels::Interval positions;  // in the stretch; beyond its ends lie zeros
};

// Positions that could not be read.
struct Damage {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::string reason;
};

// Some subbands of one stream, and the place on the device for each.
struct Band {
  io::StreamIndex stream;
  std::span<const int> subbands;  // the filter bank's numbers, ascending
  std::vector<kernels::Complex*> targets;
};

// For one thread at a time.
class FrontEnd {
 public:
  // With `timed`, a GPU finishes each stage before the next is queued.
  explicit FrontEnd(std::optional<int> gpu, bool timed = false);

  // Takes up a chunk, and returns the parts that could not be read.
  std::vector<Damage> read(const Chunk& chunk);
  void upload();
  // One stored stream of the chunk, with NaN in its gaps. `out` may be longer.
  void unpack(io::StreamIndex stream, std::span<kernels::Complex> out);
  // Gives `samples` of each subband of one stream, or of some of an array's beams in one channel
  // and polarisation. With no `bank` the band is left whole. Gaps become zero, and it returns the
  // holes, but a stream that is neither cut nor formed is only unpacked.
  std::vector<Hole> cut_subbands(std::span<const Band> bands,
                                 const std::shared_ptr<const kernels::FilterBank>& bank,
                                 std::int64_t samples, std::int64_t shortest_constant_run);

  void stage(const char* name, std::int64_t samples, const std::function<void()>& work);
  [[nodiscard]] kernels::Device& device() const { return *device_; }
  [[nodiscard]] device::Profile profile() const;
  [[nodiscard]] const std::vector<device::TimeSpan>& uploads() const { return uploads_; }

 private:
  // Frames that one call read.
  struct Piece {
    const io::StreamGroup* group;
    source::Stretch::Run run;
    std::int64_t offset_bytes;
    io::Missing missing;
  };

  void read_run(const io::StreamGroup& group, const source::Stretch::Run& run,
                std::vector<Damage>& damage);
  void unpack_rows(io::StreamIndex stream, int rows, std::span<kernels::Complex> out);
  void mend_piece(const Piece& piece, std::span<kernels::Complex> out);
  void channelise(const std::shared_ptr<const kernels::FilterBank>& bank, std::int64_t samples,
                  std::span<const int> subbands, std::span<kernels::Complex* const> outputs);
  void form_beams(std::span<const Band> bands,
                  const std::shared_ptr<const kernels::FilterBank>& bank, std::int64_t samples,
                  std::int64_t stride);

  std::unique_ptr<kernels::Device> device_;
  bool timed_;
  device::Profile profile_;
  std::vector<device::TimeSpan> uploads_;
  std::shared_ptr<const kernels::FilterBank> bank_;
  std::unique_ptr<kernels::Channeliser> channeliser_;
  kernels::Array<std::byte> stored_{kernels::Device::Place::host}, uploaded_;
  kernels::Array<kernels::Complex> unpacked_, antennas_;

  // Of the chunk in hand.
  Chunk chunk_;
  kernels::Interval recorded_;  // its positions that lie in the stretch
  std::vector<Piece> pieces_;
  std::int64_t bytes_read_ = 0;
};

// Does jobs 0 to count - 1 on so many threads, of which the caller's is number 0. A job calls
// `has_read` when it is done with the source. One that a single thread must read is read in the
// order of the jobs, which its caches need.
using ReadingJob =
    std::function<void(int thread, std::size_t index, const std::function<void()>& has_read)>;
void share_reading(const source::Source& source, int threads, std::size_t count,
                   const ReadingJob& job);

}  // namespace multibeam::frontend
