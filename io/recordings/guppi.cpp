// GUPPI RAW: blocks of channelised voltages, each with a header of text cards.
#include <array>

#include "io/error.h"
#include "io/recordings/format.h"
#include "io/recordings/guppi_scan.h"
#include "io/recordings/interleaved.h"
#include "io/recordings/runs.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

// What each code of a sample narrower than 16 bits means. The real part is its high half.
std::array<Sample, 256> narrow_samples(std::int64_t bits) {
  constexpr std::array two_bit_levels{3.3358750F, 1.0F, -1.0F, -3.3358750F};
  const auto level = [&](int code) {
    return bits == 2 ? two_bit_levels.at(code % 4) : static_cast<float>((code ^ 8) - 8);
  };
  std::array<Sample, 256> samples{};
  const int levels = bits == 2 ? 4 : 16;
  for (int code = 0; code < levels * levels; ++code)
    samples.at(code) = {level(code / levels), level(code % levels)};
  return samples;
}

class GuppiRecording : public Recording {
 public:
  explicit GuppiRecording(const fs::path& path)
      : scan_{scan_guppi(path)}, file_{path}, narrow_samples_{narrow_samples(scan_.layout.bits)} {}

  [[nodiscard]] const RecordingInfo& info() const override { return scan_.info; }

  void read(StreamIndex stream, std::int64_t first, std::span<Sample> out) override {
    read_across(scan_.blocks, first, out,
                [&](const GuppiBlock& block, std::int64_t skipped, std::span<Sample> part) {
                  read_in_block(block, stream, skipped, part);
                });
  }

 private:
  void read_in_block(const GuppiBlock& block, StreamIndex stream, std::int64_t first,
                     std::span<Sample> out) {
    if (!block.damage.empty()) throw InputError{block.damage};
    if (file_.path() != scan_.files[block.file]) file_ = InputFile{scan_.files[block.file]};
    const GuppiLayout& layout = scan_.layout;
    const std::int64_t row = stream.beam * layout.channels + stream.channel;
    const std::int64_t rows = layout.antennas * layout.channels;
    // Both count complex samples.
    const std::int64_t start =
        (layout.time_major ? first * rows + row : row * layout.samples + first) *
            layout.polarizations +
        stream.polarization;
    const std::int64_t stride = (layout.time_major ? rows : 1) * layout.polarizations;
    if (layout.bits < 8) {
      read_narrow(block.data_offset, start, stride, out);
    } else {
      const SampleType type{
          layout.bits == 32 ? SampleType::Number::floating : SampleType::Number::signed_integer,
          static_cast<int>(layout.bits / 8)};
      read_strided(file_, block.data_offset + start * type.bytes(), stride * type.bytes(), type,
                   out, stored_);
    }
    if (layout.bandwidth_hz >= 0) return;
    for (Sample& sample : out)
      sample = std::conj(sample);  // each channel of a reversed band is mirrored
  }

  // Counts in nibbles, the high one of a byte first.
  void read_narrow(std::int64_t data_offset, std::int64_t start, std::int64_t stride,
                   std::span<Sample> out) {
    constexpr std::size_t piece_nibbles = 1 << 18;
    const std::size_t width = scan_.layout.bits / 2;
    const std::size_t step = stride * width;
    const std::size_t piece_samples = piece_nibbles / step + 1;
    for (std::size_t done = 0; done < out.size(); done += piece_samples) {
      const auto piece = out.subspan(done, std::min(piece_samples, out.size() - done));
      const std::size_t first_nibble = start * width + done * step;
      std::size_t nibble = first_nibble % 2;
      stored_.resize((nibble + (piece.size() - 1) * step) / 2 + 1);
      file_.read(data_offset + static_cast<std::int64_t>(first_nibble / 2), stored_);
      const std::byte* const bytes = stored_.data();
      for (Sample& sample : piece) {
        const auto byte = static_cast<unsigned>(bytes[nibble / 2]);
        sample = narrow_samples_[width == 2 ? byte : byte >> (nibble % 2 == 0 ? 4U : 0U) & 15U];
        nibble += step;
      }
    }
  }

  GuppiScan scan_;
  InputFile file_;  // the one of the sequence that was read last
  std::array<Sample, 256> narrow_samples_;
  std::vector<std::byte> stored_;
};

// There is no magic number. A FITS file has the same cards, but always starts with SIMPLE.
bool recognises(const Probe& probe) {
  return GuppiHeader::starts_with_card(probe.head) && !probe.head.starts_with("SIMPLE  =");
}

std::unique_ptr<Recording> open(const fs::path& path, const RecordingOverrides& /*overrides*/) {
  return std::make_unique<GuppiRecording>(path);
}

std::vector<fs::path> companions(const fs::path& path, const RecordingOverrides& /*overrides*/) {
  return guppi_sequence(path);
}

}  // namespace

extern const Format guppi_format{recognises, open, companions};

}  // namespace multibeam::io
