#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/beam_recipe.h"
#include "kernels/beam_sum.h"

namespace multibeam::source {

// A recipe, fitted to one recording. An antenna's weight in a beam is its gain times
// exp(-2πi · sky frequency · delay). Times count from the recording's start.
class Steering {
 public:
  // Throws io::InputError, which names the difference, if they do not fit.
  Steering(io::BeamRecipe recipe, const io::RecordingInfo& antennas,
           const io::RecordingOverrides& overrides);

  [[nodiscard]] int antennas() const { return recipe_.antennas; }
  [[nodiscard]] const std::vector<io::Beam>& beams() const { return recipe_.beams; }
  [[nodiscard]] const std::vector<std::string>& antenna_names() const {
    return recipe_.antenna_names;
  }

  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  // By antenna; 0 for a dead one.
  [[nodiscard]] std::span<const kernels::Complex> gains(int channel, int polarization) const;

  // A time, as a place between two of the recipe's.
  struct Moment {
    const double* before_ns;
    const double* after_ns;
    double share;
  };
  [[nodiscard]] Moment moment_at(double time_s) const;
  // Appends each antenna's, for the beamformer.
  void add_steers(const Moment& moment, int beam, double sky_hz,
                  std::vector<kernels::Steer>& steers) const;
  [[nodiscard]] kernels::Complex weight(io::StreamIndex beam, int antenna, const Moment& moment,
                                        double sky_hz) const;

  // In seconds a second, of any antenna towards any beam.
  [[nodiscard]] double fastest_delay_rate() const { return fastest_delay_rate_; }
  // At half power, from how fast the delays change between beams. Unset with only one.
  [[nodiscard]] std::optional<double> beam_width_deg(double sky_hz) const;

 private:
  [[nodiscard]] double delay_s(const Moment& moment, int beam, int antenna) const {
    const int index = beam * antennas() + antenna;
    return 1e-9 * (moment.before_ns[index] +
                   moment.share * (moment.after_ns[index] - moment.before_ns[index]));
  }
  void choose_channels(const io::RecordingInfo& info);
  void settle_delays(const io::RecordingInfo& info);
  // These give what makes the recipe's delays unusable, or nothing.
  [[nodiscard]] std::string place_times(const io::RecordingInfo& info);
  [[nodiscard]] std::string keep_still_delays(const io::RecordingInfo& info);
  [[nodiscard]] std::string clear_dead_delays();
  void choose_gains(const io::RecordingInfo& info, const std::optional<std::string>& convention);
  [[noreturn]] void refuse(const io::RecordingInfo& info, const std::string& difference) const;

  io::BeamRecipe recipe_;
  std::filesystem::path path_;
  std::vector<double> times_s_;
  std::vector<std::string> warnings_;
  double fastest_delay_rate_ = 0;
};

}  // namespace multibeam::source
