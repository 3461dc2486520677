#pragma once

#include "io/results/run_record.h"
#include "io/spectra/filterbank.h"

namespace multibeam::io::seticore {

// The pixels that a .hits file holds of one of its inputs. All others are NaN. Throws InputError.
std::unique_ptr<Filterbank> open_hit_pixels(const std::filesystem::path& path,
                                            const InputRecord& input);

}  // namespace multibeam::io::seticore
