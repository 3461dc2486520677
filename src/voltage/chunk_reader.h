#pragma once

#include <functional>

#include "src/beams/steering.h"
#include "src/device/profile.h"
#include "src/voltage/block/flaws.h"
#include "src/voltage/block_store.h"

namespace multibeam::voltage {

// The blocks that are cut from one polarisation of one band.
struct Stream {
  io::StreamIndex index;
  std::vector<int> subbands;  // the filter bank's numbers
  std::vector<const BlockStore::Slot*> slots;
  Flaws* flaws = nullptr;  // the band's
};

// Part of one window, in all the streams that a file stores together, or in all of an array's
// antennas.
struct Chunk {
  const Block* block = nullptr;  // any one of the window
  std::span<const io::StreamGroup> groups;
  std::int64_t first = 0;  // in samples of the block
  std::int64_t samples = 0;
  const beams::Steering* steering = nullptr;
};

kernels::Packing packing_of(const io::StoredStream& stream);

// One thread's part of the corner turn: stored bytes, upload, unpack, channelise, form
// beams, block store.
class ChunkReader {
 public:
  using ReadFrames = std::function<void(const io::StreamGroup& group, std::int64_t first,
                                        std::int64_t frames, std::byte* out)>;

  // With `timed`, a GPU finishes each stage before the next is queued.
  ChunkReader(std::unique_ptr<kernels::Device> device, const BlockStore& store, bool on_gpu,
              bool timed);

  // Takes up a chunk, and returns the parts that could not be read.
  std::vector<Damage> read(const Chunk& chunk, const ReadFrames& read_frames);
  void upload();
  // Writes the chunk's part of the blocks of one stream, or of an array's beams in one
  // polarisation. Gaps are NaN in a band that is taken as it is; otherwise they are zero, and it
  // returns the holes.
  std::vector<Hole> deliver(std::span<const Stream> streams,
                            const std::shared_ptr<const kernels::FilterBank>& bank);

  [[nodiscard]] device::Profile profile() const;
  [[nodiscard]] const std::vector<device::TimeSpan>& uploads() const { return uploads_; }
  void wait() { device_->wait(); }

 private:
  // Frames that one call read.
  struct Piece {
    const io::StreamGroup* group;
    std::int64_t position, frames, offset_bytes;
  };

  void read_run(const io::StreamGroup& group, const Stretch::Run& run,
                const ReadFrames& read_frames, std::vector<Damage>& damage);
  void unpack(io::StreamIndex stream, std::span<kernels::Complex> out);
  std::vector<Hole> unpack_rows(io::StreamIndex first, int rows, std::span<kernels::Complex> out);
  void channelise(const std::shared_ptr<const kernels::FilterBank>& bank, std::int64_t samples,
                  std::span<const int> subbands, std::span<kernels::Complex* const> outputs);
  std::vector<Hole> form_beams(std::span<const Stream> streams,
                               const std::shared_ptr<const kernels::FilterBank>& bank,
                               std::span<kernels::Complex* const> targets);
  template <class Work>
  void stage(const char* name, std::int64_t samples, const Work& work);

  std::unique_ptr<kernels::Device> device_;
  const BlockStore& store_;
  bool on_gpu_, timed_;
  device::Profile profile_;
  std::vector<device::TimeSpan> uploads_;
  std::shared_ptr<const kernels::FilterBank> bank_;
  std::unique_ptr<kernels::Channeliser> channeliser_;
  kernels::Array<std::byte> stored_{kernels::Device::Place::host}, uploaded_;
  kernels::Array<kernels::Complex> unpacked_, antennas_, for_scratch_{kernels::Device::Place::host};

  // Of the chunk in hand. Positions are in its stretch.
  Chunk chunk_;
  kernels::Interval wanted_, recorded_;  // the filter reaches past the ends of the stretch
  std::vector<Piece> pieces_;
  std::int64_t bytes_read_ = 0;
};

}  // namespace multibeam::voltage
