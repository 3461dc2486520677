// The GPU engine works in rounds: runs of passes in search order, all lengths mixed. It queues a
// whole round and then the suspects that its screens found, and hands the hits to the collector.

#include <algorithm>
#include <cstdint>
#include <deque>

#include "io/error.h"
#include "kernels/cuda/flatten.h"
#include "kernels/cuda/follow_up.h"
#include "src/device/survey.h"
#include "src/engine/collector.h"
#include "src/engine/engine.h"
#include "src/engine/gpu/hit_store.h"
#include "src/engine/gpu/lanes.h"
#include "src/engine/gpu/length_search.h"

namespace multibeam::engine {
namespace {

namespace gpu = kernels::gpu;
using Clock = std::chrono::steady_clock;
using Passes = std::span<const gpu::BatchPass>;  // on the card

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
// So many are collected while the card does the next round, though its bars are then a round old.
constexpr std::size_t fewest_deferred_hits = 4096;

// The timer's sorts of batch. An FFT length is a multiple of eight.
constexpr int upload_sort = -1;
constexpr int follow_up_sort = -2;
enum class Work : std::uint8_t { screen, search, search_with_pulses };
int sort_of(const LengthSearch& length, Work work) {
  return length.fft_length() + static_cast<int>(work);
}

constexpr std::size_t lists_per_pass = LengthSearch::lists_per_batch + 1;  // one is a screen's
constexpr std::size_t list_count = most_round_passes * lists_per_pass;

std::size_t block_values(const Plan& plan) { return plan.shape.samples * plan.shape.polarizations; }

gpu::DeviceLimits limits_of(const GpuOptions& options) {
  gpu::DeviceLimits limits = gpu::DeviceLimits::query();
  if (options.shared_memory_bytes > 0) {
    limits.shared_bytes = std::min(limits.shared_bytes, options.shared_memory_bytes);
  }
  return limits;
}

// The chain has one lane, with the memory of all.
std::size_t usual_lanes_of(const GpuOptions& options) { return options.fused ? usual_lanes : 1; }

std::size_t usual_lane_bytes(const GpuOptions& options) {
  return card_batch_bytes / std::max(options.engines_on_card, 1) / usual_lanes_of(options);
}

std::size_t rough_values(const Plan& plan) {
  const auto is_screened = [&](const LengthPlan& length) {
    return LengthScreen::suits(plan, length);
  };
  return std::ranges::any_of(plan.lengths, is_screened) ? block_values(plan) : 0;
}

// All that an engine holds beside its lanes.
std::size_t fixed_bytes(const Plan& plan) {
  std::size_t bytes = block_values(plan) * sizeof(float2) +
                      rough_values(plan) * sizeof(gpu::HalfPair) +
                      plan.passes.size() * sizeof(gpu::BatchPass) +
                      list_count * sizeof(std::uint32_t) + HitStore::usual_bytes();
  for (const LengthPlan& length : plan.lengths) {
    if (LengthScreen::suits(plan, length)) bytes += LengthScreen::own_bytes(plan, length);
  }
  if (plan.follow_up) bytes += gpu::Follower::own_bytes(plan.follow_up->rule);
  return bytes;
}

// A plan's stages, with batches that fit a lane of `room_bytes` if a single pass does.
struct Stages {
  Stages(const Plan& plan, const GpuOptions& options, std::size_t room_bytes)
      : flattener{block_values(plan), plan.flatten_chunk, plan.flatten_boxcar},
        lane_bytes{flattener.work_bytes()} {
    const LengthSearch::Config config{options.fused, room_bytes, limits_of(options)};
    for (const LengthPlan& length : plan.lengths) {
      lane_bytes = std::max(lane_bytes, lengths.emplace_back(plan, length, config).memory_bytes());
    }
    if (!plan.follow_up) return;
    lane_bytes =
        std::max(lane_bytes, follower.emplace(plan.follow_up->rule, config.limits).work_bytes());
  }

  gpu::Flattener flattener;
  std::deque<LengthSearch> lengths;
  std::optional<gpu::Follower> follower;
  std::size_t lane_bytes;
};

class GpuEngine final : public Engine {
 public:
  explicit GpuEngine(const GpuOptions& options) : options_{options}, timer_{options.profile} {}

  void prepare(std::shared_ptr<const Plan> plan) override {
    if (plan == plan_) return;
    gpu::check(cudaSetDevice(options_.device), "starting");
    plan_ = nullptr;
    timer_.forget_rates();
    const std::size_t limit = options_.memory_bytes > 0 ? options_.memory_bytes : SIZE_MAX;
    const std::size_t for_lanes = limit - std::min(limit, fixed_bytes(*plan));
    std::size_t lanes = usual_lanes_of(options_);
    std::size_t room_bytes = std::min(usual_lane_bytes(options_), for_lanes / lanes);
    while (!allocate(*plan, lanes, room_bytes, for_lanes)) {
      if (lanes == 1 && room_bytes <= least_lane_bytes) {
        throw io::MachineError{
            "the GPU has too little memory for one pass of a block; allow it more, search with "
            "fewer streams or a lower block_s, or search on the CPU"};
      }
      lanes = 1;
      room_bytes /= 2;
    }
    traffic_.uploaded_bytes += std::ssize(plan->passes) * std::int64_t{sizeof(gpu::BatchPass)};
    plan_ = std::move(plan);
  }

  BlockOutcome search(std::span<const Complex> samples, const SearchCallbacks& callbacks) override {
    if (!plan_ || samples.size() != block_values(*plan_)) {
      throw std::logic_error{"the block does not fit the plan"};
    }
    gpu::check(cudaSetDevice(options_.device), "starting");
    const Clock::time_point begin = Clock::now();
    fetch(samples);
    Collector collector{*plan_, callbacks};
    // One block does not repay the recording.
    const bool replays =
        !callbacks.carriers_only && is_one_round() && std::exchange(has_searched_, true);
    if (!replays) flatten();
    if (!replays || !search_by_graph(collector, callbacks)) {
      search_in_rounds(collector, callbacks);
      queue_follow_up();
    }
    if (const auto& follower = stages_->follower) collector.add_followed(followed(*follower));

    BlockOutcome outcome = collector.outcome();
    outcome.compute = {begin, Clock::now()};
    return outcome;
  }

  [[nodiscard]] Profile profile() const override {
    Profile profile = timer_.profile();
    profile.add(traffic_);
    profile.downloaded_bytes += hits_.downloaded_bytes();
    return profile;
  }

 private:
  // False if the card has no room, or the lanes would take over `most_bytes` together.
  bool allocate(const Plan& plan, std::size_t lanes, std::size_t room_bytes,
                std::size_t most_bytes) {
    graph_.reset();
    has_searched_ = false;
    stages_.reset();
    lanes_.free_memory();
    samples_ = {};
    rough_samples_ = {};
    try {
      // CUDA loads each kernel on its first use, and must find room for it then.
      const gpu::DeviceBuffer<std::byte> headroom{32 << 20};
      stages_ = std::make_unique<Stages>(plan, options_, room_bytes);
      if (lanes * stages_->lane_bytes > most_bytes) return false;
      samples_.grow_to(block_values(plan));
      rough_samples_.grow_to(rough_values(plan));
      lanes_.reserve(lanes, stages_->lane_bytes);
      return true;
    } catch (const gpu::OutOfGpuMemory&) {
      return false;
    }
  }

  void fetch(std::span<const Complex> samples) {
    const Lanes::Lane& lane = lanes_.first();
    timer_.begin_batch(upload_sort, static_cast<double>(samples.size()), lane.stream);
    timer_.stage("upload",
                 [&] { gpu::copy(samples.data(), samples.size(), samples_.data(), lane.stream); });
    if (!gpu::is_on_device(samples.data())) {
      traffic_.uploaded_bytes += static_cast<std::int64_t>(samples.size_bytes());
    }
  }

  void flatten() {
    const Lanes::Lane& lane = lanes_.first();
    timer_.stage("flatten",
                 [&] { stages_->flattener.run(samples_.data(), lane.memory.data(), lane.stream); });
    hits_.start_block(block_values(*plan_), lane.stream);
    if (const auto& follower = stages_->follower) follower->clear_seeds(lane.stream);
    if (rough_samples_.size() == 0) return;
    gpu::round_samples(samples_.data(), block_values(*plan_), flat_sample_power(*plan_),
                       rough_samples_.data(), lane.stream);
    for (LengthSearch& length : stages_->lengths) {
      if (LengthScreen* screen = length.screen()) screen->start_block(samples_.data(), lane.stream);
    }
  }

  void queue_follow_up() {
    const auto& follower = stages_->follower;
    if (!follower) return;
    const Lanes::Lane& lane = lanes_.first();
    timer_.begin_batch(follow_up_sort, static_cast<double>(block_values(*plan_)), lane.stream);
    timer_.stage("follow-up",
                 [&] { follower->run(samples_.data(), lane.memory.data(), lane.stream); });
  }

  std::vector<kernels::Followed> followed(const gpu::Follower& follower) {
    const Lanes::Lane& lane = lanes_.first();
    std::vector<kernels::Followed> found = follower.fetch(lane.memory.data(), lane.stream);
    timer_.settle();
    traffic_.downloaded_bytes +=
        static_cast<std::int64_t>(sizeof(int) + std::span{found}.size_bytes());
    return found;
  }

  [[nodiscard]] bool fits_gaussians() const {
    return std::ranges::any_of(
        plan_->lengths, [](const LengthPlan& length) { return length.gaussians.has_value(); });
  }

  // Then the host decides nothing between a block's first kernel and its last.
  [[nodiscard]] bool is_one_round() const {
    return !options_.profile && plan_->passes.size() <= first_round_passes &&
           rough_samples_.size() == 0 && !fits_gaussians();
  }

  // False if the hits found no room. The samples are flat by then.
  bool search_by_graph(Collector& collector, const SearchCallbacks& callbacks) {
    cudaStream_t stream = lanes_.first().stream;
    if (!graph_) {
      graph_.emplace(stream, [&] {
        flatten();
        queue_round(0, plan_->passes.size(), collector, false);
        queue_follow_up();
      });
    }
    graph_->launch(stream);
    if (hits_.finish_round(stream) > 1) return false;
    hits_.fetch(batch_, stream);
    collector.add_sorted(batch_);
    if (callbacks.progress) callbacks.progress(1);
    return true;
  }

  void search_in_rounds(Collector& collector, const SearchCallbacks& callbacks) {
    const std::size_t passes = plan_->passes.size();
    batch_.hits.clear();  // of a search that was stopped
    std::size_t round_passes = fits_gaussians() ? first_gaussian_round_passes : first_round_passes;
    for (std::size_t done = 0; done < passes && !collector.overflowed();) {
      const Clock::time_point begin = Clock::now();
      const std::size_t count = std::min(round_passes, passes - done);
      for (LengthSearch& length : stages_->lengths) {
        length.set_gaussian_score_to_beat(collector.score_to_beat(kernels::Detector::gaussian));
      }
      queue_round(done, done + count, collector, callbacks.carriers_only);
      collector.add_sorted(batch_);
      const double filled = hits_.finish_round(lanes_.first().stream);
      timer_.settle();
      if (filled <= 1) {
        hits_.fetch(batch_, lanes_.first().stream);
        done += count;
        if (batch_.hits.size() < fewest_deferred_hits || done == passes)
          collector.add_sorted(batch_);
      } else if (count == 1) {
        graph_.reset();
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

  // The screens go first, so that the other lengths keep the card busy while the host waits for
  // their counts.
  void queue_round(std::size_t begin, std::size_t end, const Collector& collector,
                   bool carriers_only) {
    const Lanes::Lane& first = lanes_.first();
    target_ = {.samples = samples_.data(),
               .list_counts = list_counts_.data(),
               .sink = hits_.start_round(first.stream)};
    if (const auto& follower = stages_->follower) {
      target_.sink.seeds = follower->seeds();
      target_.sink.seeding = plan_->follow_up.value().rule.seeds;
    }
    gpu::clear(list_counts_.data(), (end - begin) * lists_per_pass, first.stream);
    std::vector<std::pair<LengthSearch*, std::vector<Passes>>> screened;
    std::vector<LengthSearch*> unscreened;
    for (LengthSearch& length : stages_->lengths) {
      if (carriers_only && !length.finds_carriers()) continue;
      LengthScreen* screen = length.screen();
      std::vector<Passes> runs;
      if (screen != nullptr)
        runs = screen->start_round(begin, end, collector, length.gaussian_bar(), first.stream);
      if (runs.empty()) {
        unscreened.push_back(&length);
      } else {
        screened.emplace_back(&length, std::move(runs));
      }
    }
    lanes_.spread_from(first);
    for (const auto& [length, runs] : screened) {
      for (const Passes run : runs) queue_screen(*length, run);
    }
    if (!screened.empty()) lanes_.gather_on(first);
    for (const auto& [length, runs] : screened) length->screen()->send_count(first.stream);
    for (const LengthSearch* length : unscreened) {
      for (const LengthSearch::Group& group : length->groups()) {
        queue_search(*length, group.between(begin, end), group.pulses);
      }
    }
    for (const auto& [length, runs] : screened) {
      queue_search(*length, length->screen()->finish_round(), false);
      traffic_.downloaded_bytes += sizeof(std::uint32_t);
    }
    lanes_.gather_on(first);
  }

  void queue_screen(LengthSearch& length, Passes passes) {
    const LengthScreen& screen = *length.screen();
    queue_batches(passes, screen.batch_passes(), sort_of(length, Work::screen), false,
                  [&](Passes batch, const Lanes::Lane& lane) {
                    screen.run(batch,
                               {rough_samples_.data(), lane.memory.data(), target_.list_counts++,
                                lane.stream},
                               timer_);
                  });
  }

  void queue_search(const LengthSearch& length, Passes passes, bool pulses) {
    queue_batches(passes, length.batch_passes(),
                  sort_of(length, pulses ? Work::search_with_pulses : Work::search),
                  length.needs_one_stream(), [&](Passes batch, const Lanes::Lane& lane) {
                    target_.memory = lane.memory.data();
                    target_.stream = lane.stream;
                    length.run(batch, pulses, target_, timer_);
                    target_.list_counts += LengthSearch::lists_per_batch;
                  });
  }

  template <class Run>
  void queue_batches(Passes passes, std::size_t batch_passes, int sort, bool one_stream,
                     const Run& run) {
    for (std::size_t first = 0; first < passes.size(); first += batch_passes) {
      const Passes batch = passes.subspan(first, std::min(batch_passes, passes.size() - first));
      const Lanes::Lane& lane = one_stream ? lanes_.first() : lanes_.next();
      const auto samples = static_cast<double>(batch.size() * block_values(*plan_));
      const bool alone = timer_.begin_batch(sort, samples, lane.stream);
      if (alone) lanes_.gather_on(lane);
      run(batch, lane);
      if (alone) lanes_.spread_from(lane);
    }
  }

  GpuOptions options_;
  std::shared_ptr<const Plan> plan_;
  Lanes lanes_;
  gpu::DeviceBuffer<float2> samples_;
  gpu::DeviceBuffer<gpu::HalfPair> rough_samples_;
  gpu::DeviceBuffer<std::uint32_t> list_counts_{list_count};
  std::unique_ptr<Stages> stages_;
  HitStore hits_;
  LengthSearch::Target target_{};  // of the next batch
  kernels::HitBatch batch_;
  StageTimer timer_;
  Profile traffic_;
  std::optional<gpu::Graph> graph_;  // of a whole block
  bool has_searched_ = false;
};

}  // namespace

GpuMemoryNeed gpu_memory_need(const Plan& plan, const GpuOptions& options) {
  device::select_gpu(options.device);
  const std::size_t least_lane = Stages{plan, options, 0}.lane_bytes;
  const std::size_t usual_lane = Stages{plan, options, usual_lane_bytes(options)}.lane_bytes;
  return {fixed_bytes(plan) + std::max(least_lane, least_lane_bytes),
          fixed_bytes(plan) + usual_lanes_of(options) * std::max(usual_lane, least_lane_bytes)};
}

std::unique_ptr<Engine> make_gpu_engine(const GpuOptions& options) {
  device::select_gpu(options.device);
  return std::make_unique<GpuEngine>(options);
}

}  // namespace multibeam::engine
