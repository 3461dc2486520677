#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/detection.h"
#include "io/recording.h"
#include "io/results/run_record.h"
#include "io/settings/settings_text.h"
#include "io/spectra/filterbank.h"
#include "src/device/profile.h"

// What a caller asks of any search, and what it hears back.
namespace multibeam::run {

// A file, a folder of recordings, or a recording or filterbank that is already open.
struct Input {
  std::filesystem::path path;
  std::shared_ptr<io::Recording> recording;  // if set, it is read on a thread of the search's own
  std::shared_ptr<const io::Filterbank> filterbank;
  std::int64_t held_bytes = 0;  // of the memory that the search may use, as a pipe holds samples

  [[nodiscard]] bool is_open() const { return recording || filterbank; }
};

struct Range {
  double low = 0;
  double high = 0;

  [[nodiscard]] bool holds(double value) const { return low <= value && value < high; }
};

// How much of a time a detection lasts through; negative if they lie apart.
inline double shared_s(const io::Detection& row, Range time_s) {
  return std::min(row.time_s + row.duration_s / 2, time_s.high) -
         std::max(row.time_s - row.duration_s / 2, time_s.low);
}

// By more than rounding.
inline bool touches(const io::Detection& row, Range time_s) {
  return shared_s(row, time_s) > 1e-6 * row.duration_s;
}

// A part of each recording.
struct Selection {
  std::optional<Range> frequency_hz;  // on the sky
  std::optional<Range> time_s;        // since the recording's start
  std::vector<std::string> beams;     // indices, ranges such as "2-4", or names; empty: all
};

using io::not_selected;

// How to do the work. None of it changes the detections.
struct Resources {
  std::string device = "auto";        // or cpu, gpu, gpu:LIST, gpu:all
  int threads = 0;                    // 0: all cores
  int streams = 0;                    // on each GPU; 0: the default
  std::int64_t memory_bytes = 0;      // 0: half of what the machine, or its cgroup, has
  std::int64_t gpu_memory_bytes = 0;  // on each GPU; 0: most of what is free
  // Where samples wait when memory is short. Empty: beside the output, or the temporary folder.
  std::filesystem::path scratch;
  bool profile = false;
  bool fused = true;                    // false: the plain chain of stages, for benchmarks
  std::size_t shared_memory_bytes = 0;  // less than a GPU has makes it take a smaller card's paths
};

class Ranks;

struct Request {
  std::vector<Input> inputs;
  io::RecordingOverrides overrides;
  // Without a preset, an input that brings its own settings has those, and the rest the default.
  std::optional<std::string> preset;
  io::GivenSettings settings;  // on top of either, and of the choice
  double budget_s = 0;         // if not 0, the most sensitive search that takes no longer is chosen
  static constexpr double real_time = -1;  // as a budget: as long as the recordings last
  std::string choice;                      // those settings, as TOML; see choice.h
  bool begun_with_narrow_steps = false;    // so all its blocks keep to one plan
  Selection selection;
  io::Shard shard;
  Resources resources;
  Ranks* ranks = nullptr;  // the processes that share the work, if there are several

  // A file whose extension picks the format, or a folder for one result per input. If empty,
  // detections only go to Observer::found.
  std::filesystem::path output;
  std::string format;  // of a folder's results, such as "hits". Empty: h5, or sah for a work unit
  bool overwrite = false;
  bool resume = false;
  std::filesystem::path keep;  // a folder for a cut-out of each significant detection
  std::string command;         // for the record

  [[nodiscard]] bool has_budget() const { return budget_s > 0 || budget_s == real_time; }
  [[nodiscard]] std::string preset_name() const;
  // What is sought: the preset or an input's `own` settings, the choice, and then those given.
  [[nodiscard]] io::Settings settled_settings(const std::optional<io::Settings>& own = {}) const;
};

// What a run will do.
struct Forecast {
  std::string device;
  std::vector<std::string> layout;  // lines on how each input is cut up and searched
  std::int64_t blocks = 0;          // left to search; each is one subband of one beam
  std::int64_t passes = 0;          // over all of those blocks
  std::int64_t memory_bytes = 0;
  std::int64_t gpu_memory_bytes = 0;  // on each GPU
  std::int64_t scratch_bytes = 0;
  double seconds = 0;
  double limit_cn0_hz = 0;      // half of all steady tones are found at it; 0 if that is not known
  std::string ways_to_shorten;  // advice, should the run be long
};

struct Progress {
  std::int64_t blocks_done = 0;
  std::int64_t blocks = 0;
  double share = 0;                    // of the whole search, a resumed run's earlier part too
  std::optional<double> seconds_left;  // once the speed is known
};

// Each does nothing unless it is set, and is called on the thread that called run(). What they
// throw stops the run, leaves it fit to be resumed, and passes on to the caller: that is how a run
// is cancelled.
struct Observer {
  using Rows = std::function<void(std::span<const io::Detection>)>;
  static constexpr auto ignore = [](const auto& /*news*/) {};

  std::function<void(std::string_view)> note = ignore;
  std::function<void(std::string_view)> warning = ignore;
  std::function<void(const Progress&)> progress = ignore;  // about ten times a second
  // All detections in their final order, a bounded number at a time, once the search is done.
  Rows found = ignore;
  // Of a pipe. Once this is true, what has arrived is searched and the run ends.
  std::function<bool()> has_enough = [] { return false; };
  Rows block_done = ignore;
};

struct Outcome {
  io::RunRecord record;
  io::BestSignals best;
  std::int64_t detections = 0;
  std::int64_t blocks = 0;
  bool damaged = false;       // an input, or a part of one, could not be read
  bool already_done = false;  // `resume` found the output finished, and nothing was searched

  double samples = 0;   // of the recordings, searched in this run
  double search_s = 0;  // from the first block read to the last detection written
  device::Profile profile;
};

}  // namespace multibeam::run
