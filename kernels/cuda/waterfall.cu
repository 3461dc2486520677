#include <numeric>

#include "kernels/cuda/fft_plan.h"
#include "kernels/cuda/outline.h"
#include "kernels/cuda/waterfall.h"
#include "kernels/cuda/waterfall_kernels.cuh"

namespace multibeam::kernels::gpu {
namespace {

using namespace waterfall;

constexpr int threads = 256;
constexpr int wide_threads = 1024;

Grid grid_for(std::size_t items) { return {blocks_for(items, threads), threads}; }

Grid grid_of(std::size_t blocks, std::size_t block_threads, std::size_t bytes_per_thread = 0) {
  return {static_cast<unsigned>(blocks), static_cast<int>(block_threads),
          block_threads * bytes_per_thread};
}

// The host keeps the tiles that it has read, and claims reach the card before its next look.
class GpuWaterfall final : public Waterfall {
 public:
  GpuWaterfall(int length, std::int64_t samples, Queue& queue)
      : Waterfall{length, samples},
        queue_{queue},
        half_frames_{(shape_.frames + 1) / 2},
        half_values_{std::size_t{1} * half_frames_ * length},
        window_{std::span<const float>{make_window()}},
        outliner_{shape_, window_.data(), queue} {}

  float take_even(const Complex* samples) override {
    claims_.clear();
    take(samples, 0);
    return std::ranges::max(results(half_frames_));
  }

  void take_odd(const Complex* samples) override { take(samples, 1); }

  std::vector<float> probe(const Complex* samples, std::span<const Cell> cells) override {
    if (cells.empty()) return {};
    launch(probe_kernel, grid_of(cells.size(), threads), queue_, shape_,
           reinterpret_cast<const float2*>(samples), window_.data(), queue_.send(cells, listed_),
           queue_.landing<float>(cells.size()));
    return results(cells.size());
  }

  std::vector<Outline> outlines(std::span<const Complex* const> series) override {
    return outliner_.run(series);
  }

  std::vector<float> band_medians(int band_bins, int cells) override {
    const int bands = shape_.length / band_bins;
    launch(band_median_kernel, grid_of(bands, cells, sizeof(float)), queue_, view(), band_bins,
           queue_.landing<float>(bands));
    return results(bands);
  }

  std::vector<float> frame_medians(int first_frame, std::span<const float> noise) override {
    const int frames = (shape_.frames + 1 - first_frame) / 2;
    launch(frame_median_kernel, grid_of(frames, noise.size(), sizeof(float)), queue_, view(),
           first_frame, queue_.send(noise, noise_), queue_.landing<float>(frames));
    return results(frames);
  }

  void set_levels(std::span<const float> scales, std::span<const float> gains) override {
    std::vector<float> both{scales.begin(), scales.end()};
    both.insert(both.end(), gains.begin(), gains.end());
    queue_.send<float>(both, levels_);
  }

  std::vector<Peak> peaks(float level) override {
    const std::size_t cells = std::size_t{1} * (shape_.frames / frame_step_) * shape_.length;
    for (unsigned count = 1;;) {
      queue_.room(peaks_, count);
      launch(peak_kernel, grid_for(cells), queue_, view(), level, peak_count_.data(), peaks_.data(),
             static_cast<unsigned>(peaks_.size()));
      count = queue_.receive<unsigned>(peak_count_.data(), 1).front();
      if (count > 0) clear(peak_count_.data(), 1, queue_);
      if (count <= peaks_.size()) return queue_.receive<Peak>(peaks_.data(), count);
    }
  }

  std::vector<float> sums_along(const Fan& fan) override {
    const int paths = 2 * fan.each_way + 1;
    launch(fan_kernel, grid_of(blocks_for(paths, warp_lanes), warp_lanes), queue_, view(), fan,
           queue_.landing<float>(paths));
    return results(paths);
  }

  std::vector<float> noise_means() override {
    const int means = shape_.length / mean_bins;
    launch(noise_kernel, grid_of(shape_.length / warp_lanes, threads, sizeof(float2)), queue_,
           view(), spectra_.data());
    launch(mean_kernel, {1, wide_threads}, queue_, shape_.length, spectra_.data(),
           queue_.landing<float>(means));
    return results(means);
  }

  void claim(const Patch& patch) override {
    claims_.push_back(patch);
    float* row = cells_ + static_cast<std::size_t>(patch.frame) * shape_.length;
    for (int bin = patch.low; bin <= patch.high; ++bin) row[bin & (shape_.length - 1)] = -1;
  }

  void erase(Complex* samples, std::span<const Patch> patches, std::span<const float> noise,
             std::span<const float> levelling, std::uint64_t seed) override {
    const View cells = view();
    std::vector<int> first_patch(shape_.frames + 1);
    for (const Patch& patch : patches) ++first_patch[patch.frame + 1];
    std::inclusive_scan(first_patch.begin(), first_patch.end(), first_patch.begin());
    const Erasure erasure{queue_.send(patches, patches_),
                          queue_.send<int>(first_patch, first_patch_), queue_.send(noise, noise_),
                          queue_.send(levelling, levelling_), seed};
    for (int first_frame = 0; first_frame < 2; ++first_frame) {
      float2* spectra = transform(samples, first_frame);
      launch(difference_kernel, grid_for(half_values_), queue_, cells, erasure, first_frame,
             half_values_, spectra);
      fft_->run(spectra, CUFFT_INVERSE, fft_work_.data(), queue_);
    }
    const std::size_t count = std::size_t{1} * (shape_.frames - 1) * shape_.hop();
    launch(overlap_kernel, grid_for(count), queue_, shape_, spectra_.data(),
           spectra_.data() + half_values_, window_.data(), count,
           reinterpret_cast<float2*>(samples));
  }

  void expect(std::span<const Cell> cells) override {
    for (const Cell& cell : cells) want(cell.frame, cell.bin, expected_bins);
    fetch();
  }

 private:
  static constexpr int expected_bins = 10;  // either side; a line of 40 dB has this much skirt

  // Each miss asks for more than the last, so a very wide line costs few.
  void fetch_around(Cell cell) override {
    const int reach = 8 << std::min(misses_++ / 2, 8);
    for (int frame = std::max(cell.frame - reach, 0);
         frame <= std::min(cell.frame + reach, shape_.frames - 1); ++frame) {
      want(frame, cell.bin, 4 * reach);
    }
    fetch();
  }

  void want(int frame, int bin, int reach) {
    const int row = frame * (shape_.length / tile_bins);
    const int last = std::min(bin + reach, shape_.length - 1);
    for (int tile = std::max(bin - reach, 0) / tile_bins; tile * tile_bins <= last; ++tile) {
      if (!std::exchange(is_here_[row + tile], 1)) wanted_.push_back(row + tile);
    }
  }

  void fetch() {
    if (wanted_.empty()) return;
    const std::size_t count = wanted_.size() * tile_bins;
    launch(tile_kernel, grid_for(count), queue_, view().cells,
           queue_.send<unsigned>(wanted_, tiles_), count, queue_.landing<float>(count));
    const std::vector<float> tiles = results(count);
    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      std::copy_n(&tiles[index * tile_bins], tile_bins,
                  cells_ + std::size_t{wanted_[index]} * tile_bins);
    }
    wanted_.clear();
    holds_tiles_ = true;
  }

  View view() {
    const View cells{shape_, powers_.data(), levels_.data(),
                     levels_.data() + shape_.length / scale_bins, frame_step_};
    if (claims_.empty()) return cells;
    launch(claim_kernel, grid_of(claims_.size(), warp_lanes), queue_, cells,
           queue_.send<Patch>(claims_, patches_));
    claims_.clear();
    return cells;
  }

  std::vector<float> results(std::size_t count) { return queue_.landed<float>(count); }

  // Most blocks are only outlined, and short frames only probed, so nothing large is made until it
  // is needed.
  void allocate() {
    const std::size_t cells = std::size_t{1} * shape_.frames * shape_.length;
    clear(peak_count_.data(), 1, queue_);
    powers_.grow_to(cells);
    spectra_.grow_to(2 * half_values_);
    kept_ = std::make_unique_for_overwrite<float[]>(cells);
    cells_ = kept_.get();
    is_here_.resize(cells / tile_bins);
    fft_ = std::make_unique<FftPlan>(shape_.length, half_frames_);
    fft_work_.grow_to(fft_->work_bytes());
  }

  float2* transform(const Complex* samples, int first_frame) {
    if (!fft_) allocate();
    float2* spectra = spectra_.data() + first_frame * half_values_;
    launch(window_kernel, grid_for(half_values_), queue_, shape_,
           reinterpret_cast<const float2*>(samples), window_.data(), first_frame, half_values_,
           spectra);
    fft_->run(spectra, CUFFT_FORWARD, fft_work_.data(), queue_);
    return spectra;
  }

  void take(const Complex* samples, int first_frame) {
    const float2* spectra = transform(samples, first_frame);
    const int frames = (shape_.frames + 1 - first_frame) / 2;
    launch(power_kernel, grid_of(frames, std::min(shape_.length, wide_threads)), queue_, view(),
           spectra, first_frame, queue_.landing<float>(frames));
    frame_step_ = 2 - first_frame;
    if (std::exchange(holds_tiles_, false)) std::ranges::fill(is_here_, 0);
    misses_ = 0;
  }

  Queue& queue_;
  int half_frames_;
  std::size_t half_values_;
  int frame_step_ = 2;
  std::unique_ptr<FftPlan> fft_;
  DeviceBuffer<float> window_, powers_, levels_, noise_, levelling_;
  Outliner outliner_;
  DeviceBuffer<float2> spectra_;  // the even frames, then the odd
  DeviceBuffer<std::byte> fft_work_;
  DeviceBuffer<Cell> listed_;
  DeviceBuffer<Peak> peaks_;
  DeviceBuffer<unsigned> tiles_, peak_count_{1};  // the count is zero between calls
  DeviceBuffer<Patch> patches_;
  DeviceBuffer<int> first_patch_;

  std::unique_ptr<float[]> kept_;
  std::vector<Patch> claims_;
  std::vector<unsigned> wanted_;
  bool holds_tiles_ = false;
  int misses_ = 0;
};

}  // namespace

std::unique_ptr<Waterfall> make_waterfall(int length, std::int64_t samples, Queue& queue) {
  queue.select();
  return std::make_unique<GpuWaterfall>(length, samples, queue);
}

}  // namespace multibeam::kernels::gpu
