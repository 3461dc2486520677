#include "include/multibeam/multibeam.h"

#include <algorithm>

#include "io/input_file.h"
#include "io/results/results.h"
#include "io/settings/settings_text.h"
#include "io/time.h"
#include "src/api/array_recording.h"
#include "src/report/report.h"
#include "src/search/search.h"
#include "src/sift/sift.h"
#include "src/upgrade/results.h"
#include "src/version.h"

namespace multibeam {
namespace {

io::RecordingOverrides overrides_in(const SearchOptions& options) {
  io::RecordingOverrides overrides{.sample_rate_hz = options.sample_rate_hz,
                                   .center_frequency_hz = options.center_frequency_hz,
                                   .datatype = options.datatype,
                                   .dataset = options.dataset,
                                   .beam_width_deg = options.beam_width_deg,
                                   .slew_deg_s = options.slew_deg_s,
                                   .ra_deg = options.ra_deg,
                                   .dec_deg = options.dec_deg,
                                   .swap_iq = options.swap_iq,
                                   .allow_outside_links = options.allow_outside_links,
                                   .lower_sideband = options.lower_sideband,
                                   .site = options.site,
                                   .beam_recipe = options.beam_recipe,
                                   .beam_convention = options.beam_convention,
                                   .sample_order = options.sample_order};
  if (options.start_time) overrides.start_time = io::parse_time(*options.start_time);
  return overrides;
}

std::vector<Detection> search_input(const search::Input& input, const SearchOptions& options) {
  io::GivenSettings settings;
  for (const std::string& assignment : options.settings) settings.add(assignment);
  std::vector<Detection> detections;
  search::Observer observer;
  if (options.warning) observer.warning = options.warning;
  observer.progress = [&](const search::Progress& now) {
    if (options.progress) options.progress(now.share);
  };
  observer.found = [&](std::span<const Detection> rows) {
    detections.insert(detections.end(), rows.begin(), rows.end());
  };
  search::run({.inputs = {input},
               .overrides = overrides_in(options),
               .preset = options.preset,
               .settings = settings,
               .resources = {.device = options.device,
                             .threads = options.threads,
                             .memory_bytes = options.memory_bytes,
                             .gpu_memory_bytes = options.gpu_memory_bytes,
                             .scratch = options.scratch},
               .output = options.output,
               .overwrite = options.overwrite},
              observer);
  return detections;
}

}  // namespace

std::vector<Detection> search_file(const std::filesystem::path& recording,
                                   const SearchOptions& options) {
  return search_input({recording}, options);
}

std::vector<Detection> search_samples(std::span<const std::complex<float>> samples,
                                      const SearchOptions& options) {
  const api::SampleArray array{.name = "<samples>",
                               .data = samples.data(),
                               .shape = {std::ssize(samples)},
                               .stride_bytes = {sizeof(std::complex<float>)}};
  return search_input({array.name, api::open_array(array, overrides_in(options))}, options);
}

std::vector<Detection> read_detections(const std::filesystem::path& path) {
  std::vector<std::string> warnings;
  const auto reader = upgrade::open_results({path}, warnings);
  std::vector<io::Detection> rows;
  for (io::Candidate row; reader->read(row); row = {}) rows.push_back(row);
  return rows;
}

std::vector<Candidate> read_candidates(const std::filesystem::path& path) {
  std::vector<std::string> warnings;
  const auto reader = upgrade::open_results({path}, warnings);
  if (reader->facts().name != io::candidate_layout().name)
    io::refuse_file(path, "holds detections; sift them first");
  std::vector<Candidate> rows;
  for (Candidate row; reader->read(row); row = {}) rows.push_back(row);
  // A spreadsheet may have put the rows in another order.
  std::ranges::stable_sort(rows, {}, &Candidate::rank);
  return rows;
}

std::vector<std::string> sift_files(const std::vector<std::filesystem::path>& detections,
                                    const std::filesystem::path& output,
                                    const SiftOptions& options) {
  return sift::sift_files({.detections = detections,
                           .off = options.off,
                           .masks = options.masks,
                           .output = output,
                           .overwrite = options.overwrite})
      .warnings;
}

std::vector<std::string> write_report(const std::filesystem::path& candidates,
                                      const std::filesystem::path& output, bool overwrite) {
  return report::write_report({candidates, output, overwrite}).warnings;
}

std::string version() { return program_version(); }

}  // namespace multibeam
