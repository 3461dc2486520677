// GUPPI RAW: blocks of channelised voltages, each with a header of text cards.
#include <mutex>

#include "io/error.h"
#include "io/recordings/format.h"
#include "io/recordings/frames.h"
#include "io/recordings/guppi_scan.h"
#include "io/recordings/runs.h"
#include "io/recordings/type_check.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

class GuppiRecording : public Recording {
 public:
  GuppiRecording(const fs::path& path, const RecordingOverrides& overrides)
      : scan_{scan_guppi(path)} {
    using Number = SampleType::Number;
    const GuppiLayout& layout = scan_.layout;
    type_ = {layout.floating ? Number::floating : Number::signed_integer,
             static_cast<int>(layout.bits / 8)};
    if (layout.bits < 8 || scan_.blocks.empty()) return;
    type_ = retyped(type_, overrides, path);
    const GuppiBlock& block = scan_.blocks[scan_.blocks.size() / 2];
    if (!block.damage.empty()) return;
    check_sample_type(*file_of(block), block.data_offset, layout.block_bytes, type_,
                      overrides.datatype.has_value(), scan_.info);
  }

  [[nodiscard]] const RecordingInfo& info() const override { return scan_.info; }

  [[nodiscard]] FrameLayout frame_layout() const override {
    const GuppiLayout& layout = scan_.layout;
    const auto bits = static_cast<int>(layout.bits);
    constexpr float outer_level = 3.3358750F;
    SampleType type = type_;
    type.big_endian |= bits == 4;
    return {.encoding = {.type = type,
                         .packed_bits = bits < 8 ? bits : 0,
                         // Each channel of a reversed band is mirrored.
                         .conjugate = layout.bandwidth_hz < 0,
                         .outer_level = outer_level},
            .beams = layout.time_major ? static_cast<int>(layout.antennas) : 1,
            .polarizations = static_cast<int>(layout.polarizations),
            .channels = layout.time_major ? static_cast<int>(layout.channels) : 1,
            .any_thread = true};
  }

  Missing read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                      std::byte* out) override {
    const std::int64_t row = group.first.beam * scan_.layout.channels + group.first.channel;
    const std::int64_t frame_bytes = frame_layout().bytes(group, 1);
    for_each_run(scan_.blocks, first, frames,
                 [&](const GuppiBlock& block, auto skipped, auto done, auto count) {
                   if (!block.damage.empty()) throw InputError{block.damage};
                   const std::int64_t before = row * scan_.layout.samples + skipped;
                   read_packed_frames(*file_of(block),
                                      8 * block.data_offset + before * stored_frame_bits(),
                                      stored_frame_bits(), count, out + done * frame_bytes);
                 });
    return {};
  }

 private:
  [[nodiscard]] std::int64_t stored_frame_bits() const {
    const GuppiLayout& layout = scan_.layout;
    return layout.time_major ? layout.frame_bits() : 2 * layout.bits * layout.polarizations;
  }

  std::shared_ptr<const InputFile> file_of(const GuppiBlock& block) {
    const std::scoped_lock lock{mutex_};
    const fs::path& path = scan_.files[block.file];
    if (!file_ || file_->path() != path) file_ = std::make_shared<const InputFile>(path);
    return file_;
  }

  GuppiScan scan_;
  SampleType type_;
  std::mutex mutex_;
  std::shared_ptr<const InputFile> file_;  // the one of the sequence that was read last
};

// There is no magic number. A FITS file has the same cards, but always starts with SIMPLE.
bool looks_like_guppi(const Probe& probe) {
  if (probe.head.starts_with("SIMPLE  =")) return false;
  if (GuppiHeader::starts_with_card(probe.head)) return true;
  // Its first header may be damaged.
  return probe.head.find("BLOCSIZE=") % 80 == 0 ||
         (!probe.has_datatype && !probe.is_folder && probe.path.string().ends_with(".0000.raw"));
}

std::unique_ptr<Recording> open_guppi(const fs::path& path, const RecordingOverrides& overrides) {
  return std::make_unique<GuppiRecording>(path, overrides);
}

std::vector<fs::path> guppi_companions(const fs::path& path,
                                       const RecordingOverrides& /*overrides*/) {
  return guppi_sequence(path);
}

}  // namespace

extern const Format guppi_format{looks_like_guppi, open_guppi, guppi_companions};

}  // namespace multibeam::io
