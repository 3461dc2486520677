#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <vector>

#include "io/input_file.h"

// seticore's .hits and .stamps files, which are Cap'n Proto messages end to end.
namespace multibeam::io::seticore {

struct Signal {
  double frequency_hz = 0;  // in the middle of the first row
  double drift_hz_s = 0;
  std::int32_t coarse_channel = 0;
  std::int32_t fine_channel = 0;  // within that
  std::int32_t rows = 0;
  std::int32_t drift_steps = 0;  // channels moved, in as many rows as the next power of two
  std::int32_t beam = 0;
  float snr = 0, power = 0, incoherent_power = 0;
};

// Some fine channels of one coarse channel, for a while.
struct Window {
  std::string source_name;
  double ra_deg = 0, dec_deg = 0;
  std::int32_t telescope_id = -1;
  double first_channel_hz = 0, channel_step_hz = 0, row_s = 0;
  std::int32_t rows = 0, channels = 0;
  std::int32_t coarse_channel = 0, first_fine_channel = 0;
};

struct Hit {
  Signal signal;
  Window window;
  double start_mjd = 0;
  std::int32_t beam = 0;
  std::vector<float> power;  // [row][channel]
};

struct Stamp {
  Signal signal;
  Window window;
  double start_unix_s = 0;
  std::int32_t polarizations = 0, antennas = 0, fft_length = 0;
  std::int32_t first_coarse_channel = 0;  // of the recording, in its recipe
  std::string observation_id, writer;
  std::vector<std::complex<float>> voltages;  // [row][channel][polarization][antenna]
};

std::string message_of(const Hit& hit);
std::string message_of(const Stamp& stamp);

// By their names, since the files have no mark of their own.
bool is_hits_file(const std::filesystem::path& path);
bool is_stamps_file(const std::filesystem::path& path);

// Faults are InputErrors that name the file.
class MessageFile {
 public:
  enum class Values : bool { skipped, read };

  explicit MessageFile(const std::filesystem::path& path);

  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  // Whether bytes that are no whole message follow the last one.
  [[nodiscard]] bool ends_early() const { return starts_.back() < file_.size(); }

  [[nodiscard]] Hit hit(std::size_t index, Values values) const;
  [[nodiscard]] Stamp stamp(std::size_t index, Values values) const;

 private:
  InputFile file_;
  std::vector<std::int64_t> starts_{0};  // and the last one's end
};

}  // namespace multibeam::io::seticore
