// Uses every name in the installed headers of release 6ea7dfe. Designated initialisers hold the
// members to their order. It prints the kind of each stored detection.
#include <multibeam/multibeam.h>

#include <iostream>

namespace {

namespace io = multibeam::io;
using multibeam::Kind;

static_assert(std::is_base_of_v<std::runtime_error, multibeam::InputError> &&
              std::is_base_of_v<std::runtime_error, multibeam::MachineError>);
static_assert(std::is_constructible_v<io::InputError, std::string> &&
              std::is_constructible_v<io::MachineError, const char*>);
static_assert(io::index_of(Kind::spike) == 0 && io::index_of(Kind::autocorr) == 1 &&
              io::index_of(Kind::gaussian) == 2 && io::index_of(Kind::pulse) == 3 &&
              io::index_of(Kind::triplet) == 4 && io::index_of(Kind::carrier) == 5);
static_assert(io::all_kinds[5] == io::kind_named("carrier") && io::summed_polarizations == -1);
static_assert(std::is_same_v<io::BestSignals::value_type, std::optional<multibeam::Detection>>);
static_assert([] {
  io::KindSet kinds{Kind::spike};
  kinds.insert(Kind::pulse);
  kinds.erase(Kind::spike);
  return kinds.contains(Kind::pulse) && !kinds.empty() && kinds == io::KindSet{Kind::pulse};
}());

multibeam::Detection with_every_member() {
  return {.kind = Kind::pulse,
          .input = 0,
          .beam = 0,
          .polarization = 0,
          .channel = 0,
          .time_s = 0.5,
          .mjd = io::not_applicable,
          .frequency_hz = 0.5,
          .start_frequency_hz = 0.5,
          .drift_hz_s = 0.5,
          .fft_length = 8,
          .bandwidth_hz = 0.5,
          .power = 0.5,
          .merged = 1,
          .duration_s = 0.5,
          .ra_deg = 0.5,
          .dec_deg = 0.5,
          .period_s = 0.5,
          .delay_s = 0.5,
          .mean_power = 0.5,
          .snr = 0.5,
          .thresh = 0.5,
          .sigma = 0.5,
          .chisqr = 0.5,
          .null_chisqr = 0.5,
          .max_power = 0.5,
          .score = 0.5,
          .steadiness = 0.5,
          .profile_bins = 2,
          .profile = {0, 255}};
}

multibeam::SearchOptions with_every_option() {
  return {.preset = "quick",
          .settings = {"max_drift_hz_s=0.5"},
          .sample_rate_hz = 256,
          .center_frequency_hz = 1420.4e6,
          .start_time = "2026-01-01",
          .datatype = std::nullopt,
          .beam_width_deg = 0.04,
          .slew_deg_s = 0.01,
          .device = "cpu",
          .threads = 1,
          .output = "found.h5",
          .overwrite = true,
          .progress = [](double /*share*/) {},
          .warning = [](std::string_view /*message*/) {}};
}

bool refuses_an_empty_array() {
  try {
    multibeam::search_samples(std::span<const std::complex<float>>{}, with_every_option());
  } catch (const multibeam::InputError&) {
    return true;
  }
  return false;
}

bool run(const std::filesystem::path& stored) {
  const bool found = !multibeam::search_file(stored / "recording.h5", with_every_option()).empty();
  multibeam::sift_files({"found.h5"}, "candidates.h5",
                        {.off = {}, .masks = {stored / "mask.csv"}, .overwrite = true});
  const std::vector<std::string> warnings =
      multibeam::write_report("candidates.h5", "page.html", true);
  for (const multibeam::Detection& row : multibeam::read_detections(stored / "detections.h5")) {
    std::cout << multibeam::name_of(row.kind) << '\n';
  }
  return found && warnings.empty() && refuses_an_empty_array() && !multibeam::version().empty() &&
         with_every_member().profile.size() == 2;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return argc == 2 && run(argv[1]) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
