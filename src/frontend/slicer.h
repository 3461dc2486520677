#pragma once

#include <set>

#include "src/frontend/front_end.h"

// Narrow bands of a source, for cut-outs. Overlapping frames are transformed once, and each slice
// takes its few bins back to the time domain. So any number of slices share one reading.
namespace multibeam::frontend {

// One band of one stream, moved to 0 Hz. A tone keeps its amplitude, and its phase at `origin`.
struct Slice {
  static constexpr int fewest_bins = kernels::beam_tile_samples;
  // With this many or more, the gain is flat in 80% of them. It is 60 dB down at their edges.
  static constexpr int sharp_bins = 256;

  const source::Stretch* stretch = nullptr;
  io::StreamIndex stream;
  std::optional<int> antenna;  // of an array: only that one's share of the beam
  int frame_samples = 0;       // a power of two
  int bins = 0;                // of a frame, likewise; all of them are taken with no filter
  std::int64_t center_bin = 0;
  std::int64_t origin = 0;  // sample n lies at position origin + n · decimation() of the stretch
  std::int64_t first = 0;   // the sample that goes to out[0]
  std::span<io::Sample> out;
  bool marks_missing = false;  // with NaN; otherwise missing samples count as zero

  [[nodiscard]] int decimation() const { return frame_samples / bins; }
};

// The part of so many bins in which the gain is flat.
double flat_bins(int bins);

// The length of frame that suits narrow slices. An array's is the longest that it allows.
int narrow_frame_samples(const source::Source& source);

// And the one for a slice of the whole band.
int whole_band_frame_samples(const source::Source& source);

// The whole band of a stream, from a position on. Missing samples are NaN.
Slice whole_band(const source::Source& source, const source::Stretch& stretch,
                 io::StreamIndex stream, std::int64_t position, std::span<io::Sample> out);

struct Hardware {
  static constexpr int any_gpu = -1;

  std::optional<int> gpu = any_gpu;  // unset: the CPU
  // A GPU takes about a second to start, so it is left alone until there is this much to do.
  double least_gpu_samples = 1 << 27;
  int threads = 0;  // 0: all cores
  // For the threads' frames. A caller may hold a quarter as much in slices.
  std::int64_t memory_bytes = 2LL << 30;
};

class Slicer {
 public:
  explicit Slicer(Hardware hardware = {});
  Slicer(const Slicer&) = delete;
  Slicer& operator=(const Slicer&) = delete;
  ~Slicer();

  // Fills the slices, and returns why any part could not be read. It calls `poll`, if there is one,
  // often and on this thread.
  std::set<std::string> cut(const source::Source& source, std::span<const Slice> slices,
                            const std::function<void()>& poll = {});
  [[nodiscard]] std::int64_t memory_bytes() const { return hardware_.memory_bytes; }
  [[nodiscard]] bool is_on_gpu() const { return gpu_.has_value(); }

 private:
  class Worker;

  void start_gpu();

  Hardware hardware_;
  double samples_ = 0;  // that were transformed so far
  std::optional<int> gpu_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace multibeam::frontend
