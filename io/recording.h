#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/recordings/work_unit_header.h"
#include "io/time.h"

namespace multibeam::io {

using Sample = std::complex<float>;

struct Beam {
  std::string name;
  std::optional<double> ra_deg;
  std::optional<double> dec_deg;
};

// A run of evenly spaced samples at one tuning. It lasts until the next segment starts. Samples
// are numbered as stored, so a gap shows as a jump in time_s.
struct Segment {
  std::int64_t sample_start = 0;
  double time_s = 0;               // since the recording's start
  double frequency_offset_hz = 0;  // added to every channel's centre
};

// The formats of inputs that are not files, and so cannot be opened again.
inline constexpr const char* array_format = "array";
inline constexpr const char* pipe_format = "pipe";

inline bool is_file_format(std::string_view format) {
  return format != array_format && format != pipe_format;
}

struct RecordingInfo {
  std::filesystem::path path;
  std::string format;
  double sample_rate_hz = 0;
  std::vector<double> center_frequency_hz;  // one per channel: the sky frequency of 0 Hz
  std::vector<Beam> beams;                  // at least one
  int polarizations = 1;
  std::int64_t samples = 0;  // per stream
  // The samples have no imaginary part, so the band is only 0 to sample_rate_hz / 2.
  bool real_valued = false;
  std::vector<Segment> segments{Segment{}};
  std::optional<UtcTime> start_time;
  std::optional<UtcTime> zoneless_start;  // a clock's reading, which only orders a recorder's files
  std::optional<double> beam_width_deg;
  double slew_deg_s = 0;
  std::string source_name;
  std::optional<WorkUnitHeader> work_unit;
  std::vector<std::string> warnings;  // e.g. that the file ends early
  std::string site;                   // the telescope's name or place, if it is known
  std::optional<int> first_channel;   // its number in the telescope's whole band
  std::string observation_id;         // GUPPI's OBSID, which names an array's recipe
  int antennas = 0;                   // that its beams were formed from, if they were
  bool narrowed = false;              // cut from a wider band, by a filter that is flat
  bool lower_sideband = false;        // as in RecordingOverrides, until src/source mirrors it
};

// One series of samples within a recording.
struct StreamIndex {
  int beam = 0;
  int polarization = 0;
  int channel = 0;
  bool operator==(const StreamIndex&) const = default;
};

// See recordings/frames.h.
struct FrameLayout;
struct StreamGroup;

// Frames that a format marks as holding no data, counted from the first of a read.
struct MissingFrames {
  std::int64_t first = 0;
  std::int64_t frames = 0;
};
using Missing = std::vector<MissingFrames>;

// Samples as a file stores them. Unpacked, they are ordinary IQ: a signal at +f Hz is
// exp(+2πi·f·t).
class Recording {
 public:
  virtual ~Recording() = default;
  [[nodiscard]] virtual const RecordingInfo& info() const = 0;
  [[nodiscard]] virtual FrameLayout frame_layout() const = 0;
  // They lie inside the recording. Throws InputError if that part is damaged.
  virtual Missing read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                              std::byte* out) = 0;

  // Unpacks one stream on the host, from sample `first` on. Missing samples become NaN.
  void read(StreamIndex stream, std::int64_t first, std::span<Sample> out);
};

// A recording whose samples are worked out as floats, one stream at a time.
class ComputedRecording : public Recording {
 public:
  [[nodiscard]] FrameLayout frame_layout() const override;
  Missing read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                      std::byte* out) final;

 private:
  virtual void compute(StreamIndex stream, std::int64_t first, std::span<Sample> out) = 0;
};

// What the file does not say, or says wrongly.
struct RecordingOverrides {
  std::optional<double> sample_rate_hz;
  std::optional<double> center_frequency_hz;
  std::optional<UtcTime> start_time;
  std::optional<std::string> datatype;
  std::optional<std::string> dataset;
  std::optional<double> beam_width_deg;
  std::optional<double> slew_deg_s;
  std::optional<double> ra_deg;
  std::optional<double> dec_deg;
  bool swap_iq = false;
  bool allow_outside_links = false;  // links and paths may lead out of the recording's folder
  bool lower_sideband = false;       // real samples lie below the centre, mirrored
  std::optional<std::string> site;
  // The recording holds antennas, and its beams are to be formed; see src/source. A file, or a
  // folder of them.
  std::optional<std::filesystem::path> beam_recipe;
  std::optional<std::string> beam_convention;
  std::optional<std::string> sample_order;  // of DADA
  // The files in which a recorder carried on, in order, and relative to the first one's folder.
  std::vector<std::filesystem::path> later_parts;
};

// Chooses the reader by content. Throws InputError.
std::unique_ptr<Recording> open_recording(const std::filesystem::path& path,
                                          const RecordingOverrides& overrides = {});

// As open_recording, but it also takes a file that has a header and no samples.
std::unique_ptr<Recording> inspect_recording(const std::filesystem::path& path,
                                             const RecordingOverrides& overrides = {});

// The recordings among these files and in these folders, each once: a SigMF pair or a GUPPI
// sequence counts as one. A folder's are sorted, and include damaged files that are named like
// recordings. Throws InputError for a folder that holds none.
std::vector<std::filesystem::path> list_recordings(const std::vector<std::filesystem::path>& paths,
                                                   const RecordingOverrides& overrides = {});

// One past the last sample of a segment.
std::int64_t segment_end(const RecordingInfo& info, std::size_t segment);

// From the first sample to the end of the last, gaps included.
double time_span_s(const RecordingInfo& info);

// How much of a complex band lies below its centre frequency: a half, unless the format says less.
double share_below_center(const RecordingInfo& info);

// Of a piece that a splitter cut digitally from a wider and longer recording; others have none.
std::optional<std::string> piece_name(const RecordingInfo& info);

}  // namespace multibeam::io
