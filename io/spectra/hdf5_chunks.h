#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "io/hdf5/file.h"
#include "io/input_file.h"
#include "io/spectra/bitshuffle.h"
#include "io/spectra/filterbank.h"
#include "io/spectra/pixels.h"

namespace multibeam::io {

// Reads a dataset of rows, IFs and channels from its stored bytes. HDF5 only says where they are,
// so that threads need not wait for its lock while they copy and unpack.
class Hdf5Chunks {
 public:
  using Index = std::array<std::int64_t, 3>;  // a row, an IF and a channel

  // Null unless the dataset holds plain numbers, uncompressed or bitshuffled. It must outlive this.
  static std::unique_ptr<Hdf5Chunks> of(const hdf5::Dataset& dataset);

  // A contiguous dataset is one chunk.
  Hdf5Chunks(const hdf5::Dataset& dataset, PixelType type, Index chunk_shape,
             std::optional<BitshuffleLayout> bitshuffle, std::optional<std::int64_t> contiguous_at);

  // Whether a part of a chunk costs less to read than all of it.
  [[nodiscard]] bool reads_parts() const { return file_.has_value(); }

  void read(int if_index, const Slab& slab, float* out, std::int64_t row_stride) const;

 private:
  struct Place {
    std::int64_t address = 0;
    std::int64_t bytes = 0;  // 0 if the chunk was never written
    bool filtered = false;
    std::vector<std::int64_t> block_offsets;
  };

  // Equal runs of a chunk's elements, one from each row, and where they go.
  struct Runs {
    std::int64_t first, step, length, count;
    float* out;
    std::int64_t out_step;
  };

  [[nodiscard]] Place locate(const Index& corner) const;
  void remember(const Index& corner, Place place) const;
  void read_from_file(const Index& corner, const Runs& runs) const;
  void read_through_library(const Index& corner, const Runs& runs) const;
  void decode(Place& place, const BitshuffleReader::Fetch& fetch, const Runs& runs) const;

  const hdf5::Dataset& dataset_;
  PixelType type_;
  Index chunk_shape_;
  std::int64_t chunk_bytes_;
  std::optional<BitshuffleLayout> bitshuffle_;
  std::optional<std::int64_t> contiguous_at_;
  std::optional<InputFile> file_;  // unless the library fetches the chunks
  mutable std::mutex places_mutex_;
  mutable std::map<Index, Place> places_;
};

}  // namespace multibeam::io
