#include "src/simulate/array.h"

#include <erfa.h>
#include <erfam.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "io/error.h"
#include "io/recordings/limits.h"
#include "io/site.h"
#include "kernels/noise.h"

namespace multibeam::simulate {
namespace {

using Vector = std::array<double, 3>;

// East, north and up.
std::vector<Vector> read_positions_m(const io::TomlValue& table) {
  constexpr double farthest_m = 1e6;
  std::vector<Vector> positions_m;
  if (const auto list = table.find("positions_m")) {
    for (const io::TomlValue& item : list->list()) {
      const std::vector<io::TomlValue> parts = item.list();
      if (parts.size() != 3) item.fail("needs east, north and up for each antenna");
      std::ranges::transform(parts, positions_m.emplace_back().begin(), [](const auto& part) {
        return part.number_in(-farthest_m, farthest_m);
      });
    }
    if (positions_m.empty() || table.find("antennas") || table.find("diameter_m")) {
      list->fail("takes the place of antennas and diameter_m, and needs at least one antenna");
    }
    return positions_m;
  }
  const auto diameter = table.find("diameter_m");
  const double radius_m = (diameter ? diameter->number_in(0, farthest_m) : 1000) / 2;
  const std::int64_t count = table.at("antennas").integer_in(1, io::limits::beams);
  for (std::int64_t antenna = 0; antenna < count; ++antenna) {
    const std::complex<double> place =
        std::polar(radius_m * std::sqrt(kernels::random_share(0, antenna)),
                   ERFA_D2PI * kernels::random_share(1, antenna));
    positions_m.push_back({place.real(), place.imag(), 0});
  }
  return positions_m;
}

// How much earlier than from the centre a wave from there reaches the antenna. The Earth's axis is
// taken to stand still.
double delay_s(const Scene& scene, int antenna, Direction from, double time_s) {
  const ArrayScene& array = scene.array.value();
  const double start_mjd = io::to_mjd(scene.info.start_time.value());
  const double turned = eraEra00(io::julian_date_of_mjd_zero, start_mjd) + time_s * 7.2921150e-5;
  const auto ahead_m = [&](Direction direction) {
    Vector unit;
    eraS2c(direction.ra_deg * ERFA_DD2R - turned, direction.dec_deg * ERFA_DD2R, unit.data());
    return std::inner_product(unit.begin(), unit.end(), array.positions_m[antenna].begin(), 0.0);
  };
  return (ahead_m(from) - ahead_m(array.center)) / ERFA_CMPS;
}

// Of the antenna's own electronics.
double gain_turns(const Scene& scene, io::StreamIndex antenna) {
  return kernels::random_share(kernels::derive_seed(scene.seed, Purpose::antenna, antenna.beam),
                               antenna.polarization);
}

io::Sample phasor_of(double turns) {
  return std::polar(1.0F, static_cast<float>(ERFA_D2PI * (turns - std::floor(turns))));
}

}  // namespace

void describe_array(const io::TomlValue& table, Scene& scene) {
  table.allow_only({"antennas", "diameter_m", "positions_m", "site", "ra_deg", "dec_deg"});
  io::RecordingInfo& info = scene.info;
  const auto placed = [](const io::Beam& beam) { return beam.ra_deg.has_value(); };
  if (!std::ranges::all_of(info.beams, placed)) {
    table.fail("needs [[beam]] tables with ra_deg and dec_deg, for its recipe");
  }
  const auto site_name = table.find("site");
  info.site = site_name ? site_name->text() : "MeerKAT";
  const std::optional<io::Site> site = io::site_in(info.site);
  if (!site) table.at("site").fail("is no known telescope, and not LAT,LON,HEIGHT_M");
  const auto angle_deg = [&](const char* key, double lowest, double highest, auto otherwise) {
    return table.find(key) ? table.at(key).number_in(lowest, highest) : otherwise.value_or(0);
  };
  ArrayScene array{.center = {angle_deg("ra_deg", 0, 360, info.beams[0].ra_deg),
                              angle_deg("dec_deg", -90, 90, info.beams[0].dec_deg)},
                   .beams = std::exchange(info.beams, {})};
  const std::complex<double> latitude = std::polar(1.0, site->latitude_deg * ERFA_DD2R);
  const std::complex<double> longitude = std::polar(1.0, site->longitude_deg * ERFA_DD2R);
  for (const auto [east, north, up] : read_positions_m(table)) {
    const std::complex<double> in_meridian = std::complex{up, north} * latitude;
    const std::complex<double> in_equator = std::complex{in_meridian.real(), east} * longitude;
    array.positions_m.push_back({in_equator.real(), in_equator.imag(), in_meridian.imag()});
    info.beams.push_back(
        {fmt::format("antenna {}", info.beams.size()), array.center.ra_deg, array.center.dec_deg});
  }
  const auto start_time = info.start_time.value_or(io::time_from_date(2025, 1, 1).value());
  info.start_time = start_time;
  info.observation_id = fmt::format("array:{:.3f}", io::seconds_between({}, start_time));
  scene.array = std::move(array);
}

void draw_in_antenna(const Signal& signal, const Scene& scene, io::StreamIndex antenna,
                     const Canvas& canvas) {
  std::vector<io::Sample> alone(canvas.samples.size());
  Canvas own = canvas;
  own.samples = alone;
  own.stream_seed = kernels::derive_seed(canvas.signal_seed, antenna.polarization, antenna.channel);
  draw(signal, own);
  // On a fixed grid, so that samples do not depend on how reads are cut.
  const std::int64_t step = std::llround(canvas.sample_rate_hz * 0.005) + 1;
  for (std::int64_t at = 0; at < std::ssize(alone);) {
    const std::int64_t index = (canvas.first + at) / step;
    const double time_s = canvas.segment_time_s + (static_cast<double>(index) + 0.5) *
                                                      static_cast<double>(step) /
                                                      canvas.sample_rate_hz;
    const double sky_hz =
        scene.info.center_frequency_hz[0] + signal.offset_hz + signal.drift_hz_s * time_s;
    const io::Sample turn = phasor_of(
        gain_turns(scene, antenna) +
        (signal.direction ? sky_hz * delay_s(scene, antenna.beam, *signal.direction, time_s)
                          : kernels::random_share(~canvas.signal_seed, antenna.beam)));
    const std::int64_t end = std::min((index + 1) * step - canvas.first, std::ssize(alone));
    for (; at < end; ++at) canvas.samples[at] += alone[at] * turn;
  }
}

io::BeamRecipe recipe_of(const Scene& scene) {
  const io::RecordingInfo& info = scene.info;
  io::BeamRecipe recipe{.antennas = static_cast<int>(info.beams.size()),
                        .polarizations = info.polarizations,
                        .channels = static_cast<int>(info.center_frequency_hz.size()),
                        .beams = scene.array.value().beams,
                        .instrument = "seticore",  // whose calibration it holds
                        .telescope = info.site,
                        .observation_id = info.observation_id};
  for (const io::Beam& antenna : info.beams) recipe.antenna_names.push_back(antenna.name);
  for (const double center_hz : info.center_frequency_hz) {
    recipe.channels_ghz.push_back(center_hz / 1e9);
    for (int each = 0; each < recipe.polarizations * recipe.antennas; ++each) {
      recipe.calibration.push_back(
          phasor_of(gain_turns(scene, {each % recipe.antennas, each / recipe.antennas})));
    }
  }
  const double start_s = io::seconds_between(io::UtcTime{}, info.start_time.value());
  for (int second = 0; second < io::time_span_s(info) + 1; ++second) {
    recipe.unix_times_s.push_back(start_s + second);
    for (const io::Beam& beam : recipe.beams) {
      const Direction towards{beam.ra_deg.value_or(0), beam.dec_deg.value_or(0)};
      for (int antenna = 0; antenna < recipe.antennas; ++antenna) {
        recipe.delays_ns.push_back(1e9 * delay_s(scene, antenna, towards, second));
      }
    }
  }
  return recipe;
}

}  // namespace multibeam::simulate
