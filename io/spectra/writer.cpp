#include "io/spectra/writer.h"

#include <hdf5.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <limits>

#include "io/error.h"
#include "io/hdf5/file.h"
#include "io/hdf5/values.h"
#include "io/input_file.h"
#include "io/output_file.h"
#include "io/site.h"
#include "io/spectra/bitshuffle.h"
#include "io/spectra/sigproc_header.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

// The size of the pieces that are read, and of HDF5's chunks.
struct Tiling {
  std::int64_t channels;
  std::int64_t rows;
};

// Whole coarse channels if they are of the usual size, since other programs read one at a time.
Tiling tiling_of(const FilterbankInfo& info) {
  constexpr std::int64_t usual_pixels = 1 << 20;
  const std::int64_t coarse = info.channels_per_coarse;
  const std::int64_t unit = coarse > 0 && coarse <= 16 * usual_pixels ? coarse : 1;
  const std::int64_t channels = std::min(info.channels, std::max(usual_pixels / unit, 1L) * unit);
  if (channels < info.channels) return {channels, 1};
  return {channels, std::clamp(usual_pixels / channels, 1L, info.rows)};
}

struct Tile {
  Slab slab;
  std::vector<float> power;  // of a whole tile, even at the file's edges
  std::vector<std::byte> packed;
  std::string damage;
};

// The keys that both formats share. Other programs fail without a start time or a pointing, so
// unknown ones are written as zeros.
SigprocHeader header_of(const FilterbankInfo& info) {
  constexpr int no_telescope = 0;  // SIGPROC's "fake data"
  // A site that was given replaces the header's telescope, even if it has no number.
  const std::optional<int> id = info.site.empty() ? info.telescope_id : sigproc_id_of(info.site);
  SigprocHeader header{
      .numbers = {{"data_type", 1},
                  {"machine_id", 0},
                  {"telescope_id", id.value_or(no_telescope)},
                  {"nchans", info.channels},
                  {"nifs", 1},
                  {"nbits", 32},
                  {"fch1", info.first_channel_hz / 1e6},
                  {"foff", info.channel_step_hz / 1e6},
                  {"tstart", info.start_time ? to_mjd(*info.start_time) : 0},
                  {"tsamp", info.row_s},
                  {"src_raj", info.ra_deg.value_or(0) / 15},
                  {"src_dej", info.dec_deg.value_or(0)}},
      .texts = {{"source_name", info.source_name.empty() ? "unknown" : info.source_name}}};
  if (!info.rest_frame.empty()) header.numbers[info.rest_frame] = 1;
  return header;
}

class SigprocSink {
 public:
  SigprocSink(OutputFile& output, const FilterbankInfo& info, Tiling tiling)
      : output_{output}, tiling_{tiling} {
    if (info.channels > std::numeric_limits<std::int32_t>::max()) {
      refuse_file(output.path(), "a .fil cannot count so many channels; write an .h5");
    }
    SigprocHeader header = header_of(info);
    for (const char* key : {"src_raj", "src_dej"}) {
      header.numbers[key] = to_packed_angle(header.numbers[key]);
    }
    output_.write(sigproc_header_bytes(header));
  }

  static void prepare(Tile& /*tile*/) {}

  // Tiles come in the file's order, since one of several rows spans all channels.
  void write(const Tile& tile) {
    for (std::int64_t row = 0; row < tile.slab.rows; ++row) {
      output_.write({reinterpret_cast<const char*>(&tile.power[row * tiling_.channels]),
                     tile.slab.channels * sizeof(float)});
    }
  }

 private:
  OutputFile& output_;
  Tiling tiling_;
};

class Hdf5Sink {
 public:
  Hdf5Sink(const OutputFile& output, const FilterbankInfo& info, Tiling tiling)
      : file_{hdf5::File::create(output)}, data_{create_data(file_, info, tiling)} {
    file_.set_text("CLASS", "FILTERBANK");
    file_.set_text("VERSION", "2.0");
    const SigprocHeader header = header_of(info);
    for (const auto& [key, text] : header.texts) data_.set_text(key, text);
    for (const auto& [key, number] : header.numbers) {
      if (is_sigproc_integer(key)) {
        data_.set_integer(key, static_cast<std::int64_t>(number));
      } else {
        data_.set_number(key, number);
      }
    }
    if (info.channels_per_coarse > 0) data_.set_integer("nfpc", info.channels_per_coarse);
  }

  static void prepare(Tile& tile) {
    tile.packed = bitshuffle_compress(std::as_bytes(std::span{tile.power}), sizeof(float));
    tile.power = {};
  }

  void write(const Tile& tile) {
    const auto lock = hdf5::lock_library();
    const std::array<hsize_t, 3> corner{static_cast<hsize_t>(tile.slab.first_row), 0,
                                        static_cast<hsize_t>(tile.slab.first_channel)};
    data_.handle().check(H5Dwrite_chunk(data_.handle().id(), H5P_DEFAULT, 0, corner.data(),
                                        tile.packed.size(), tile.packed.data()),
                         data_.name());
  }

  void close() {
    data_.close();
    file_.close();
  }

 private:
  static hdf5::Dataset create_data(const hdf5::File& file, const FilterbankInfo& info,
                                   Tiling tiling) {
    const auto lock = hdf5::lock_library();
    const std::string name = "/data";
    const hdf5::Handle space =
        hdf5::make_space(file.handle(), std::array{info.rows, 1L, info.channels});
    const hdf5::Handle layout = space.own(H5Pcreate(H5P_DATASET_CREATE), name);
    const std::array<hsize_t, 3> chunk{static_cast<hsize_t>(tiling.rows), 1,
                                       static_cast<hsize_t>(tiling.channels)};
    layout.check(H5Pset_chunk(layout.id(), chunk.size(), chunk.data()), name);
    layout.check(H5Pset_obj_track_times(layout.id(), false), name);
    // The filter's version, the element size, the usual block size and LZ4. Where the plugin is
    // installed, it puts the first three in front by itself.
    const std::array<unsigned, 5> values{0, 4, sizeof(float), 0, 2};
    const auto given = std::span{values}.subspan(H5Zfilter_avail(bitshuffle_filter_id) > 0 ? 3 : 0);
    layout.check(H5Pset_filter(layout.id(), bitshuffle_filter_id, H5Z_FLAG_OPTIONAL, given.size(),
                               given.data()),
                 name);
    return {space.own(H5Dcreate2(file.handle().id(), name.c_str(), H5T_IEEE_F32LE, space.id(),
                                 H5P_DEFAULT, layout.id(), H5P_DEFAULT),
                      name),
            name};
  }

  hdf5::File file_;
  hdf5::Dataset data_;
};

void fill(Tile& tile, const Filterbank& source, Tiling tiling) {
  tile.power.resize(tiling.rows * tiling.channels);
  try {
    source.read(tile.slab, tile.power, tiling.channels);
  } catch (const InputError& error) {
    tile.damage = error.what();
    std::ranges::fill(tile.power, std::numeric_limits<float>::quiet_NaN());
  }
}

template <class Sink>
std::vector<std::string> copy_tiles(const Filterbank& source, Tiling tiling, Sink& sink) {
  constexpr std::size_t most_causes = 10;
  const FilterbankInfo& info = source.info();
  std::vector<std::string> causes;
  std::int64_t row = 0;
  std::int64_t channel = 0;
  const auto next = [&](tbb::flow_control& flow) {
    if (row >= info.rows) flow.stop();
    Tile tile{{channel, std::min(tiling.channels, info.channels - channel), row,
               std::min(tiling.rows, info.rows - row)}};
    channel += tiling.channels;
    if (channel >= info.channels) {
      channel = 0;
      row += tiling.rows;
    }
    return tile;
  };
  const auto make = [&](Tile tile) {
    fill(tile, source, tiling);
    Sink::prepare(tile);
    return tile;
  };
  const auto store = [&](const Tile& tile) {
    sink.write(tile);
    if (!tile.damage.empty() && causes.size() < most_causes) causes.push_back(tile.damage);
  };
  constexpr auto in_order = tbb::filter_mode::serial_in_order;
  tbb::parallel_pipeline(2 * tbb::this_task_arena::max_concurrency(),
                         tbb::make_filter<void, Tile>(in_order, next) &
                             tbb::make_filter<Tile, Tile>(tbb::filter_mode::parallel, make) &
                             tbb::make_filter<Tile, void>(in_order, store));
  return causes;
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

}  // namespace

bool names_filterbank(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".fil" || extension == ".h5" || extension == ".hdf5";
}

std::vector<std::string> write_filterbank(const Filterbank& source, const fs::path& path,
                                          bool overwrite) {
  if (!names_filterbank(path)) {
    refuse_file(path, "a filterbank is written as .fil or .h5; end its name in one of them");
  }
  const Tiling tiling = tiling_of(source.info());
  OutputFile output{path, overwrite};
  std::vector<std::string> causes;
  if (extension_of(path) == ".fil") {
    SigprocSink sink{output, source.info(), tiling};
    causes = copy_tiles(source, tiling, sink);
  } else {
    Hdf5Sink sink{output, source.info(), tiling};
    causes = copy_tiles(source, tiling, sink);
    sink.close();
  }
  output.commit();
  return causes;
}

}  // namespace multibeam::io
