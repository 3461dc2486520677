#include "io/recordings/sigmf_captures.h"

#include <fmt/core.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/recordings/format.h"
#include "io/recordings/interleaved.h"

namespace multibeam::io {
namespace {

// Checking a longer file would delay the start of a search.
constexpr std::int64_t most_hashed_bytes = 32 << 20;

std::string sha512_of(const FilePart& data) {
  constexpr std::int64_t piece_bytes = 1 << 18;
  sha512_ctx state{};
  sha512_init(&state);
  for (std::int64_t done = 0; done < data.size; done += piece_bytes) {
    const std::string piece =
        data.file.read_up_to(data.offset + done, std::min(piece_bytes, data.size - done));
    sha512_update(&state, piece.size(), reinterpret_cast<const std::uint8_t*>(piece.data()));
  }
  std::array<std::uint8_t, SHA512_DIGEST_SIZE> digest{};
  sha512_digest(&state, digest.size(), digest.data());
  std::string hex;
  for (const std::uint8_t byte : digest) hex += fmt::format("{:02x}", byte);
  return hex;
}

// Sets the number of samples. Each capture's header bytes push the later ones back.
std::vector<Extent> locate_samples(const SigmfMetadata& metadata, const FilePart& data,
                                   std::int64_t frame_bytes, RecordingInfo& info) {
  std::vector<Extent> extents;
  std::int64_t sample_bytes = data.size - metadata.trailing_bytes;
  std::int64_t header_bytes = 0;
  for (const SigmfCapture& capture : metadata.captures) {
    const std::int64_t start = extents.empty() ? 0 : capture.sample_start;
    if (start > (sample_bytes - capture.header_bytes) / frame_bytes) {
      sample_bytes = std::min(sample_bytes / frame_bytes, start) * frame_bytes;
      break;
    }
    sample_bytes -= capture.header_bytes;
    header_bytes += capture.header_bytes;
    extents.push_back({start, data.offset + header_bytes + start * frame_bytes});
  }
  info.samples = std::max<std::int64_t>(sample_bytes / frame_bytes, 0);

  const std::int64_t described =
      std::max(metadata.captures.back().sample_start, metadata.annotated_samples);
  if (data.cut_short) {
    info.warnings.push_back(ends_early_warning("its archive is cut short or damaged"));
  } else if (sample_bytes % frame_bytes != 0) {
    info.warnings.push_back(ends_early_warning("inside a sample"));
  } else if (described > info.samples) {
    info.warnings.push_back(ends_early_warning(
        fmt::format("it has {} samples, and its metadata describe {}", info.samples, described)));
  } else if (!metadata.sha512.empty() && data.size <= most_hashed_bytes &&
             sha512_of(data) != metadata.sha512) {
    info.warnings.emplace_back(
        "its data do not match core:sha512, so the recording ends early or was changed");
  }
  return extents;
}

// How far a capture's time may be from the count of samples before that means a gap.
double clock_slack_s(UtcTime time, double rate_hz) {
  const bool whole_ms =
      time.time_since_epoch() % std::chrono::milliseconds{1} == UtcTime::duration{};
  return std::max(0.5 / rate_hz, whole_ms ? 0.999e-3 : 1e-6);
}

void place_captures(const std::vector<SigmfCapture>& captures, RecordingInfo& info) {
  const auto tuned = std::ranges::find_if(
      captures, [](const SigmfCapture& capture) { return capture.frequency_hz.has_value(); });
  const double center_hz = tuned == captures.end() ? 0 : tuned->frequency_hz.value_or(0);
  info.center_frequency_hz = {center_hz};
  const double rate_hz = info.sample_rate_hz;
  if (!(rate_hz > 0)) return;

  bool clock_went_back = false;
  const SigmfCapture* before = nullptr;
  for (const SigmfCapture& capture : captures) {
    const Segment last = info.segments.back();
    const double counted_s =
        last.time_s + static_cast<double>(capture.sample_start - last.sample_start) / rate_hz;
    double lost_s = 0;
    if (before != nullptr && before->global_index && capture.global_index &&
        *capture.global_index > *before->global_index) {
      const std::int64_t stored = capture.sample_start - before->sample_start;
      lost_s =
          static_cast<double>(*capture.global_index - *before->global_index - stored) / rate_hz;
    } else if (capture.time && info.start_time) {
      lost_s = seconds_between(*info.start_time, *capture.time) - counted_s;
      if (std::abs(lost_s) < clock_slack_s(*capture.time, rate_hz)) lost_s = 0;
    }
    clock_went_back = clock_went_back || lost_s < 0;
    const Segment segment{
        capture.sample_start, counted_s + std::max(lost_s, 0.0),
        capture.frequency_hz ? *capture.frequency_hz - center_hz : last.frequency_offset_hz};
    if (capture.time && !info.start_time)
      info.start_time = time_after(*capture.time, -segment.time_s);
    if (segment.sample_start == last.sample_start) {
      info.segments.back() = segment;
    } else if (lost_s != 0 || segment.frequency_offset_hz != last.frequency_offset_hz) {
      info.segments.push_back(segment);
    }
    before = &capture;
  }
  if (clock_went_back) {
    info.warnings.emplace_back(
        "a capture is dated before the end of the one ahead of it; it is timed by counting "
        "samples");
  }
}

}  // namespace

std::unique_ptr<Recording> open_sigmf_captures(const std::filesystem::path& path,
                                               const SigmfMetadata& metadata, FilePart data) {
  const SampleType type = parse_sample_type(metadata.datatype, path);
  require_dimensions(path, metadata.channels, 1, 1);
  RecordingInfo info{.path = path, .format = "SigMF", .sample_rate_hz = metadata.sample_rate_hz};
  info.beams.resize(metadata.channels);
  std::vector<Extent> extents =
      locate_samples(metadata, data, type.bytes() * metadata.channels, info);
  place_captures(metadata.captures, info);
  while (info.segments.size() > 1 && info.segments.back().sample_start >= info.samples)
    info.segments.pop_back();
  return std::make_unique<InterleavedRecording>(std::move(data.file), type, std::move(extents),
                                                std::move(info));
}

}  // namespace multibeam::io
