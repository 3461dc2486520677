#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "io/spectra/filterbank.h"
#include "src/cutout/band.h"

// Which part of a recording or a filterbank is wanted, and that part of a filterbank.
namespace multibeam::cutout {

struct CutRequest {
  std::optional<Interval> frequency_hz;  // on the sky
  std::optional<Interval> time_s;
  std::vector<int> beams;      // empty: all
  std::optional<int> channel;  // of voltages; unset: all
};

// Its times count from its own start, and the whole must outlive it. Throws InputError if it is
// empty.
std::unique_ptr<io::Filterbank> cut(const io::Filterbank& whole, const CutRequest& request);

[[noreturn]] void refuse_empty_cut(const std::filesystem::path& path);

}  // namespace multibeam::cutout
