#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <vector>

// Chunks of HDF5's bitshuffle filter. A chunk is a series of blocks, each of which is split into
// bit planes and compressed on its own. The filter's plugin can only unpack whole chunks, inside
// HDF5's lock, and few machines have it.
namespace multibeam::io {

inline constexpr int bitshuffle_filter_id = 32008;

// With the numbers that the filter's settings give them.
enum class BlockCodec : std::uint8_t { none = 0, lz4 = 2, zstd = 3 };

struct BitshuffleLayout {
  std::int64_t elements = 0;
  std::int64_t element_bytes = 4;  // 1, 2, 4 or 8
  BlockCodec codec = BlockCodec::lz4;
  std::int64_t block_elements = 0;  // 0 is the usual size. A compressed chunk states its own.
};

struct DamagedChunk : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Unpacks the blocks of one chunk, in any order. Throws DamagedChunk.
class BitshuffleReader {
 public:
  // Gives `count` stored bytes from `offset` on, which stay valid until the next call.
  using Fetch = std::function<const std::byte*(std::int64_t offset, std::int64_t count)>;

  // A block is found by stepping over those before it. `block_offsets` keeps what has been found,
  // for the next reader of the same chunk; it starts empty.
  BitshuffleReader(BitshuffleLayout layout, std::int64_t stored_bytes, Fetch fetch,
                   std::vector<std::int64_t>& block_offsets);

  // Element `first`, and as many of those after it as were unpacked with it. They stay valid until
  // the next call.
  std::span<const std::byte> elements_from(std::int64_t first);

 private:
  std::span<const std::byte> stored(std::int64_t offset, std::int64_t count);
  std::int64_t big_endian(std::int64_t offset, std::int64_t bytes);
  std::int64_t offset_of(std::int64_t block);
  void unpack(std::int64_t block, std::span<std::byte> out);

  BitshuffleLayout layout_;
  std::int64_t stored_bytes_;
  Fetch fetch_;
  std::vector<std::int64_t>& block_offsets_;
  std::int64_t held_block_ = -1;
  std::vector<std::byte> block_;
  std::vector<std::byte> scratch_;
};

// A whole chunk, with LZ4.
std::vector<std::byte> bitshuffle_compress(std::span<const std::byte> elements,
                                           std::size_t element_bytes);

}  // namespace multibeam::io
