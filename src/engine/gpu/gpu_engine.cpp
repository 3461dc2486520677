// The GPU engine works in rounds: runs of passes in search order, all lengths mixed. It queues a
// whole round, waits once, and hands the hits to the collector.

#include <algorithm>
#include <deque>
#include <optional>

#include "io/error.h"
#include "kernels/cuda/flatten.h"
#include "src/engine/collector.h"
#include "src/engine/engine.h"
#include "src/engine/gpu/hit_store.h"
#include "src/engine/gpu/lanes.h"
#include "src/engine/gpu/length_search.h"
#include "src/engine/gpu/select.h"

namespace multibeam::engine {
namespace {

namespace gpu = kernels::gpu;
using Clock = std::chrono::steady_clock;

constexpr std::size_t usual_lanes = 2;  // a third gains nothing on an H100
// For the batches of all engines on a card. With CUDA's own, a search stays under 2 GiB.
constexpr std::size_t card_batch_bytes = 960 << 20;
constexpr std::size_t least_lane_bytes = 1 << 20;

// The first round is short, as a work unit may overflow in it, and as the Gaussians' bar rises only
// between rounds. Later ones grow until progress and interruptions would be kept waiting.
constexpr std::size_t first_round_passes = 512;
constexpr std::size_t first_gaussian_round_passes = 32;
constexpr std::size_t most_round_passes = 32768;
constexpr double longest_round_s = 0.2;

constexpr int upload_sort = -1;

class GpuEngine final : public Engine {
 public:
  explicit GpuEngine(const GpuOptions& options)
      : options_{options}, limits_{gpu::DeviceLimits::query()}, timer_{options.profile} {
    if (options.shared_memory_bytes > 0) {
      limits_.shared_bytes = std::min(limits_.shared_bytes, options.shared_memory_bytes);
    }
  }

  void prepare(std::shared_ptr<const Plan> plan) override {
    if (plan == plan_) return;
    gpu::check(cudaSetDevice(options_.device), "starting");
    plan_ = nullptr;
    timer_.forget_rates();
    // The chain has one lane, with the memory of all.
    std::size_t lanes = options_.fused ? usual_lanes : 1;
    std::size_t lane_bytes = card_batch_bytes / std::max(options_.engines_on_card, 1) / lanes;
    for (;; lane_bytes /= 2) {
      try {
        allocate(*plan, lanes, lane_bytes);
        break;
      } catch (const gpu::OutOfGpuMemory&) {
        lanes_.free_memory();
        if (lane_bytes <= least_lane_bytes) {
          throw io::MachineError{
              "the GPU has too little free memory for one pass of a block; lower --streams or "
              "block_s, or use --device cpu"};
        }
        lanes = std::max<std::size_t>(lanes - 1, 1);
      }
    }
    plan_ = std::move(plan);
  }

  BlockOutcome search(std::span<const Complex> samples, const SearchCallbacks& callbacks) override {
    if (!plan_ || samples.size() != block_values(*plan_)) {
      throw std::logic_error{"the block does not fit the plan"};
    }
    gpu::check(cudaSetDevice(options_.device), "starting");
    const Clock::time_point begin = Clock::now();
    upload_and_flatten(samples);
    Collector collector{*plan_, callbacks};
    search_in_rounds(collector, callbacks);

    const std::chrono::duration<double> upload{uploaded_.seconds_since(started_)};
    const auto upload_end = begin + std::chrono::duration_cast<Clock::duration>(upload);
    BlockOutcome outcome = collector.outcome();
    outcome.upload = {begin, upload_end};
    outcome.compute = {upload_end, Clock::now()};
    return outcome;
  }

  [[nodiscard]] Profile profile() const override { return timer_.profile(); }

 private:
  static std::size_t block_values(const Plan& plan) {
    return plan.shape.samples * plan.shape.polarizations;
  }

  void allocate(const Plan& plan, std::size_t lanes, std::size_t lane_bytes) {
    lengths_.clear();
    // CUDA loads each kernel on its first use, and must find room for it then.
    const gpu::DeviceBuffer<std::byte> headroom{32 << 20};
    samples_.grow_to(block_values(plan));
    flattener_.emplace(block_values(plan), plan.flatten_chunk, plan.flatten_boxcar);
    std::size_t bytes = flattener_->work_bytes();
    for (const LengthPlan& length : plan.lengths) {
      lengths_.emplace_back(plan, length,
                            LengthSearch::Config{options_.fused, lane_bytes, limits_});
      bytes = std::max(bytes, lengths_.back().memory_bytes());
    }
    lanes_.reserve(lanes, bytes);
  }

  void upload_and_flatten(std::span<const Complex> samples) {
    const Lanes::Lane& lane = lanes_.first();
    timer_.begin_batch(upload_sort, static_cast<double>(samples.size()), lane.stream);
    started_.record(lane.stream);
    timer_.stage("upload",
                 [&] { gpu::copy(samples.data(), samples.size(), samples_.data(), lane.stream); });
    uploaded_.record(lane.stream);
    timer_.stage("flatten",
                 [&] { flattener_->run(samples_.data(), lane.memory.data(), lane.stream); });
    hits_.start_block(lane.stream);
  }

  void search_in_rounds(Collector& collector, const SearchCallbacks& callbacks) {
    const std::size_t passes = plan_->passes.size();
    const bool fits_gaussians = std::ranges::any_of(
        plan_->lengths, [](const LengthPlan& length) { return length.gaussians.has_value(); });
    std::size_t round_passes = fits_gaussians ? first_gaussian_round_passes : first_round_passes;
    for (std::size_t done = 0; done < passes && !collector.overflowed();) {
      const Clock::time_point begin = Clock::now();
      const std::size_t count = std::min(round_passes, passes - done);
      for (LengthSearch& length : lengths_) {
        length.set_gaussian_score_to_beat(collector.score_to_beat(kernels::Detector::gaussian));
      }
      const double filled = run_round(done, done + count);
      if (filled <= 1) {
        hits_.fetch(batch_, lanes_.first().stream);
        collector.add(batch_);
        done += count;
      } else if (count == 1) {
        hits_.grow();
      }
      if (callbacks.progress) {
        callbacks.progress(static_cast<double>(done) / static_cast<double>(passes));
      }
      // Aim to fill half of the buffers.
      const double seconds = std::chrono::duration<double>{Clock::now() - begin}.count();
      const double growth = 1 / std::max({0.2, 2 * filled, seconds / longest_round_s});
      round_passes = std::clamp<std::size_t>(
          static_cast<std::size_t>(growth * static_cast<double>(count)), 1, most_round_passes);
    }
  }

  // Returns the share of the hit buffers that it needed.
  double run_round(std::size_t begin, std::size_t end) {
    const Lanes::Lane& first = lanes_.first();
    LengthSearch::Target target{.samples = samples_.data(),
                                .list_counts = list_counts_.data(),
                                .sink = hits_.start_round(first.stream)};
    gpu::clear(list_counts_.data(), (end - begin) * LengthSearch::lists_per_batch, first.stream);
    lanes_.spread_from(first);
    int sort = 0;
    for (const LengthSearch& length : lengths_) {
      for (const LengthSearch::Group& group : length.groups()) {
        const auto index_of = [&](std::size_t pass) {
          return std::ranges::lower_bound(group.passes, pass) - group.passes.begin();
        };
        queue_batches(length, group, index_of(begin), index_of(end), sort++, target);
      }
    }
    lanes_.gather_on(first);
    const double filled = hits_.finish_round(first.stream);
    timer_.settle();
    return filled;
  }

  void queue_batches(const LengthSearch& length, const LengthSearch::Group& group,
                     std::size_t begin, std::size_t end, int sort, LengthSearch::Target& target) {
    for (std::size_t first = begin; first < end; first += length.batch_passes()) {
      const int count = static_cast<int>(std::min<std::size_t>(length.batch_passes(), end - first));
      const Lanes::Lane& lane = length.needs_one_stream() ? lanes_.first() : lanes_.next();
      const auto samples = static_cast<double>(count * block_values(*plan_));
      const bool alone = timer_.begin_batch(sort, samples, lane.stream);
      if (alone) lanes_.gather_on(lane);
      target.memory = lane.memory.data();
      target.stream = lane.stream;
      length.run(group, first, count, target, timer_);
      target.list_counts += LengthSearch::lists_per_batch;
      if (alone) lanes_.spread_from(lane);
    }
  }

  GpuOptions options_;
  gpu::DeviceLimits limits_;
  std::shared_ptr<const Plan> plan_;
  Lanes lanes_;
  gpu::DeviceBuffer<float2> samples_;
  gpu::DeviceBuffer<std::uint32_t> list_counts_{most_round_passes * LengthSearch::lists_per_batch};
  std::optional<gpu::Flattener> flattener_;
  std::deque<LengthSearch> lengths_;
  HitStore hits_;
  kernels::HitBatch batch_;
  StageTimer timer_;
  gpu::Event started_;
  gpu::Event uploaded_;
};

}  // namespace

std::unique_ptr<Engine> make_gpu_engine(const GpuOptions& options) {
  select_gpu(options.device);
  return std::make_unique<GpuEngine>(options);
}

}  // namespace multibeam::engine
