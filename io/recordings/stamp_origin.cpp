#include "io/recordings/stamp_origin.h"

#include <fmt/format.h>

#include <cmath>

#include "io/error.h"
#include "io/hdf5/file.h"

namespace multibeam::io {

std::string signal_text(const Detection& row) {
  return fmt::format("{} in beam {} at {:.2f} s and {:.1f} Hz, power {:.6g}", name_of(row.kind),
                     row.beam, row.time_s, row.frequency_hz, row.power);
}

void write_origin(hdf5::Group& root, const StampOrigin& origin) {
  root.set_text("stamp_signal", origin.signal);
  root.set_number("stamp_start_s", origin.start_s);
}

std::optional<StampOrigin> origin_of_stamp(const std::filesystem::path& path) try {
  if (!hdf5::is_hdf5(path)) return std::nullopt;
  const hdf5::File file = hdf5::File::open(path, false);
  const std::optional<std::string> signal = file.text_attribute("stamp_signal");
  const std::optional<double> start_s = file.number_attribute("stamp_start_s");
  if (!signal || !start_s || !std::isfinite(*start_s)) return std::nullopt;
  return StampOrigin{*signal, *start_s};
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace multibeam::io
