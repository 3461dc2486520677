#include "io/spectra/bit_planes.h"

#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

// Eight elements make one column of a matrix of bytes. Transposing that matrix brings each of their
// bytes into a row of its own, and transposing the bits of eight such rows gives eight planes.
namespace multibeam::io {
namespace {

using Vector = std::uint64_t __attribute__((vector_size(16)));

// Bit k of word i and bit i of word k change places, in each byte of the words.
template <class Word>
void transpose_word_bits(const std::byte* in, std::size_t in_step, std::byte* out,
                         std::size_t out_step) {
  std::array<Word, 8> words;
  for (std::size_t i = 0; i < 8; ++i) std::memcpy(&words[i], in + i * in_step, sizeof(Word));
  const auto exchange = [&](std::size_t apart, std::uint64_t mask) {
    for (std::size_t i = 0; i < 8; ++i) {
      if ((i & apart) != 0) continue;
      const Word differing = (words[i] >> apart ^ words[i + apart]) & mask;
      words[i + apart] ^= differing;
      words[i] ^= differing << apart;
    }
  };
  exchange(1, 0x5555555555555555);
  exchange(2, 0x3333333333333333);
  exchange(4, 0x0f0f0f0f0f0f0f0f);
  for (std::size_t i = 0; i < 8; ++i) std::memcpy(out + i * out_step, &words[i], sizeof(Word));
}

// Of eight rows, which lie a step apart.
void transpose_bits(const std::byte* in, std::size_t in_step, std::byte* out, std::size_t out_step,
                    std::size_t columns) {
  std::size_t column = 0;
  for (; column + sizeof(Vector) <= columns; column += sizeof(Vector)) {
    transpose_word_bits<Vector>(in + column, in_step, out + column, out_step);
  }
  for (; column < columns; ++column) {
    transpose_word_bits<std::uint8_t>(in + column, in_step, out + column, out_step);
  }
}

// A matrix of 2^n rows is transposed by n of these, and back by n of the next.
void interleave(const std::byte* __restrict in, std::byte* __restrict out, std::size_t half) {
  for (std::size_t i = 0; i < half; ++i) {
    out[2 * i] = in[i];
    out[2 * i + 1] = in[half + i];
  }
}

void separate(const std::byte* __restrict in, std::byte* __restrict out, std::size_t half) {
  for (std::size_t i = 0; i < half; ++i) {
    out[i] = in[2 * i];
    out[half + i] = in[2 * i + 1];
  }
}

}  // namespace

void to_bit_planes(std::span<std::byte> bytes, std::size_t element_bytes, std::byte* scratch) {
  if (bytes.empty()) return;
  const std::size_t columns = bytes.size() / (8 * element_bytes);
  std::byte* from = bytes.data();
  std::byte* to = scratch;
  for (std::size_t rows = 1; rows < 8 * element_bytes; rows *= 2) {
    separate(from, to, bytes.size() / 2);
    std::swap(from, to);
  }
  for (std::size_t byte = 0; byte < element_bytes; ++byte) {
    transpose_bits(from + byte * columns, element_bytes * columns, to + 8 * byte * columns, columns,
                   columns);
  }
  if (to == scratch) std::memcpy(bytes.data(), scratch, bytes.size());
}

void from_bit_planes(std::span<std::byte> bytes, std::size_t element_bytes, std::byte* scratch) {
  if (bytes.empty()) return;
  const std::size_t columns = bytes.size() / (8 * element_bytes);
  for (std::size_t byte = 0; byte < element_bytes; ++byte) {
    transpose_bits(&bytes[8 * byte * columns], columns, scratch + byte * columns,
                   element_bytes * columns, columns);
  }
  std::byte* from = scratch;
  std::byte* to = bytes.data();
  for (std::size_t rows = 1; rows < 8 * element_bytes; rows *= 2) {
    interleave(from, to, bytes.size() / 2);
    std::swap(from, to);
  }
  if (from == scratch) std::memcpy(bytes.data(), scratch, bytes.size());
}

}  // namespace multibeam::io
