#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/time.h"

// Filterbanks: detected power, as rows in time of channels in frequency.
namespace multibeam::io {

struct RecordingOverrides;

struct FilterbankInfo {
  std::filesystem::path path;
  std::string format;
  std::int64_t channels = 0;
  std::int64_t rows = 0;
  double first_channel_hz = 0;  // the centre of channel 0
  double channel_step_hz = 0;   // negative where frequency falls with the channel, as is usual
  double row_s = 0;             // row r lasts from r * row_s to (r + 1) * row_s
  int bits = 32;
  int ifs = 1;         // the products stored for each pixel, such as XX and YY
  int summed_ifs = 1;  // how many of them, from the first, add up to the total power
  // Coarse channel k starts at channel k * channels_per_coarse. 0 if there are none, or none known.
  std::int64_t channels_per_coarse = 0;
  // The channels and rows that are unpacked together. Slabs on this grid cost the least to read.
  std::int64_t chunk_channels = 1;
  std::int64_t chunk_rows = 1;
  std::optional<UtcTime> start_time;
  std::optional<double> ra_deg;
  std::optional<double> dec_deg;
  std::optional<int> telescope_id;  // SIGPROC's number
  std::string source_name;
  std::vector<std::string> warnings;  // e.g. that the file ends early
  std::string site;                   // the telescope's name or place, if it is known
  // "barycentric" or "pulsarcentric" if the frequencies were moved out of the telescope's frame.
  std::string rest_frame;

  [[nodiscard]] double frequency_hz(double channel) const {
    return first_channel_hz + channel * channel_step_hz;
  }
  [[nodiscard]] double channel_at(double frequency_hz) const {
    return (frequency_hz - first_channel_hz) / channel_step_hz;
  }
  [[nodiscard]] double duration_s() const { return static_cast<double>(rows) * row_s; }
};

// A rectangle of pixels. Channels are numbered as stored.
struct Slab {
  std::int64_t first_channel = 0;
  std::int64_t channels = 0;
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
};

class Filterbank {
 public:
  virtual ~Filterbank() = default;
  [[nodiscard]] virtual const FilterbankInfo& info() const = 0;

  // Puts the total power of the slab's row r and channel c at out[r * row_stride + c]. A pixel that
  // the file never stored is NaN. Throws InputError if that part of the file is damaged.
  //
  // The work is done on the calling thread, and any number of threads may read at once. Each needs
  // about 1 MiB of its own. HDF5 filters other than bitshuffle let one thread work at a time.
  void read(const Slab& slab, std::span<float> out, std::int64_t row_stride) const;
  [[nodiscard]] std::vector<float> read(const Slab& slab) const;

 private:
  // The slab lies inside the file, is not empty, and fits in `out`.
  virtual void read_inside(const Slab& slab, float* out, std::int64_t row_stride) const = 0;
};

// Headers give a right ascension in hours, though some arrays write degrees. Zeros mean that the
// pointing is unknown, and what is nowhere on the sky leaves it so, with a warning.
void set_pointing(FilterbankInfo& info, double ra_hours, double dec_deg);

// Whether they start together and have pixels of one size, as far as a table of hits can tell.
bool is_same_scan(const FilterbankInfo& a, const FilterbankInfo& b);

// By content. False for what cannot be read.
bool is_filterbank(const std::filesystem::path& path);

// A SIGPROC file or a Breakthrough Listen HDF5 file. The start time and the pointing can be
// overridden; an override that only voltages have is refused. Throws InputError.
std::unique_ptr<Filterbank> open_filterbank(const std::filesystem::path& path,
                                            const RecordingOverrides& overrides);
std::unique_ptr<Filterbank> open_filterbank(const std::filesystem::path& path);

// Power in memory, which must outlive the result: info.rows rows of info.channels values.
std::unique_ptr<Filterbank> filterbank_of(FilterbankInfo info, std::span<const float> power);

}  // namespace multibeam::io
