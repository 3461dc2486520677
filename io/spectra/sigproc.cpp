// SIGPROC's .fil: a header, and then rows of IFs of channels.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "io/recordings/format.h"
#include "io/spectra/sigproc_header.h"
#include "io/spectra/stored.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

PixelType pixel_type(int bits, const std::filesystem::path& path) {
  using enum PixelType;
  for (const PixelType type : {u1, u2, u4, u8, u16, f32}) {
    if (bits_of(type) == bits) return type;
  }
  refuse_file(path, fmt::format("has {} bits a pixel, where 1, 2, 4, 8, 16 and 32 are supported; "
                                "check its header",
                                bits));
}

class SigprocFile final : public StoredFilterbank {
 public:
  explicit SigprocFile(const std::filesystem::path& path) : file_{path} {
    const auto [header, data_offset] = read_sigproc_header(file_);
    data_offset_ = data_offset;
    describe(header);
    types_.fill(pixel_type(info.bits, path));
    count_rows(static_cast<std::int64_t>(header.number("nsamples").value_or(0)));
    for (int if_index = 0; info.bits == 8 && if_index < info.ifs; ++if_index) {
      if (holds_signed_bytes(if_index, header.number("signed").value_or(0))) {
        types_.at(if_index) = PixelType::i8;
      }
    }
  }

  void read(int if_index, const Slab& slab, float* out, std::int64_t row_stride) const override {
    const std::int64_t row_pixels = info.ifs * info.channels;
    const std::int64_t first =
        slab.first_row * row_pixels + if_index * info.channels + slab.first_channel;
    if (slab.channels == row_pixels && row_stride == row_pixels) {
      read_pixels(file_, data_offset_, types_.at(if_index), first,
                  {out, out + slab.rows * row_pixels});
      return;
    }
    for (std::int64_t row = 0; row < slab.rows; ++row) {
      float* const start = out + row * row_stride;
      read_pixels(file_, data_offset_, types_.at(if_index), first + row * row_pixels,
                  {start, start + slab.channels});
    }
  }

 private:
  void describe(const SigprocHeader& header) {
    const HeaderNumber number = std::bind_front(&SigprocHeader::number, &header);
    if (const double kind = header.number("data_type").value_or(1); kind > 1) {
      refuse_file(file_.path(), fmt::format("holds SIGPROC's data_type {}, not a filterbank; use "
                                            "the filterbank that it was made from",
                                            kind));
    }
    info = {.path = file_.path(),
            .format = "SIGPROC filterbank",
            .channels = static_cast<std::int64_t>(required_key(number, "nchans", file_.path())),
            .bits = static_cast<int>(required_key(number, "nbits", file_.path())),
            .ifs = static_cast<int>(header.number("nifs").value_or(1))};
    read_shared_keys(number, info);
    set_pointing(info, from_packed_angle(header.number("src_raj").value_or(0)),
                 from_packed_angle(header.number("src_dej").value_or(0)));
    if (!header.unknown_key.empty()) {
      info.warnings.push_back(
          fmt::format("keys that SIGPROC does not define, such as {}, are ignored",
                      in_quotes(header.unknown_key)));
    }
    if (const auto name = header.texts.find("source_name"); name != header.texts.end()) {
      info.source_name = trim(name->second.substr(0, name->second.find('\0')));
    }
  }

  // Read with the wrong sign, noise is torn apart where a byte wraps round. `key` is -1 for signed
  // to SIGPROC, which means unsigned by 1, but 1 is signed to PRESTO and sigpyproc.
  [[nodiscard]] bool holds_signed_bytes(int if_index, double key) const {
    constexpr std::int64_t places = 64, pixels_at_each = 4096;
    std::array<std::int64_t, 256> counts{};
    const std::int64_t channels = std::min(info.channels, pixels_at_each);
    const std::int64_t rows = std::min({info.rows, pixels_at_each / channels, std::int64_t{16}});
    std::vector<float> pixels(rows * channels);
    for (std::int64_t place = 0; place < places; ++place) {
      read(if_index,
           {(info.channels - channels) * place / (places - 1), channels,
            (info.rows - rows) * place / (places - 1), rows},
           pixels.data(), channels);
      for (const float pixel : pixels) ++counts.at(static_cast<std::size_t>(pixel));
    }
    // The two values at the wrap are left out, since clipped and blanked pixels pile up there.
    const auto across = [&](int wrap) {
      constexpr int near = 8;
      const auto from = [&](int first) {
        return std::reduce(counts.begin() + first, counts.begin() + first + near);
      };
      return std::min(from((wrap + 255 - near) % 256), from(wrap + 1));
    };
    const auto plainly_across = [&](int wrap) {
      return across(wrap) > 10 * across(128 - wrap) + places * std::ssize(pixels) / 1000;
    };
    if (key > 0) return across(0) > across(128);
    return key < 0 ? !plainly_across(128) : plainly_across(0);
  }

  void count_rows(std::int64_t declared_rows) {
    require_filterbank_shape(info.path, 1, info.ifs, info.channels);
    const std::int64_t row_bits = info.channels * info.ifs * info.bits;
    const std::int64_t data_bits = 8 * (file_.size() - data_offset_);
    info.rows = data_bits / row_bits;
    if (info.rows < declared_rows) {
      info.warnings.push_back(
          ends_early_warning(fmt::format("it has {} of its {} rows", info.rows, declared_rows)));
    } else if (data_bits % row_bits >= 8) {
      info.warnings.push_back(ends_early_warning(fmt::format("row {} is cut short", info.rows)));
    }
  }

  InputFile file_;
  std::int64_t data_offset_ = 0;
  std::array<PixelType, most_ifs> types_{};  // cross products may be signed where powers are not
};

}  // namespace

bool is_sigproc(const InputFile& file) {
  return file.read_up_to(0, sigproc_signature.size()) == sigproc_signature;
}

std::unique_ptr<StoredFilterbank> open_sigproc(const std::filesystem::path& path) {
  return std::make_unique<SigprocFile>(path);
}

}  // namespace multibeam::io
