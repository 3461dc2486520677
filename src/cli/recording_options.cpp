#include "src/cli/recording_options.h"

#include <fmt/core.h>

#include "io/error.h"
#include "io/recordings/limits.h"
#include "io/text.h"
#include "io/time.h"
#include "src/cli/log.h"

namespace multibeam::cli {
namespace {

// Fills `field` with a value that lies between the two bounds.
Command::Handler number_into(std::optional<double>& field, double (*parse)(std::string_view),
                             double lowest, double highest) {
  return [=, &field](const std::string& text) {
    const double value = parse(text);
    if (value < lowest || value > highest) {
      throw io::InputError{fmt::format("{} is out of range; give a value from {:g} to {:g}",
                                       io::in_quotes(text), lowest, highest)};
    }
    field = value;
  };
}

}  // namespace

void add_recording_options(Command& command, io::RecordingOverrides& overrides) {
  namespace limits = io::limits;
  command.option("--sample-rate", "HZ",
                 number_into(overrides.sample_rate_hz, io::parse_frequency_hz,
                             limits::lowest_rate_hz, limits::highest_rate_hz),
                 "Samples a second, such as 2.4MHz, if the file does not say or is wrong");
  command.option("--center-frequency", "HZ",
                 number_into(overrides.center_frequency_hz, io::parse_frequency_hz,
                             -limits::highest_frequency_hz, limits::highest_frequency_hz),
                 "Sky frequency at the middle of the band, such as 1420.4MHz");
  command.option(
      "--start-time", "TIME",
      [&overrides](const std::string& text) { overrides.start_time = io::parse_time(text); },
      "Time of the first sample, such as 2025-11-15T17:34:32Z");
  command.option(
      "--datatype", "TYPE", [&overrides](const std::string& text) { overrides.datatype = text; },
      "Sample type of a file with no header: cu8, ci8, ci16_le, cf32_le, ri16_le, ...");
  command.option(
      "--dataset", "NAME", [&overrides](const std::string& text) { overrides.dataset = text; },
      "The HDF5 dataset, Digital RF channel or SigMF recording to read, if there are several");
  command.option("--beam-width", "DEG",
                 number_into(overrides.beam_width_deg, io::parse_angle_deg, 1e-9, 360),
                 "Width of the beam at half power, in degrees");
  command.option("--slew", "DEG_S", number_into(overrides.slew_deg_s, io::parse_number, 0, 360),
                 "Degrees a second that the beam moves across the sky; 0 is tracking");
  command.option("--ra", "DEG", number_into(overrides.ra_deg, io::parse_ra_deg, 0, 360),
                 "Right ascension, in degrees or as hours:minutes:seconds");
  command.option("--dec", "DEG", number_into(overrides.dec_deg, io::parse_angle_deg, -90, 90),
                 "Declination, in degrees or as degrees:minutes:seconds");
  command.flag("--swap-iq", overrides.swap_iq, "Exchange I and Q, which mirrors the band");
  command.flag("--allow-outside-links", overrides.allow_outside_links,
               "Let HDF5 links and SigMF paths lead out of the recording's folder");
}

void log_warnings(const io::RecordingInfo& info) {
  for (const std::string& warning : info.warnings) {
    log::warning(io::printable(fmt::format("{}: {}", info.path.string(), warning)));
  }
}

}  // namespace multibeam::cli
