#include "io/recordings/sigmf_captures.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include "io/recordings/format.h"
#include "io/recordings/interleaved.h"
#include "io/recordings/type_check.h"
#include "io/text.h"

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
  return fmt::format("{:02x}", fmt::join(digest, ""));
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

// Some recorders state the rate in each capture.
void settle_rate(const std::vector<SigmfCapture>& captures, RecordingInfo& info) {
  for (const SigmfCapture& capture : captures) {
    const double rate_hz = capture.sample_rate_hz.value_or(info.sample_rate_hz);
    if (std::abs(rate_hz - info.sample_rate_hz) < 1) continue;  // SDRangel's is a whole number
    if (&capture != &captures.front()) {
      refuse_file(info.path,
                  fmt::format("its sample rate changes from {} to {} at sample {}; split it there, "
                              "or give `sample_rate_hz` if it has one rate throughout",
                              frequency_text(info.sample_rate_hz), frequency_text(rate_hz),
                              capture.sample_start));
    }
    if (info.sample_rate_hz > 0) {
      refuse_file(info.path,
                  fmt::format("its sample rate is {} in global but {} in its first capture; give "
                              "the right one with `sample_rate_hz`",
                              frequency_text(info.sample_rate_hz), frequency_text(rate_hz)));
    }
    info.sample_rate_hz = rate_hz;
  }
}

// Says how much time was lost before each capture: by its global_index, unless its datetime is
// later.
class CaptureClock {
 public:
  CaptureClock(const SigmfMetadata& metadata, const RecordingInfo& info)
      : info_{info},
        may_go_back_{metadata.user_gave_start},
        index_{metadata.captures.front().sample_start + metadata.offset},
        index_s_{static_cast<double>(metadata.captures.front().sample_start) /
                 info.sample_rate_hz} {}

  // `counted_s` is the capture's time if nothing was lost.
  double lost_s(const SigmfCapture& capture, double counted_s) {
    const double rate_hz = info_.sample_rate_hz;
    constexpr double most_jitter_s = 1;      // of a computer's clock
    constexpr double rate_tolerance = 1e-4;  // of a receiver's crystal
    std::optional<double> lost;
    if (capture.time && info_.start_time) {
      lost = seconds_between(*info_.start_time, *capture.time) - counted_s;
      if (std::abs(*lost) < clock_slack_s(*capture.time, rate_hz)) lost = 0;
    }
    const bool is_first = std::exchange(first_, false);
    if (capture.global_index && *capture.global_index > index_ && !is_first && (stated_ || !lost)) {
      const double by_index = std::round(static_cast<double>(*capture.global_index - index_) -
                                         (counted_s - index_s_) * rate_hz) /
                              rate_hz;
      // The index stands still while a receiver is stopped.
      if (lost.value_or(by_index) - by_index <= most_jitter_s) lost = by_index;
    }
    if (-lost.value_or(0) > most_jitter_s + rate_tolerance * counted_s && !may_go_back_) {
      refuse_file(info_.path,
                  fmt::format("its capture at sample {} starts {} before the end of the one ahead "
                              "of it; correct `sample_rate_hz` if that is wrong, or give "
                              "`start_time` to time it by counting samples",
                              capture.sample_start, duration_text(-lost.value_or(0))));
    }
    const double gap_s = std::max(lost.value_or(0), 0.0);
    if (capture.global_index) {
      index_ = *capture.global_index;
      index_s_ = counted_s + gap_s;
      stated_ = true;
    }
    return gap_s;
  }

 private:
  const RecordingInfo& info_;
  bool may_go_back_;
  // The last global_index and its time. Until one is stated, it is the first sample_start.
  std::int64_t index_;
  double index_s_;
  bool stated_ = false;
  bool first_ = true;
};

void place_captures(const SigmfMetadata& metadata, RecordingInfo& info) {
  const std::vector<SigmfCapture>& captures = metadata.captures;
  const auto tuned = std::ranges::find_if(
      captures, [](const SigmfCapture& capture) { return capture.frequency_hz.has_value(); });
  const double center_hz = tuned == captures.end() ? 0 : tuned->frequency_hz.value_or(0);
  info.center_frequency_hz = {center_hz};
  const double rate_hz = info.sample_rate_hz;
  if (!(rate_hz > 0)) return;

  CaptureClock clock{metadata, info};
  for (const SigmfCapture& capture : captures) {
    const Segment last = info.segments.back();
    const double counted_s =
        last.time_s + static_cast<double>(capture.sample_start - last.sample_start) / rate_hz;
    const double lost_s = clock.lost_s(capture, counted_s);
    const Segment segment{
        capture.sample_start, counted_s + lost_s,
        capture.frequency_hz ? *capture.frequency_hz - center_hz : last.frequency_offset_hz};
    if (capture.time && !info.start_time)
      info.start_time = time_after(*capture.time, -segment.time_s);
    if (segment.sample_start == last.sample_start) {
      info.segments.back() = segment;
    } else if (lost_s != 0 || segment.frequency_offset_hz != last.frequency_offset_hz) {
      info.segments.push_back(segment);
    }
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
  settle_rate(metadata.captures, info);
  place_captures(metadata, info);
  if (!extents.empty()) {  // the last capture has no header within it
    const std::int64_t samples = info.samples - extents.back().sample_start;
    const bool unbroken =
        std::ranges::none_of(metadata.captures | std::views::drop(1), &SigmfCapture::header_bytes);
    check_sample_type(data.file, (unbroken ? extents.front() : extents.back()).byte_offset,
                      (unbroken ? info.samples : samples) * type.bytes() * metadata.channels, type,
                      metadata.user_gave_datatype, info);
  }
  while (info.segments.size() > 1 && info.segments.back().sample_start >= info.samples)
    info.segments.pop_back();
  return std::make_unique<InterleavedRecording>(std::move(data.file), type, std::move(extents),
                                                std::move(info));
}

}  // namespace multibeam::io
