#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>

#include "io/input_file.h"
#include "io/spectra/filterbank.h"
#include "io/spectra/pixels.h"

// What a reader of one filterbank format implements. open_filterbank() checks what it reports,
// applies the overrides and adds up the IFs.
namespace multibeam::io {

inline constexpr int most_ifs = 4;

class StoredFilterbank {
 public:
  virtual ~StoredFilterbank() = default;
  // As Filterbank::read, for one IF. The slab lies inside the file and is not empty.
  virtual void read(int if_index, const Slab& slab, float* out, std::int64_t row_stride) const = 0;

  FilterbankInfo info;
};

bool is_sigproc(const InputFile& file);
std::unique_ptr<StoredFilterbank> open_sigproc(const std::filesystem::path& path);

bool is_hdf5_filterbank(const std::filesystem::path& path);
std::unique_ptr<StoredFilterbank> open_hdf5_filterbank(const std::filesystem::path& path,
                                                       bool allow_outside_links);

// Sets the axes, the start, the rest frame and the telescope from the keys that both formats have.
using HeaderNumber = std::function<std::optional<double>(const std::string& key)>;
void read_shared_keys(const HeaderNumber& number, FilterbankInfo& info);
double required_key(const HeaderNumber& number, const std::string& key,
                    const std::filesystem::path& path);

// Throws InputError unless these counts are within the limits, and so safe to multiply.
void require_filterbank_shape(const std::filesystem::path& path, std::int64_t rows,
                              std::int64_t ifs, std::int64_t channels);

// Reads uncompressed pixels, from index `first` of those that start at byte `offset` of the file.
void read_pixels(const InputFile& file, std::int64_t offset, PixelType type, std::int64_t first,
                 std::span<float> out);

}  // namespace multibeam::io
