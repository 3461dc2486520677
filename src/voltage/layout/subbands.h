#pragma once

#include <cstdint>

#include "io/recording.h"
#include "kernels/device.h"
#include "src/run/request.h"

namespace multibeam::voltage {

using run::Range;

// How a channel's band is shared among subbands, which are numbered upwards from 0. A band that is
// narrow enough is left whole, as subband 0. Frequencies count from the channel's centre.
class Subbands {
 public:
  Subbands() = default;
  // Leaves the band whole.
  explicit Subbands(const io::RecordingInfo& info);
  // Cuts it into subbands sampled at about `wanted_hz`, or faster if `samples` would otherwise
  // leave them too short to search well.
  Subbands(const io::RecordingInfo& info, double wanted_hz, std::int64_t samples);

  [[nodiscard]] bool cut() const { return branches_ > 0; }
  [[nodiscard]] int branches() const { return branches_; }
  [[nodiscard]] int decimation() const { return cut() ? branches_ / 4 * 3 : 1; }
  [[nodiscard]] double sample_rate_hz() const { return input_rate_hz_ / decimation(); }
  [[nodiscard]] int count() const { return branches_ / 2 - lowest_ + 1; }
  [[nodiscard]] int bank_index(int subband) const { return lowest_ + subband; }
  [[nodiscard]] double center_hz(int subband) const;
  [[nodiscard]] Range band_hz() const { return band_hz_; }
  // The part of the band that the subband answers for. These tile band_hz().
  [[nodiscard]] Range owned_hz(int subband) const;
  // The samples of the band that go into `outputs` samples of a subband, from `first` on.
  [[nodiscard]] kernels::Interval input_of(std::int64_t first, std::int64_t outputs) const;
  // The subband that owns a frequency, or the nearest.
  [[nodiscard]] int owner_of(double frequency_hz) const;

 private:
  double input_rate_hz_ = 0;
  Range band_hz_;
  int branches_ = 0;
  int lowest_ = 0;
};

}  // namespace multibeam::voltage
