#include "io/spectra/bitshuffle.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/spectra/bit_planes.h"

// A compressed chunk starts with its unpacked size and its block size, and each block with its own
// packed size, all big-endian. Blocks hold multiples of 8 elements; the last 0 to 7 follow as they
// are.
namespace multibeam::io {
namespace {

constexpr std::int64_t usual_block_bytes = 8192;
constexpr std::int64_t largest_block_bytes = 64 << 20;
constexpr std::int64_t chunk_header_bytes = 12;
constexpr std::int64_t block_header_bytes = 4;

void append_big_endian(std::vector<std::byte>& out, std::uint64_t value, int bytes) {
  while (bytes-- > 0) out.push_back(static_cast<std::byte>(value >> (8 * bytes)));
}

bool decompress(BlockCodec codec, std::span<const std::byte> packed, std::span<std::byte> out) {
  if (codec == BlockCodec::zstd) {
    return ZSTD_decompress(out.data(), out.size(), packed.data(), packed.size()) == out.size();
  }
  return LZ4_decompress_safe(reinterpret_cast<const char*>(packed.data()),
                             reinterpret_cast<char*>(out.data()), static_cast<int>(packed.size()),
                             static_cast<int>(out.size())) == std::ssize(out);
}

}  // namespace

BitshuffleReader::BitshuffleReader(BitshuffleLayout layout, std::int64_t stored_bytes, Fetch fetch,
                                   std::vector<std::int64_t>& block_offsets)
    : layout_{layout},
      stored_bytes_{stored_bytes},
      fetch_{std::move(fetch)},
      block_offsets_{block_offsets} {
  if (layout_.codec != BlockCodec::none) {
    if (big_endian(0, 8) != layout_.elements * layout_.element_bytes) {
      throw DamagedChunk{"it states the wrong size"};
    }
    layout_.block_elements = big_endian(8, 4) / layout_.element_bytes;
    if (block_offsets_.empty()) block_offsets_.push_back(chunk_header_bytes);
  }
  if (layout_.block_elements == 0) {
    layout_.block_elements = usual_block_bytes / layout_.element_bytes;
  }
  const std::int64_t block_bytes =
      std::min(layout_.block_elements, layout_.elements) * layout_.element_bytes;
  if (layout_.block_elements % 8 != 0 || block_bytes > largest_block_bytes) {
    throw DamagedChunk{"it states an impossible block size"};
  }
  block_.resize(block_bytes);
  scratch_.resize(block_bytes);
}

std::span<const std::byte> BitshuffleReader::stored(std::int64_t offset, std::int64_t count) {
  if (offset + count > stored_bytes_ || count > 2 * largest_block_bytes) {
    throw DamagedChunk{"a block runs past its end"};
  }
  return {fetch_(offset, count), static_cast<std::size_t>(count)};
}

std::int64_t BitshuffleReader::big_endian(std::int64_t offset, std::int64_t bytes) {
  std::uint64_t value = 0;
  for (const std::byte byte : stored(offset, bytes)) {
    value = value << 8U | std::to_integer<unsigned>(byte);
  }
  return static_cast<std::int64_t>(value);
}

std::int64_t BitshuffleReader::offset_of(std::int64_t block) {
  while (std::ssize(block_offsets_) <= block) {
    const std::int64_t last = block_offsets_.back();
    block_offsets_.push_back(last + block_header_bytes + big_endian(last, block_header_bytes));
  }
  return block_offsets_[block];
}

void BitshuffleReader::unpack(std::int64_t block, std::span<std::byte> out) {
  if (layout_.codec == BlockCodec::none) {
    const std::int64_t offset = block * layout_.block_elements * layout_.element_bytes;
    std::ranges::copy(stored(offset, std::ssize(out)), out.begin());
  } else {
    const std::int64_t start = offset_of(block) + block_header_bytes;
    if (!decompress(layout_.codec, stored(start, offset_of(block + 1) - start), out)) {
      throw DamagedChunk{"a block does not decompress"};
    }
  }
  from_bit_planes(out, layout_.element_bytes, scratch_.data());
}

std::span<const std::byte> BitshuffleReader::elements_from(std::int64_t first) {
  const std::int64_t size = layout_.element_bytes;
  const std::int64_t shuffled = layout_.elements / 8 * 8;
  if (first >= shuffled) {
    const std::int64_t left_bytes = (layout_.elements - first) * size;
    if (left_bytes > stored_bytes_) throw DamagedChunk{"it is too short"};
    return stored(stored_bytes_ - left_bytes, left_bytes);
  }
  const std::int64_t block = first / layout_.block_elements;
  const std::int64_t start = block * layout_.block_elements;
  const auto bytes =
      std::span{block_}.first(std::min(layout_.block_elements, shuffled - start) * size);
  if (block != held_block_) {
    held_block_ = -1;
    unpack(block, bytes);
    held_block_ = block;
  }
  return bytes.subspan((first - start) * size);
}

std::vector<std::byte> bitshuffle_compress(std::span<const std::byte> elements,
                                           std::size_t element_bytes) {
  std::array<std::byte, usual_block_bytes> block;
  std::array<std::byte, LZ4_COMPRESSBOUND(usual_block_bytes)> packed;
  std::vector<std::byte> out;
  out.reserve(chunk_header_bytes + elements.size() + elements.size() / 128);
  append_big_endian(out, elements.size(), 8);
  append_big_endian(out, usual_block_bytes, 4);
  const std::size_t group_bytes = 8 * element_bytes;
  while (elements.size() >= group_bytes) {
    const std::size_t bytes = std::min(block.size(), elements.size() / group_bytes * group_bytes);
    std::copy_n(elements.begin(), bytes, block.begin());
    to_bit_planes(std::span{block}.first(bytes), element_bytes, packed.data());
    const int size = LZ4_compress_default(reinterpret_cast<const char*>(block.data()),
                                          reinterpret_cast<char*>(packed.data()),
                                          static_cast<int>(bytes), packed.size());
    append_big_endian(out, size, block_header_bytes);
    out.insert(out.end(), packed.begin(), packed.begin() + size);
    elements = elements.subspan(bytes);
  }
  out.insert(out.end(), elements.begin(), elements.end());
  return out;
}

}  // namespace multibeam::io
