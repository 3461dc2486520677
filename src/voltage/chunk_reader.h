#pragma once

#include <functional>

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

// Part of one window, in all the streams that a file stores together.
struct Chunk {
  const Block* block = nullptr;  // any one of the window
  io::StreamGroup group;
  std::int64_t first = 0;  // in samples of the block
  std::int64_t samples = 0;
};

kernels::Packing packing_of(const io::StoredStream& stream);

// One thread's part of the corner turn: stored bytes, upload, unpack, channelise, block store.
class ChunkReader {
 public:
  using ReadFrames = std::function<void(std::int64_t first, std::int64_t frames, std::byte* out)>;

  // With `timed`, a GPU finishes each stage before the next is queued.
  ChunkReader(std::unique_ptr<kernels::Device> device, const BlockStore& store, bool on_gpu,
              bool timed);

  // Takes up a chunk, and returns the parts that could not be read.
  std::vector<Damage> read(const Chunk& chunk, const ReadFrames& read_frames);
  void upload();
  // Writes the chunk's part of a stream's blocks, with NaN for gaps if the band is left whole. If
  // it is cut, they are zero, and it returns the holes.
  std::vector<Hole> deliver(const Stream& stream,
                            const std::shared_ptr<const kernels::FilterBank>& bank);

  [[nodiscard]] device::Profile profile() const;
  [[nodiscard]] const std::vector<device::TimeSpan>& uploads() const { return uploads_; }
  void wait() { device_->wait(); }

 private:
  // Frames that one call read.
  struct Piece {
    std::int64_t position, frames, offset_bytes;
  };

  void read_run(const Stretch::Run& run, const ReadFrames& read_frames,
                std::vector<Damage>& damage);
  void unpack(io::StreamIndex stream, std::span<kernels::Complex> out);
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
  kernels::Array<kernels::Complex> unpacked_, for_scratch_{kernels::Device::Place::host};

  // Of the chunk in hand. Positions are in its stretch.
  Chunk chunk_;
  kernels::Interval wanted_, recorded_;  // the filter reaches past the ends of the stretch
  std::vector<Piece> pieces_;
  std::int64_t frames_read_ = 0;
};

}  // namespace multibeam::voltage
