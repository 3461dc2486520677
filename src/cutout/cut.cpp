#include "src/cutout/cut.h"

#include <algorithm>
#include <cmath>

#include "io/input_file.h"

namespace multibeam::cutout {
namespace {

// The first and the count of the cells, each 1 wide, that reach into the span from `a` to `b`.
std::pair<std::int64_t, std::int64_t> cells_between(double a, double b, std::int64_t cells) {
  const auto within = [&](double cell) { return std::llround(std::clamp<double>(cell, 0, cells)); };
  const std::int64_t first = within(std::floor(std::min(a, b) + 1e-6));
  return {first, within(std::ceil(std::max(a, b) - 1e-6)) - first};
}

class FilterbankPart final : public io::Filterbank {
 public:
  FilterbankPart(const io::Filterbank& whole, const CutRequest& request)
      : whole_{whole}, info_{whole.info()} {
    if (const auto& band = request.frequency_hz) {
      std::tie(first_channel_, info_.channels) = cells_between(
          info_.channel_at(band->low) + 0.5, info_.channel_at(band->high) + 0.5, info_.channels);
    }
    if (const auto& span = request.time_s) {
      std::tie(first_row_, info_.rows) =
          cells_between(span->low / info_.row_s, span->high / info_.row_s, info_.rows);
    }
    if (info_.channels < 1 || info_.rows < 1) refuse_empty_cut(info_.path);
    info_.first_channel_hz = info_.frequency_hz(static_cast<double>(first_channel_));
    if (info_.start_time) {
      info_.start_time = io::time_after(*info_.start_time, first_row_ * info_.row_s);
    }
    const std::int64_t coarse = info_.channels_per_coarse;
    if (coarse > 0 && (first_channel_ % coarse != 0 || info_.channels % coarse != 0)) {
      info_.channels_per_coarse = 0;
    }
  }

  [[nodiscard]] const io::FilterbankInfo& info() const override { return info_; }

 private:
  void read_inside(const io::Slab& slab, float* out, std::int64_t row_stride) const override {
    whole_.read({first_channel_ + slab.first_channel, slab.channels, first_row_ + slab.first_row,
                 slab.rows},
                {out, out + (slab.rows - 1) * row_stride + slab.channels}, row_stride);
  }

  const io::Filterbank& whole_;
  io::FilterbankInfo info_;
  std::int64_t first_channel_ = 0;
  std::int64_t first_row_ = 0;
};

}  // namespace

void refuse_empty_cut(const std::filesystem::path& path) {
  io::refuse_file(path,
                  "holds nothing at those frequencies and times; `multibeam info` gives its own");
}

std::unique_ptr<io::Filterbank> cut(const io::Filterbank& whole, const CutRequest& request) {
  return std::make_unique<FilterbankPart>(whole, request);
}

}  // namespace multibeam::cutout
