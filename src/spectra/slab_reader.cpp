#include "src/spectra/slab_reader.h"

#include <algorithm>
#include <limits>

#include "io/error.h"
#include "kernels/cpu/pixel_rows.h"
#include "src/spectra/blanks.h"

namespace multibeam::spectra {
namespace {

struct PieceShape {
  std::int64_t rows = 0;
  std::int64_t channels = 0;
};

// In whole chunks, so that each is unpacked once.
PieceShape piece_shape(const io::FilterbankInfo& info, std::int64_t slab_channels) {
  constexpr std::int64_t usual_channels = 1 << 16;
  constexpr std::int64_t most_pixels = 1 << 24;
  const auto in_chunks = [](std::int64_t count, std::int64_t chunk) {
    return std::max<std::int64_t>(count / chunk, 1) * chunk;
  };
  const std::int64_t channels = in_chunks(usual_channels, info.chunk_channels);
  const std::int64_t read = std::min(channels, slab_channels);
  const std::int64_t rows = in_chunks(kernels::slab::usual_piece_pixels / read, info.chunk_rows);
  return {std::clamp<std::int64_t>(most_pixels / read, 1, rows), channels};
}

// They lie on a grid that starts with the file, and are cut where the part's own channels end.
std::vector<io::Slab> pieces_of(const io::FilterbankInfo& info, const Part& part) {
  const auto& [own, read] = part;
  const PieceShape shape = piece_shape(info, read.channels);
  std::vector<io::Slab> pieces;
  std::int64_t channel = read.first_channel;
  for (const std::int64_t end :
       {own.first_channel, own.first_channel + own.channels, read.first_channel + read.channels}) {
    while (channel < end) {
      const std::int64_t channels =
          std::min(shape.channels - channel % shape.channels, end - channel);
      for (std::int64_t row = read.first_row; row < read.first_row + read.rows;) {
        const std::int64_t rows =
            std::min(shape.rows - row % shape.rows, read.first_row + read.rows - row);
        pieces.push_back({channel, channels, row, rows});
        row += rows;
      }
      channel += channels;
    }
  }
  return pieces;
}

void take_out_passband(std::span<float> power, std::int64_t channel, std::span<const float> gains) {
  while (!gains.empty() && !power.empty()) {
    const std::int64_t first = channel % std::ssize(gains);
    const std::int64_t count = std::min(std::ssize(gains) - first, std::ssize(power));
    kernels::cpu::multiply(power.first(count), &gains[first]);
    power = power.subspan(count);
    channel += count;
  }
}

class Reading {
 public:
  Reading(const SlabSource& source, Blanks& blanks)
      : source_{source}, blanks_{blanks}, sample_{source.part.read} {}

  void read(const io::Slab& piece, std::span<float> power, std::int64_t stride) {
    try {
      source_.filterbank.read(piece, power, stride);
      blanks_.mark(piece, power, stride);
    } catch (const io::InputError&) {
      salvage(piece, power, stride);
    }
    for (std::int64_t row = 0; row < piece.rows; ++row) {
      take_out_passband(power.subspan(row * stride, piece.channels), piece.first_channel,
                        source_.passband_gains);
    }
    sample_.add(piece, power, stride);
  }

  SlabContents contents() && {
    const io::Region all = source_.layout.region_of(source_.part.own);
    const std::optional<NoiseKind> noise = blanks_.are_all() ? std::nullopt : sample_.kind();
    if (noise) {
      std::ranges::copy(blanks_.omissions(source_.layout), std::back_inserter(omissions_));
    } else if (omissions_.empty()) {
      omissions_ = {{{.start_s = all.start_s, .end_s = all.end_s}, "constant or missing power"}};
    }
    return {noise, std::move(omissions_)};
  }

 private:
  // Whatever rows of it can be read. Damage in a margin is the neighbour's to report.
  void salvage(const io::Slab& piece, std::span<float> power, std::int64_t stride) {
    const io::Slab& own = source_.part.own;
    for (std::int64_t row = 0; row < piece.rows; ++row) {
      const io::Slab line{piece.first_channel, piece.channels, piece.first_row + row, 1};
      const std::span<float> out = power.subspan(row * stride, piece.channels);
      try {
        source_.filterbank.read(line, out, piece.channels);
        blanks_.mark(line, out, piece.channels);
      } catch (const io::InputError& error) {
        std::ranges::fill(out, std::numeric_limits<float>::quiet_NaN());
        const std::int64_t place = piece.first_channel - own.first_channel;
        if (place < 0 || place >= own.channels) continue;
        omissions_.push_back({source_.layout.region_of(line), error.what(), true});
      }
    }
  }

  const SlabSource& source_;
  Blanks& blanks_;
  NoiseSample sample_;
  std::vector<io::Omission> omissions_;
};

}  // namespace

std::int64_t piece_pixels(const io::FilterbankInfo& info, const SlabShape& shape) {
  const PieceShape piece = piece_shape(info, shape.most_channels);
  return std::min<std::int64_t>(piece.rows, shape.rows) *
         std::min<std::int64_t>(piece.channels, shape.most_channels);
}

SlabContents read_slab(const SlabSource& source, kernels::slab::Device& device,
                       const kernels::slab::Level& to) {
  const io::Slab& all = source.part.read;
  Blanks blanks{source.part};
  for (;;) {
    Reading reading{source, blanks};
    for (const io::Slab& piece : pieces_of(source.layout.info(), source.part)) {
      float* const corner = to.row(static_cast<int>(piece.first_row - all.first_row)) +
                            (piece.first_channel - all.first_channel);
      device.write_rows(
          {corner, static_cast<int>(piece.rows), static_cast<int>(piece.channels), to.stride},
          [&](std::span<float> power, std::int64_t stride) { reading.read(piece, power, stride); });
    }
    if (!blanks.found_dead_channels()) return std::move(reading).contents();
  }
}

}  // namespace multibeam::spectra
