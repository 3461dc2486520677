#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "io/recording.h"
#include "io/spectra/filterbank.h"
#include "src/cutout/zoom.h"

// A part of a recording or a filterbank, which is worked out as it is read. Its times count from
// its own start. The whole must outlive it. Both throw InputError if the part is empty.
namespace multibeam::cutout {

struct CutRequest {
  std::optional<Interval> frequency_hz;  // on the sky
  std::optional<Interval> time_s;
  std::vector<int> beams;      // empty: all
  std::optional<int> channel;  // of voltages; unset: all
};

// Channels that miss the frequencies are dropped. If one is left, its rate is halved for as long as
// they fit in the flat 80% of the band. A tone keeps its amplitude and its phase.
std::unique_ptr<io::Recording> cut(io::Recording& whole, const CutRequest& request);

std::unique_ptr<io::Filterbank> cut(const io::Filterbank& whole, const CutRequest& request);

[[noreturn]] void refuse_empty_cut(const std::filesystem::path& path);

}  // namespace multibeam::cutout
