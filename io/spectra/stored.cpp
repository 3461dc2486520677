#include "io/spectra/stored.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/spectra/sigproc_header.h"

namespace multibeam::io {

double required_key(const HeaderNumber& number, const std::string& key,
                    const std::filesystem::path& path) {
  if (const auto value = number(key)) return *value;
  refuse_file(path, fmt::format("its header lacks {}; add it", key));
}

void read_shared_keys(const HeaderNumber& number, FilterbankInfo& info) {
  info.first_channel_hz = required_key(number, "fch1", info.path) * 1e6;
  info.channel_step_hz = required_key(number, "foff", info.path) * 1e6;
  info.row_s = required_key(number, "tsamp", info.path);
  for (const char* frame : rest_frame_keys) {
    if (number(frame) == 1) info.rest_frame = frame;
  }
  if (const double mjd = number("tstart").value_or(0); mjd > 0)
    info.start_time = time_from_mjd(mjd);
  if (const auto id = number("telescope_id"); id && std::abs(*id) < 0x1p31) {
    info.telescope_id = static_cast<int>(*id);
  }
}

void require_filterbank_shape(const std::filesystem::path& path, std::int64_t rows,
                              std::int64_t ifs, std::int64_t channels) {
  const auto require = [&](std::int64_t count, std::int64_t most, std::string_view what) {
    if (count >= 1 && count <= most) return;
    refuse_file(path, fmt::format("has {} {}, where 1 to {} are supported; check its header", count,
                                  what, most));
  };
  require(channels, std::int64_t{1} << 36, "channels");
  require(ifs, most_ifs, "IFs");
  if (rows == 0) {
    refuse_file(path, "has a header but no whole row of power; it was cut short, so copy it again");
  }
  require(rows, (std::int64_t{1} << 42) / channels, "rows");
}

void read_pixels(const InputFile& file, std::int64_t offset, PixelType type, std::int64_t first,
                 std::span<float> out) {
  const std::int64_t bits = bits_of(type);
  if (type == PixelType::f32) {
    file.read(offset + first * bits / 8, std::as_writable_bytes(out));
    return;
  }
  constexpr std::int64_t piece_bytes = 1 << 16;
  std::array<std::byte, piece_bytes + 1> stored;  // a piece may start inside a byte
  while (!out.empty()) {
    const std::int64_t count = std::min(std::ssize(out), piece_bytes * 8 / bits);
    const std::int64_t skipped_bits = first * bits % 8;
    file.read(offset + first * bits / 8,
              std::span{stored}.first((skipped_bits + count * bits + 7) / 8));
    decode_pixels(type, stored.data(), skipped_bits / bits, out.first(count));
    first += count;
    out = out.subspan(count);
  }
}

}  // namespace multibeam::io
