// The GPU engine works in rounds: runs of passes in search order, all lengths mixed. It queues a
// whole round and then the suspects that its screens found, and hands the hits to the collector.

#include <algorithm>
#include <cstdint>

#include "io/error.h"
#include "src/device/survey.h"
#include "src/engine/engine.h"
#include "src/engine/gpu/backlog.h"
#include "src/engine/gpu/hit_store.h"
#include "src/engine/gpu/lanes.h"
#include "src/engine/gpu/stages.h"

namespace multibeam::engine {
namespace {

namespace gpu = kernels::gpu;
using Clock = std::chrono::steady_clock;
using Blocks = std::span<const std::span<const Complex>>;
using Passes = std::span<const gpu::BatchPass>;  // on the card

constexpr std::size_t most_hits_together = 1 << 14;  // their rows are all held at once

// The first round is short, as a work unit may overflow in it, and as the Gaussians' bar rises only
// between rounds. Later ones grow until progress and interruptions would be kept waiting.
constexpr std::size_t first_gaussian_round_passes = 32;
constexpr double longest_round_s = 0.2;

// The timer's sorts of batch. An FFT length is a multiple of eight.
constexpr int flatten_sort = -1;
constexpr int follow_up_sort = -2;
enum class Work : std::uint8_t { screen, search, search_with_pulses };
int sort_of(const LengthSearch& length, Work work) {
  return length.fft_length() + static_cast<int>(work);
}

class GpuEngine final : public Engine {
 public:
  explicit GpuEngine(const GpuOptions& options) : options_{options}, timer_{options.profile} {}

  void prepare(std::shared_ptr<const Plan> plan) override {
    if (plan == plan_) return;
    gpu::check(cudaSetDevice(options_.device), "starting");
    plan_ = nullptr;
    timer_.forget_rates();
    const std::size_t limit = options_.memory_bytes > 0 ? options_.memory_bytes : SIZE_MAX;
    const std::size_t for_lanes =
        limit - std::min(limit, fixed_bytes(*plan, blocks_together(*plan, options_)));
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
    if (!plan_) throw std::logic_error{"the GPU engine has no plan"};
    const Clock::time_point begin = Clock::now();
    Collector collector{*plan_, callbacks};
    if (callbacks.carriers_only || !is_one_round(*plan_)) {
      flatten({&samples, 1}, true);
    } else if (const auto batch = search_in_one_round({&samples, 1})) {
      collector.add_sorted(batch->hits, batch->profiles);
      if (callbacks.progress) callbacks.progress(1);
      return finish(collector, followed(), begin);
    }
    search_in_rounds(collector, callbacks);
    queue_follow_up();
    return finish(collector, followed(), begin);
  }

  [[nodiscard]] std::size_t most_blocks(const Plan& plan) const override {
    return blocks_together(plan, options_);
  }

  std::vector<FoundInBlock> search_together(Blocks blocks) override {
    const Clock::time_point begin = Clock::now();
    std::optional<kernels::HitBatch> batch = search_in_one_round(blocks);
    if (!batch || batch->hits.size() > most_hits_together) return {};
    const std::vector<kernels::Followed> all_followed = followed();
    const std::size_t passes = plan_->passes.size();
    auto next = batch->hits.begin();
    std::vector<FoundInBlock> found(blocks.size());
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      const SearchCallbacks keep{[&](std::vector<io::Detection>&& rows) {
        std::ranges::move(rows, std::back_inserter(found[block].rows));
      }};
      Collector collector{*plan_, keep};
      const auto first = next;
      for (; next != batch->hits.end() && next->pass / passes == block; ++next)
        next->pass %= passes;
      collector.add_sorted({first, next}, batch->profiles);
      std::vector<kernels::Followed> own_followed;
      std::ranges::copy_if(all_followed, std::back_inserter(own_followed),
                           [&](const kernels::Followed& each) { return each.block == block; });
      found[block].outcome = finish(collector, std::move(own_followed), begin);
    }
    return found;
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
      samples_.grow_to(stages_->blocks * block_values(plan));
      rough_samples_.grow_to(rough_values(plan));
      lanes_.reserve(lanes, stages_->lane_bytes);
      return true;
    } catch (const gpu::OutOfGpuMemory&) {
      return false;
    }
  }

  // One block on the card is read where it lies. Any others are first laid end to end.
  const float2* place_on_card(Blocks blocks) {
    const Lanes::Lane& lane = lanes_.first();
    const auto is_whole = [&](auto samples) { return samples.size() == block_values(*plan_); };
    if (std::ssize(blocks) > stages_->blocks || !std::ranges::all_of(blocks, is_whole)) {
      throw std::logic_error{"the blocks do not fit the plan"};
    }
    const std::size_t values = blocks.size() * block_values(*plan_);
    timer_.begin_batch(flatten_sort, static_cast<double>(values), lane.stream);
    const bool on_card = gpu::is_on_device(blocks[0].data());
    if (on_card && stages_->blocks == 1) return reinterpret_cast<const float2*>(blocks[0].data());
    if (!on_card) traffic_.uploaded_bytes += static_cast<std::int64_t>(values * sizeof(Complex));
    timer_.stage(on_card ? "gather" : "upload", [&] {
      for (float2* next = samples_.data(); const std::span<const Complex> samples : blocks) {
        gpu::copy(samples.data(), samples.size(), std::exchange(next, next + samples.size()),
                  lane.stream);
      }
    });
    return samples_.data();
  }

  // Without `whole`, a graph does the rest.
  void flatten(Blocks blocks, bool whole) {
    gpu::check(cudaSetDevice(options_.device), "starting");
    const float2* on_card = place_on_card(blocks);
    const Lanes::Lane& lane = lanes_.first();
    timer_.stage("flatten", [&] {
      stages_->flattener.begin(on_card, samples_.data(), lane.memory.data(), lane.stream);
      if (whole) finish_flattening();
    });
  }

  // It also clears what the last blocks left.
  void finish_flattening() {
    const Lanes::Lane& lane = lanes_.first();
    stages_->flattener.finish(samples_.data(), lane.memory.data(), lane.stream);
    hits_.start_blocks(block_values(*plan_), plan_->passes.size(), lane.stream);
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

  std::vector<kernels::Followed> followed() {
    const auto& follower = stages_->follower;
    if (!follower) return {};
    const Lanes::Lane& lane = lanes_.first();
    std::vector<kernels::Followed> found = follower->fetch(lane.memory.data(), lane.stream);
    timer_.settle();
    traffic_.downloaded_bytes +=
        static_cast<std::int64_t>(sizeof(int) + std::span{found}.size_bytes());
    return found;
  }

  BlockOutcome finish(Collector& collector, std::vector<kernels::Followed> followed,
                      Clock::time_point begin) const {
    if (plan_->follow_up) collector.add_followed(std::move(followed));
    BlockOutcome outcome = collector.outcome();
    outcome.compute = {begin, Clock::now()};
    return outcome;
  }

  // Nothing if the hits found no room. The samples are flat by then.
  std::optional<kernels::HitBatch> search_in_one_round(Blocks blocks) {
    cudaStream_t stream = lanes_.first().stream;
    const auto queue_search = [&] {
      queue_round(0, blocks.size() * plan_->passes.size(), nullptr, false);
      queue_follow_up();
    };
    // One search does not repay the recording.
    const bool replays = !options_.profile && std::ssize(blocks) == stages_->blocks &&
                         std::exchange(has_searched_, true);
    flatten(blocks, !replays);
    if (replays && !graph_) {
      graph_.emplace(stream, [&] {
        finish_flattening();
        queue_search();
      });
    }
    replays ? graph_->launch(stream) : queue_search();
    const double filled = hits_.finish_round(stream);
    timer_.settle();
    return filled <= 1 ? std::optional{hits_.fetch(stream)} : std::nullopt;
  }

  void search_in_rounds(Collector& collector, const SearchCallbacks& callbacks) {
    const std::size_t passes = plan_->passes.size();
    const gpu::Stream& stream = lanes_.first().stream;
    Backlog backlog{collector};
    std::size_t round_passes =
        fits_gaussians(*plan_) ? first_gaussian_round_passes : first_round_passes;
    for (std::size_t done = 0; done < passes && !collector.overflowed();) {
      const Clock::time_point begin = Clock::now();
      const std::size_t count = std::min(round_passes, passes - done);
      for (LengthSearch& length : stages_->lengths) {
        length.set_gaussian_score_to_beat(collector.score_to_beat(kernels::Detector::gaussian));
      }
      queue_round(done, done + count, &collector, callbacks.carriers_only);
      backlog.collect_while([&] { return stream.is_busy(); });
      const double filled = hits_.finish_round(stream);
      timer_.settle();
      if (filled <= 1) {
        backlog.add(hits_.fetch(stream));
        done += count;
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
    backlog.collect_while([] { return true; });
  }

  // The screens go first, so that the other lengths keep the card busy while the host waits for
  // their counts. Only they need a collector.
  void queue_round(std::size_t begin, std::size_t end, const Collector* collector,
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
        runs = screen->start_round(begin, end, *collector, length.gaussian_bar(), first.stream);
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
    hits_.end_round(first.stream);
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
  StageTimer timer_;
  Profile traffic_;
  std::optional<gpu::Graph> graph_;  // of a whole block
  bool has_searched_ = false;
};

}  // namespace

std::unique_ptr<Engine> make_gpu_engine(const GpuOptions& options) {
  device::select_gpu(options.device);
  return std::make_unique<GpuEngine>(options);
}

}  // namespace multibeam::engine
