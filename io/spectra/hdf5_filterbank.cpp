// Breakthrough Listen's .h5: the dataset /data, of rows, IFs and channels, with SIGPROC's keys as
// its attributes.
#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/hdf5/file.h"
#include "io/hdf5/unwritten.h"
#include "io/spectra/hdf5_chunks.h"
#include "io/spectra/sigproc_header.h"
#include "io/spectra/stored.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

using Sizes = std::array<hsize_t, 3>;

Sizes sizes(hsize_t rows, hsize_t ifs, hsize_t channels) { return {rows, ifs, channels}; }

int bits_of_numbers(const hdf5::Dataset& data) {
  const auto lock = hdf5::lock_library();
  const hdf5::Handle type = data.handle().own(H5Dget_type(data.handle().id()), data.name());
  const H5T_class_t kind = H5Tget_class(type.id());
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) {
    refuse_file(type.origin().path, "/data does not hold real numbers; store power as float32");
  }
  return static_cast<int>(8 * H5Tget_size(type.id()));
}

// Some converters copy SIGPROC's hhmmss.s and ddmmss.s as they are.
void read_pointing(const hdf5::Dataset& data, FilterbankInfo& info) {
  const double ra = data.number_attribute("src_raj").value_or(0);
  const double dec = data.number_attribute("src_dej").value_or(0);
  const bool packed = ra > 360 || (ra > 24 && std::abs(dec) > 100);
  set_pointing(info, packed ? from_packed_angle(ra) : ra, packed ? from_packed_angle(dec) : dec);
}

// HDF5 lets a few bytes declare any shape, and hours would go into searching what is not there.
void require_stored_pixels(const hdf5::Dataset& data, const FilterbankInfo& info) {
  constexpr double always_allowed = 0x1p28;
  constexpr double most_pixels_a_byte = 1e4;  // far more than noise can be compressed
  const double pixels = static_cast<double>(info.rows) * static_cast<double>(info.channels);
  if (pixels <= always_allowed) return;
  double bytes = 0;  // with the files that it links to
  for (const auto& [path, size] : *data.handle().origin().sizes) bytes += static_cast<double>(size);
  if (pixels <= most_pixels_a_byte * bytes) return;
  refuse_file(info.path, fmt::format("declares {} rows of {} channels but holds only {}; its power "
                                     "was never written, so make it again",
                                     info.rows, info.channels, size_text(bytes)));
}

FilterbankInfo describe(const hdf5::Dataset& data, const fs::path& path) {
  const std::vector<std::int64_t> shape = data.shape();
  if (shape.size() != 3) {
    refuse_file(path,
                fmt::format("/data has {} dimensions; shape it (time, IF, channel)", shape.size()));
  }
  require_filterbank_shape(path, shape[0], shape[1], shape[2]);
  FilterbankInfo info{
      .path = path,
      .format = "HDF5 filterbank",
      .channels = shape[2],
      .rows = shape[0],
      .bits = bits_of_numbers(data),
      .ifs = static_cast<int>(shape[1]),
      .channels_per_coarse = data.integer_attribute("nfpc").value_or(0),
      .source_name = std::string{trim(data.text_attribute("source_name").value_or(""))}};
  read_shared_keys(std::bind_front(&hdf5::Dataset::number_attribute, &data), info);
  read_pointing(data, info);
  return info;
}

class Hdf5Filterbank final : public StoredFilterbank {
 public:
  Hdf5Filterbank(const fs::path& path, bool allow_outside_links)
      : file_{hdf5::File::open(path, allow_outside_links)}, data_{file_.dataset("data")} {
    info = describe(data_, path);
    require_stored_pixels(data_, info);
    chunks_ = Hdf5Chunks::of(data_);
    if (!chunks_) unwritten_.emplace(data_);
    const std::vector<std::int64_t> chunk = data_.chunk_shape();
    if (chunk.empty() || (chunks_ && chunks_->reads_parts())) return;
    info.chunk_rows = chunk[0];
    info.chunk_channels = chunk[2];
  }

  void read(int if_index, const Slab& slab, float* out, std::int64_t row_stride) const override {
    if (chunks_) return chunks_->read(if_index, slab, out, row_stride);
    // One call for all rows, so that the library unpacks each chunk once.
    const auto lock = hdf5::lock_library();
    const hdf5::Handle& handle = data_.handle();
    const auto box = [&](const Sizes& shape, const Sizes& corner) {
      hdf5::Handle space = handle.own(H5Screate_simple(3, shape.data(), nullptr), data_.name());
      space.check(H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, corner.data(), nullptr,
                                      sizes(slab.rows, 1, slab.channels).data(), nullptr),
                  data_.name());
      return space;
    };
    const hdf5::Handle from = box(sizes(info.rows, info.ifs, info.channels),
                                  sizes(slab.first_row, if_index, slab.first_channel));
    const hdf5::Handle to = box(sizes(slab.rows, 1, row_stride), {});
    handle.check_read(H5Dread(handle.id(), H5T_NATIVE_FLOAT, to.id(), from.id(), H5P_DEFAULT, out),
                      data_.name());
    using Index = Hdf5Chunks::Index;
    if (!unwritten_) return;
    unwritten_->mark(Index{slab.first_row, if_index, slab.first_channel},
                     Index{slab.rows, 1, slab.channels}, Index{slab.rows, 1, row_stride},
                     sizeof(float), out);
  }

 private:
  hdf5::File file_;
  hdf5::Dataset data_;
  std::unique_ptr<Hdf5Chunks> chunks_;  // null if only the library can read the data
  std::optional<hdf5::UnwrittenChunks> unwritten_;
};

}  // namespace

bool is_hdf5_filterbank(const fs::path& path) {
  if (!hdf5::is_hdf5(path)) return false;
  const hdf5::File file = hdf5::File::open(path);
  const std::vector<std::string> classes = file.texts_attribute("CLASS");
  if (classes.size() == 1 && trim(classes[0]) == "FILTERBANK") return true;
  const auto data = file.find_dataset("data");
  return data && data->has_attribute("fch1") && data->has_attribute("foff");
}

std::unique_ptr<StoredFilterbank> open_hdf5_filterbank(const fs::path& path,
                                                       bool allow_outside_links) {
  return std::make_unique<Hdf5Filterbank>(path, allow_outside_links);
}

}  // namespace multibeam::io
