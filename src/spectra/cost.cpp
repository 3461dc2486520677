#include "src/spectra/cost.h"

#include "src/spectra/passband_sample.h"
#include "src/spectra/slab_reader.h"
#include "src/spectra/workspace.h"

namespace multibeam::spectra {
namespace {

struct Rates {
  double pixels_s;  // to measure their noise, and filter them
  double additions_s;
  double fitted_rows_s;  // of tracks that turn out to be noise
};

// Of one core of an AMD EPYC, and of an H100.
constexpr Rates core_rates{2e8, 2e10, 1e6};
constexpr Rates gpu_rates{4e10, 2e12, 2e7};
constexpr double read_pixels_s = 5e8;

}  // namespace

Cost cost_of(const Layout& layout, const Threshold& threshold, bool on_gpu) {
  const SlabShape shape = layout.shape_for(layout.most_rows());
  const auto bands = slab::drift_bands(shape.rows, shape.steepest_slope, shape.top_level);
  const Workspace counted{shape, bands, on_gpu, device::Arena{}};
  Cost cost{.trials_per_channel = trials_per_channel(layout, threshold),
            .core_s = 1 / read_pixels_s};
  for (const slab::DriftBand& band : bands) cost.slopes += static_cast<int>(band.slopes.size());

  const Screen::Work work = counted.screen.work(threshold.for_removal());
  const Rates rates = on_gpu ? gpu_rates : core_rates;
  const double slab_s =
      work.additions / rates.additions_s + work.peaks * shape.rows / rates.fitted_rows_s;
  (on_gpu ? cost.gpu_s : cost.core_s) +=
      1 / rates.pixels_s + slab_s / shape.rows / shape.most_channels;

  const io::FilterbankInfo& info = layout.info();
  if (const std::int64_t coarse = info.channels_per_coarse; coarse > 0) {
    const std::int64_t read = std::max(coarse, info.chunk_channels) * info.rows;
    cost.passband_bytes =
        (2 * coarse + std::min(read, passband_sample_pixels)) * std::int64_t{sizeof(float)};
  }
  constexpr std::int64_t signals_bytes = 24 << 20;  // of a crowded slab, and for its reader
  const std::int64_t pinned_bytes =
      2 * piece_pixels(layout.info(), shape) * std::int64_t{sizeof(float)};
  cost.host_bytes =
      signals_bytes + Screen::table_bytes(bands) + (on_gpu ? pinned_bytes : counted.bytes);
  cost.gpu_bytes = on_gpu ? counted.bytes : 0;
  return cost;
}

}  // namespace multibeam::spectra
