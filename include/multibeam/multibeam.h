#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/candidate.h"
#include "io/detection.h"
#include "io/error.h"

// The installed interface. Bad input throws InputError, and a failing disk or GPU MachineError.
// Nothing here prints.
namespace multibeam {

using io::Candidate;
using io::Detection;
using io::Flag;
using io::InputError;
using io::Kind;
using io::MachineError;
using io::name_of;

struct SearchOptions {
  std::optional<std::string> preset;  // quick, full or deep; unset: quick, or a work unit's header
  std::vector<std::string> settings;  // each as KEY=VALUE, such as "max_drift_hz_s=4"

  // What the recording does not say, or says wrongly.
  std::optional<double> sample_rate_hz;
  std::optional<double> center_frequency_hz;
  std::optional<std::string> start_time;  // ISO 8601
  std::optional<std::string> datatype;    // of a file of bare samples
  std::optional<double> beam_width_deg;
  std::optional<double> slew_deg_s;
  std::optional<double> ra_deg;
  std::optional<double> dec_deg;
  std::optional<std::string> site;     // a telescope's name, or "LAT,LON,HEIGHT_M"
  std::optional<std::string> dataset;  // of a file that holds several
  std::optional<std::filesystem::path> beam_recipe;
  std::optional<std::string> beam_convention;  // seticore or blade
  std::optional<std::string> sample_order;     // of DADA
  bool swap_iq = false;
  bool lower_sideband = false;
  bool allow_outside_links = false;

  std::string device = "auto";
  int threads = 0;  // 0: all cores

  std::filesystem::path output;  // if set, the detections are also written there
  bool overwrite = false;

  // These are called on the calling thread. What they throw stops the search.
  std::function<void(double share)> progress;
  std::function<void(std::string_view)> warning;

  std::int64_t memory_bytes = 0;      // 0: half of what the machine or the job has
  std::int64_t gpu_memory_bytes = 0;  // on each GPU; 0: most of what is free
  std::filesystem::path scratch;      // a folder where samples wait if memory is short
};

std::vector<Detection> search_file(const std::filesystem::path& recording,
                                   const SearchOptions& options = {});

// One stream of ordinary IQ. `options` must give its sample rate.
std::vector<Detection> search_samples(std::span<const std::complex<float>> samples,
                                      const SearchOptions& options);

// From .h5, .csv or .sah. Candidates read as their strongest detections, by rank.
std::vector<Detection> read_detections(const std::filesystem::path& path);

// From .h5 or .csv, by rank. A file of detections is refused.
std::vector<Candidate> read_candidates(const std::filesystem::path& path);

struct SiftOptions {
  std::vector<std::filesystem::path> off;    // detections of OFF scans
  std::vector<std::filesystem::path> masks;  // CSV files of known interference
  bool overwrite = false;
};

// Writes ranked, flagged candidates to `output`. Returns the warnings.
std::vector<std::string> sift_files(const std::vector<std::filesystem::path>& detections,
                                    const std::filesystem::path& output,
                                    const SiftOptions& options = {});

// One HTML page with a picture of each top candidate. Returns the warnings.
std::vector<std::string> write_report(const std::filesystem::path& candidates,
                                      const std::filesystem::path& output, bool overwrite = false);

// "0.1.0 (commit 1a2b3c4)"
std::string version();

}  // namespace multibeam
