#include "io/beam_recipe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hdf5.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/error.h"
#include "io/hdf5/file.h"
#include "io/hdf5/values.h"
#include "io/input_file.h"
#include "io/recordings/format.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

constexpr double degrees_per_radian = 180 / std::numbers::pi;

// Writers get the counts in /diminfo wrong, so the arrays' own shapes are trusted.
class RecipeReader {
 public:
  RecipeReader(const std::filesystem::path& path, bool allow_outside_links)
      : path_{path}, file_{hdf5::File::open(path, allow_outside_links)} {}

  BeamRecipe read() {
    const std::vector<std::int64_t> of_calibration = shape_of("calinfo/cal_all");
    require_dimensions(path_, of_calibration[2], of_calibration[1],
                       std::min<std::int64_t>(of_calibration[0], 1));
    BeamRecipe recipe{
        .antennas = static_cast<int>(of_calibration[2]),
        .polarizations = static_cast<int>(of_calibration[1]),
        .channels = static_cast<int>(of_calibration[0]),
        .antenna_names = texts("telinfo/antenna_names"),
        .positions_m = read_positions(of_calibration[2]),
        .ut1_less_utc_s = number("delayinfo/dut1").value_or(0),
        .instrument = fmt::format("{}", fmt::join(texts("obsinfo/instrument_name"), " ")),
        .telescope = fmt::format("{}", fmt::join(texts("telinfo/telescope_name"), " "))};
    const std::optional<double> ra_rad = number("obsinfo/phase_center_ra");
    if (const std::optional<double> dec_rad = number("obsinfo/phase_center_dec"); ra_rad && dec_rad)
      recipe.phase_center = {"", *ra_rad * degrees_per_radian, *dec_rad * degrees_per_radian};
    try {
      read_delays(recipe);
    } catch (const InputError&) {
      if (recipe.positions_m.empty()) throw;
      recipe.unix_times_s.clear();
      recipe.beams = read_beams(std::ssize(required("beaminfo/ras").numbers()));
    }
    const hdf5::Dataset calibration = required("calinfo/cal_all");
    // The library would leave the values alone if their parts had other names.
    recipe.calibration.assign(of_calibration[0] * of_calibration[1] * of_calibration[2], NAN);
    calibration.read(hdf5::complex_type(file_.handle()).id(), std::vector<std::int64_t>(3),
                     of_calibration, recipe.calibration.data());
    if (const auto channels = file_.find_dataset("obsinfo/freq_array")) {
      recipe.channels_ghz = channels->numbers();
    }
    if (std::ssize(recipe.channels_ghz) != recipe.channels) recipe.channels_ghz.clear();
    if (std::ssize(recipe.antenna_names) != recipe.antennas) recipe.antenna_names.clear();
    return recipe;
  }

 private:
  void read_delays(BeamRecipe& recipe) const {
    const std::vector<std::int64_t> shape = shape_of("delayinfo/delays");
    if (shape[2] != recipe.antennas) {
      refuse_file(path_, fmt::format("has delays for {} antennas, but a calibration for {}",
                                     shape[2], recipe.antennas));
    }
    recipe.beams = read_beams(shape[1]);
    recipe.unix_times_s = finite_numbers("delayinfo/time_array", shape[0]);
    if (!std::ranges::is_sorted(recipe.unix_times_s)) {
      refuse_file(path_, "the times in /delayinfo/time_array do not rise");
    }
    recipe.delays_ns = required("delayinfo/delays").numbers();
  }

  // Empty unless it is sure which way their axes point.
  [[nodiscard]] std::vector<std::array<double, 3>> read_positions(std::int64_t antennas) const {
    const auto dataset = file_.find_dataset("telinfo/antenna_positions");
    const std::vector<std::string> frames = texts("telinfo/antenna_position_frame");
    if (!dataset || dataset->shape() != std::vector<std::int64_t>{antennas, 3} || frames.empty())
      return {};
    const std::string frame = lower_case(trim(frames.front()));
    const std::optional<double> latitude_deg = number("telinfo/latitude");
    const std::optional<double> longitude_deg = number("telinfo/longitude");
    const bool is_local = frame == "enu" && latitude_deg && longitude_deg;
    if (!is_local && frame != "xyz" && frame != "ecef") return {};
    const std::vector<double> values = dataset->numbers();
    if (std::ssize(values) != 3 * antennas) return {};
    std::vector<std::array<double, 3>> positions_m(antennas);
    for (auto value = values.begin(); auto& [x, y, z] : positions_m) {
      x = *value++, y = *value++, z = *value++;
      if (!is_local) continue;
      const std::complex<double> in_meridian =
          std::complex{z, y} * std::polar(1.0, *latitude_deg / degrees_per_radian);
      const std::complex<double> in_equator = std::complex{in_meridian.real(), x} *
                                              std::polar(1.0, *longitude_deg / degrees_per_radian);
      x = in_equator.real(), y = in_equator.imag(), z = in_meridian.imag();
    }
    // Writers that have no positions leave zeros.
    if (std::ranges::count(positions_m, positions_m.front()) == antennas) positions_m.clear();
    return positions_m;
  }

  [[nodiscard]] std::optional<double> number(const std::string& name) const try {
    const auto dataset = file_.find_dataset(name);
    const std::vector<double> values = dataset ? dataset->numbers() : std::vector<double>{};
    return !values.empty() && std::isfinite(values.front()) ? std::optional{values.front()}
                                                            : std::nullopt;
  } catch (const InputError&) {
    return {};  // a recipe with delays of its own does without it
  }

  [[nodiscard]] hdf5::Dataset required(const std::string& name) const {
    std::optional<hdf5::Dataset> dataset = file_.find_dataset(name);
    if (!dataset) refuse_file(path_, "has no /" + name + ", which a beam recipe needs");
    return std::move(*dataset);
  }

  [[nodiscard]] std::vector<std::int64_t> shape_of(const std::string& name) const {
    constexpr double most_values = double{hdf5::most_metadata_bytes} / sizeof(double);
    std::vector<std::int64_t> shape = required(name).shape();
    double values = 1;
    for (const std::int64_t size : shape) values *= static_cast<double>(size);
    if (shape.size() == 3 && values > 0 && values <= most_values) return shape;
    refuse_file(path_, fmt::format("/{} has the shape ({}), but needs three dimensions and from 1 "
                                   "to {:.0f} values",
                                   name, fmt::join(shape, ", "), most_values));
  }

  [[nodiscard]] std::vector<double> finite_numbers(const std::string& name,
                                                   std::int64_t count) const {
    std::vector<double> values = required(name).numbers();
    const auto finite =
        std::ranges::count_if(values, [](double each) { return std::isfinite(each); });
    if (finite == count && std::ssize(values) == count) return values;
    refuse_file(path_, fmt::format("/{} has {} usable values, but the delays need {}", name, finite,
                                   count));
  }

  [[nodiscard]] std::vector<std::string> texts(const std::string& name) const {
    const auto dataset = file_.find_dataset(name);
    return dataset ? dataset->texts() : std::vector<std::string>{};
  }

  [[nodiscard]] std::vector<Beam> read_beams(std::int64_t count) const {
    require_dimensions(path_, count, 1, 1);
    const std::vector<double> ra_rad = finite_numbers("beaminfo/ras", count);
    const std::vector<double> dec_rad = finite_numbers("beaminfo/decs", count);
    std::vector<std::string> names = texts("beaminfo/src_names");
    names.resize(count);
    std::vector<Beam> beams;
    beams.reserve(count);
    for (std::int64_t beam = 0; beam < count; ++beam) {
      const double ra_deg = std::fmod(ra_rad[beam] * degrees_per_radian, 360);
      beams.push_back({names[beam].empty() ? fmt::format("beam {}", beam) : names[beam],
                       ra_deg < 0 ? ra_deg + 360 : ra_deg, dec_rad[beam] * degrees_per_radian});
    }
    return beams;
  }

  std::filesystem::path path_;
  hdf5::File file_;
};

void write_array(hdf5::Group& group, const std::string& name, hdf5::Id type,
                 const std::vector<std::int64_t>& shape, const void* values) {
  hdf5::Dataset dataset = group.create_dataset(name, type, shape);
  dataset.write(type, std::vector<std::int64_t>(shape.size()), shape, values);
  dataset.close();
}

void write_groups(const BeamRecipe& recipe, hdf5::File& file) {
  const auto lock = hdf5::lock_library();
  const std::int64_t beams = std::ssize(recipe.beams);
  const std::int64_t times = std::ssize(recipe.unix_times_s);
  hdf5::Group group = file.create_group("diminfo");
  for (const auto& [name, count] : {std::pair<const char*, std::int64_t>{"nants", recipe.antennas},
                                    {"npol", recipe.polarizations},
                                    {"nchan", recipe.channels},
                                    {"nbeams", beams},
                                    {"ntimes", times}}) {
    write_array(group, name, H5T_NATIVE_INT64, {}, &count);
  }
  std::vector<std::string> names;
  std::vector<double> ra_rad, dec_rad;
  for (const Beam& beam : recipe.beams) {
    names.push_back(beam.name);
    ra_rad.push_back(beam.ra_deg.value_or(0) / degrees_per_radian);
    dec_rad.push_back(beam.dec_deg.value_or(0) / degrees_per_radian);
  }
  group = file.create_group("beaminfo");
  group.write_texts("src_names", names);
  group.write_numbers("ras", ra_rad);
  group.write_numbers("decs", dec_rad);
  group = file.create_group("calinfo");
  write_array(group, "cal_all", hdf5::complex_type(file.handle()).id(),
              {recipe.channels, recipe.polarizations, recipe.antennas}, recipe.calibration.data());
  group = file.create_group("delayinfo");
  write_array(group, "delays", H5T_NATIVE_DOUBLE, {times, beams, recipe.antennas},
              recipe.delays_ns.data());
  group.write_numbers("time_array", recipe.unix_times_s);
  group = file.create_group("obsinfo");
  group.write_numbers("freq_array", recipe.channels_ghz);
  group.write_text("obsid", recipe.observation_id);
  group.write_text("instrument_name", recipe.instrument);
  group = file.create_group("telinfo");
  group.write_texts("antenna_names", recipe.antenna_names);
  group.write_text("telescope_name", recipe.telescope);
}

}  // namespace

BeamRecipe read_beam_recipe(const std::filesystem::path& path, bool allow_outside_links) {
  if (InputFile{path}.size() == 0 || !hdf5::is_hdf5(path)) {
    refuse_file(path, "is not HDF5, so it is no beam recipe; name a .bfr5 file");
  }
  return RecipeReader{path, allow_outside_links}.read();
}

void write_beam_recipe(const BeamRecipe& recipe, const std::filesystem::path& path,
                       bool overwrite) {
  OutputFile output{path, overwrite};
  hdf5::File file = hdf5::File::create(output);
  write_groups(recipe, file);
  file.close();
  output.commit();
}

}  // namespace multibeam::io
