#include "io/spectra/hdf5_chunks.h"

#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <climits>
#include <limits>
#include <utility>

#include "io/hdf5/stored_chunk.h"
#include "io/spectra/stored.h"

namespace multibeam::io {
namespace {

constexpr std::string_view storage = "how its power is stored";

// HDF5 finds a chunk's address by walking all chunks, so it is quicker at copying a small one.
constexpr std::int64_t smallest_addressed_chunk_bytes = 1 << 20;

std::optional<PixelType> pixel_type_of(const hdf5::Handle& dataset) {
  const hdf5::Handle type = dataset.own(H5Dget_type(dataset.id()), storage);
  using enum PixelType;
  for (const auto& [known, pixel] : {std::pair{H5T_IEEE_F32LE, f32},
                                     {H5T_IEEE_F64LE, f64},
                                     {H5T_STD_U8LE, u8},
                                     {H5T_STD_I8LE, i8},
                                     {H5T_STD_U16LE, u16},
                                     {H5T_STD_I16LE, i16},
                                     {H5T_STD_U32LE, u32},
                                     {H5T_STD_I32LE, i32}}) {
    if (H5Tequal(type.id(), known) > 0) return pixel;
  }
  return std::nullopt;
}

// Nothing if the only filter is another, or a variant that is not known.
std::optional<BitshuffleLayout> bitshuffle_of(const hdf5::Handle& creation, PixelType type,
                                              std::int64_t elements) {
  std::array<unsigned, 8> values{};  // two of version, element size, block size, codec
  std::size_t count = values.size();
  unsigned flags = 0;
  const H5Z_filter_t filter = creation.check(
      H5Pget_filter2(creation.id(), 0, &flags, &count, values.data(), 0, nullptr, nullptr),
      storage);
  if (filter != bitshuffle_filter_id || std::cmp_not_equal(values[2], bits_of(type) / 8)) {
    return std::nullopt;
  }
  for (const BlockCodec codec : {BlockCodec::none, BlockCodec::lz4, BlockCodec::zstd}) {
    if (values[4] == static_cast<unsigned>(codec)) {
      return BitshuffleLayout{elements, values[2], codec, values[3]};
    }
  }
  return std::nullopt;
}

// The file that holds the dataset, unless a user block shifts its addresses: versions of the
// library differ on whether they count it.
std::optional<InputFile> addressable_file(const hdf5::Handle& dataset) {
  const hdf5::Handle file = dataset.own(H5Iget_file_id(dataset.id()), storage);
  const hdf5::Handle creation = file.own(H5Fget_create_plist(file.id()), storage);
  hsize_t user_block_bytes = 0;
  creation.check(H5Pget_userblock(creation.id(), &user_block_bytes), storage);
  if (user_block_bytes > 0) return std::nullopt;
  std::array<char, PATH_MAX + 1> name{};
  dataset.check(H5Fget_name(dataset.id(), name.data(), PATH_MAX), storage);
  return InputFile{name.data()};
}

std::array<hsize_t, 3> as_sizes(const Hdf5Chunks::Index& index) {
  std::array<hsize_t, 3> sizes{};
  std::ranges::copy(index, sizes.begin());
  return sizes;
}

// A part of one chunk's stored bytes, small enough to stay in the processor's cache.
class Window {
 public:
  Window(const InputFile& file, std::int64_t address, std::int64_t bytes)
      : file_{file}, address_{address}, chunk_bytes_{bytes} {}

  const std::byte* fetch(std::int64_t offset, std::int64_t count) {
    constexpr std::int64_t widest_bytes = 256 << 10;
    if (offset < start_ || offset + count > start_ + std::ssize(held_)) {
      // It widens while it is read in order, so that a glance costs little.
      const std::int64_t wanted = std::min(4 * std::ssize(held_), widest_bytes);
      held_.resize(std::clamp(wanted, count, chunk_bytes_ - offset));
      start_ = offset;
      file_.read(address_ + offset, held_);
    }
    return held_.data() + (offset - start_);
  }

 private:
  const InputFile& file_;
  std::int64_t address_;
  std::int64_t chunk_bytes_;
  std::int64_t start_ = 0;
  std::vector<std::byte> held_;
};

}  // namespace

std::unique_ptr<Hdf5Chunks> Hdf5Chunks::of(const hdf5::Dataset& dataset) {
  const auto lock = hdf5::lock_library();
  const hdf5::Handle& handle = dataset.handle();
  const std::optional<PixelType> type = pixel_type_of(handle);
  if (!type) return nullptr;
  const hdf5::Handle creation = handle.own(H5Dget_create_plist(handle.id()), storage);
  Index shape{};
  if (H5Pget_layout(creation.id()) != H5D_CHUNKED) {
    const haddr_t address = H5Dget_offset(handle.id());
    if (address >> 62U != 0 || !addressable_file(handle)) return nullptr;
    std::ranges::copy(dataset.shape(), shape.begin());
    return std::make_unique<Hdf5Chunks>(dataset, *type, shape, std::nullopt, address);
  }
  std::array<hsize_t, 3> sizes{};
  creation.check(H5Pget_chunk(creation.id(), sizes.size(), sizes.data()), storage);
  std::ranges::copy(sizes, shape.begin());
  require_filterbank_shape(handle.origin().path, shape[0], shape[1], shape[2]);
  const int filters = creation.check(H5Pget_nfilters(creation.id()), storage);
  const auto bitshuffle =
      filters == 1 ? bitshuffle_of(creation, *type, shape[0] * shape[1] * shape[2]) : std::nullopt;
  if (filters > 0 && !bitshuffle) return nullptr;
  return std::make_unique<Hdf5Chunks>(dataset, *type, shape, bitshuffle, std::nullopt);
}

Hdf5Chunks::Hdf5Chunks(const hdf5::Dataset& dataset, PixelType type, Index chunk_shape,
                       std::optional<BitshuffleLayout> bitshuffle,
                       std::optional<std::int64_t> contiguous_at)
    : dataset_{dataset},
      type_{type},
      chunk_shape_{chunk_shape},
      chunk_bytes_{chunk_shape[0] * chunk_shape[1] * chunk_shape[2] * bits_of(type) / 8},
      bitshuffle_{bitshuffle},
      contiguous_at_{contiguous_at} {
  const auto lock = hdf5::lock_library();
  if (contiguous_at || chunk_bytes_ >= smallest_addressed_chunk_bytes) {
    file_ = addressable_file(dataset.handle());
  }
}

void Hdf5Chunks::read(int if_index, const Slab& slab, float* out, std::int64_t row_stride) const {
  const auto [height, depth, width] = chunk_shape_;
  const std::int64_t end_row = slab.first_row + slab.rows;
  const std::int64_t end_channel = slab.first_channel + slab.channels;
  for (std::int64_t row = slab.first_row; row < end_row; row += height - row % height) {
    for (std::int64_t channel = slab.first_channel; channel < end_channel;
         channel += width - channel % width) {
      const Index corner{row / height * height, if_index / depth * depth, channel / width * width};
      const Runs runs{
          .first = (row % height * depth + if_index % depth) * width + channel % width,
          .step = depth * width,
          .length = std::min(corner[2] + width, end_channel) - channel,
          .count = std::min(corner[0] + height, end_row) - row,
          .out = out + (row - slab.first_row) * row_stride + (channel - slab.first_channel),
          .out_step = row_stride};
      try {
        file_ ? read_from_file(corner, runs) : read_through_library(corner, runs);
      } catch (const DamagedChunk& damage) {
        refuse_file(dataset_.handle().origin().path,
                    fmt::format("the chunk at row {} and channel {} is damaged ({}); copy the "
                                "file again",
                                corner[0], corner[2], damage.what()));
      }
    }
  }
}

Hdf5Chunks::Place Hdf5Chunks::locate(const Index& corner) const {
  if (contiguous_at_) return {*contiguous_at_, chunk_bytes_};
  {
    const std::scoped_lock lock{places_mutex_};
    if (const auto known = places_.find(corner); known != places_.end()) return known->second;
  }
  const auto lock = hdf5::lock_library();
  const hdf5::Handle& handle = dataset_.handle();
  unsigned skipped_filters = 0;
  haddr_t address = HADDR_UNDEF;
  hsize_t bytes = 0;
  handle.check(H5Dget_chunk_info_by_coord(handle.id(), as_sizes(corner).data(), &skipped_filters,
                                          &address, &bytes),
               dataset_.name());
  if (address == HADDR_UNDEF) return {};
  if ((address | bytes) >> 62U != 0) throw DamagedChunk{"it lies outside the file"};
  return {static_cast<std::int64_t>(address), static_cast<std::int64_t>(bytes),
          bitshuffle_ && skipped_filters == 0};
}

void Hdf5Chunks::remember(const Index& corner, Place place) const {
  constexpr std::int64_t most_remembered_bytes = std::int64_t{8} << 30;  // in 8 MiB of offsets
  const std::scoped_lock lock{places_mutex_};
  if (std::ssize(places_) * chunk_bytes_ > most_remembered_bytes) places_.clear();
  Place& known = places_[corner];
  if (place.block_offsets.size() >= known.block_offsets.size()) known = std::move(place);
}

void Hdf5Chunks::read_from_file(const Index& corner, const Runs& runs) const {
  const InputFile& file = file_.value();  // NOLINT(bugprone-unchecked-optional-access)
  Place place = locate(corner);
  if (!place.filtered && place.bytes == chunk_bytes_) {
    for (std::int64_t run = 0; run < runs.count; ++run) {
      float* const out = runs.out + run * runs.out_step;
      read_pixels(file, place.address, type_, runs.first + run * runs.step,
                  {out, out + runs.length});
    }
  } else {
    Window window{file, place.address, place.bytes};
    decode(place, std::bind_front(&Window::fetch, &window), runs);
  }
  remember(corner, std::move(place));
}

void Hdf5Chunks::read_through_library(const Index& corner, const Runs& runs) const {
  std::vector<std::byte> stored;
  std::uint32_t skipped_filters = 0;
  {
    const auto lock = hdf5::lock_library();
    const hdf5::Handle& handle = dataset_.handle();
    hsize_t bytes = 0;
    // The quick call fails alike for a chunk that is absent and for an index that is damaged.
    if (H5Dget_chunk_storage_size(handle.id(), as_sizes(corner).data(), &bytes) < 0) {
      bytes = locate(corner).bytes;
    }
    if (std::cmp_greater(bytes, 2 * chunk_bytes_ + 1024)) throw DamagedChunk{"it is too long"};
    stored.resize(bytes);
    if (bytes > 0) {
      handle.check_read(hdf5::read_stored_chunk(handle, as_sizes(corner), skipped_filters, stored),
                        dataset_.name());
    }
  }
  Place place{.bytes = std::ssize(stored), .filtered = bitshuffle_ && skipped_filters == 0};
  decode(
      place, [&](std::int64_t offset, std::int64_t) { return stored.data() + offset; }, runs);
}

void Hdf5Chunks::decode(Place& place, const BitshuffleReader::Fetch& fetch,
                        const Runs& runs) const {
  std::optional<BitshuffleReader> blocks;
  if (place.bytes > 0 && place.filtered && bitshuffle_) {
    blocks.emplace(*bitshuffle_, place.bytes, fetch, place.block_offsets);
  } else if (place.bytes > 0 && place.bytes != chunk_bytes_) {
    throw DamagedChunk{"it has the wrong size"};
  }
  const std::int64_t size = bits_of(type_) / 8;
  for (std::int64_t run = 0; run < runs.count; ++run) {
    std::int64_t first = runs.first + run * runs.step;
    std::span out{runs.out + run * runs.out_step, static_cast<std::size_t>(runs.length)};
    if (place.bytes == 0) {
      std::ranges::fill(out, std::numeric_limits<float>::quiet_NaN());
    } else if (!blocks) {
      decode_pixels(type_, fetch(first * size, runs.length * size), 0, out);
    }
    while (blocks && !out.empty()) {
      const std::span<const std::byte> elements = blocks->elements_from(first);
      const std::int64_t count = std::min(std::ssize(elements) / size, std::ssize(out));
      decode_pixels(type_, elements.data(), 0, out.first(count));
      first += count;
      out = out.subspan(count);
    }
  }
}

}  // namespace multibeam::io
