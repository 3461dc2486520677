#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "kernels/cpu/flatten.h"
#include "kernels/cpu/follow_up.h"
#include "src/engine/cpu/pass_queue.h"
#include "src/engine/cpu/pass_searcher.h"
#include "src/engine/engine.h"

namespace multibeam::engine {
namespace cpu {
namespace {

// Runs work(0) on this thread and the rest on their own. If any throws, `stop` must bring the
// others to an end; the first error is then thrown here.
void run_threads(std::size_t count, const std::function<void(std::size_t)>& work,
                 const std::function<void()>& stop) {
  std::vector<std::exception_ptr> errors(count);
  const auto guarded = [&](std::size_t index, const auto& action) {
    try {
      action();
    } catch (...) {
      errors[index] = std::current_exception();
      stop();
    }
  };
  std::vector<std::jthread> threads;
  guarded(0, [&] {
    for (std::size_t index = 1; index < count; ++index) {
      threads.emplace_back([&, index] { guarded(index, [&] { work(index); }); });
    }
    work(0);
  });
  threads.clear();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

// Threads take whole passes. A pass is always worked the same way, and its hits are collected in
// search order, so the result does not depend on how many threads there are.
class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(const CpuOptions& options) : fused_{options.fused} {
    for (int thread = 0; thread < std::max(options.threads, 1); ++thread) {
      searchers_.push_back(std::make_unique<PassSearcher>(options.profile));
    }
  }

  void prepare(std::shared_ptr<const Plan> plan) override {
    if (prepared_ && prepared_->plan == plan) return;
    follower_.reset();
    prepared_.reset();
    auto prepared = std::make_unique<PreparedPlan>(std::move(plan), fused_);
    const BlockShape& shape = prepared->plan->shape;
    block_.real.reserve(shape.samples * shape.polarizations);
    block_.imag.reserve(shape.samples * shape.polarizations);
    busy_threads_ = std::min(searchers_.size(), prepared->plan->passes.size());
    flatteners_.clear();
    for (std::size_t thread = 0; thread < busy_threads_; ++thread) {
      searchers_[thread]->prepare(*prepared);
      flatteners_.emplace_back(prepared->flatten_fft, prepared->plan->flatten_boxcar);
    }
    if (const auto& follow = prepared->plan->follow_up) follower_.emplace(follow->rule);
    prepared_ = std::move(prepared);
  }

  BlockOutcome search(std::span<const Complex> samples, const SearchCallbacks& callbacks) override {
    if (!prepared_) throw std::logic_error{"the CPU engine has no plan"};
    const Plan& plan = *prepared_->plan;
    if (std::ssize(samples) != plan.shape.samples * plan.shape.polarizations) {
      throw std::invalid_argument{"the block's size differs from the plan's"};
    }
    flatten(samples);
    seeds_.assign(plan.follow_up ? plan.follow_up->rule.stripes() : 0, 0);
    PassQueue queue{plan, callbacks};
    run_threads(
        busy_threads_,
        [&](std::size_t thread) { search_passes(queue, thread, callbacks.carriers_only); },
        [&] { queue.stop(); });
    if (follower_) queue.collector().add_followed(follow(*follower_, callbacks));
    return queue.collector().outcome();
  }

  [[nodiscard]] Profile profile() const override {
    Profile total;
    for (const auto& searcher : searchers_) total.add(searcher->profile());
    return total;
  }

 private:
  // Calls work(thread, first, end) on the threads, for `step` of `count` items at a time. Each item
  // counts as `samples` of the stage.
  void share_out(const char* stage, std::size_t samples, std::size_t count, std::size_t step,
                 const auto& work) {
    std::atomic<std::size_t> next = 0;
    const auto take_turns = [&](std::size_t thread) {
      for (std::size_t first = next.fetch_add(step); first < count; first = next.fetch_add(step)) {
        const std::size_t end = std::min(first + step, count);
        searchers_[thread]->timed(stage, samples * (end - first),
                                  [&] { work(thread, first, end); });
      }
    };
    run_threads(busy_threads_, take_turns, [&] { next = count; });
  }

  void flatten(std::span<const Complex> samples) {
    share_out("flatten", 1, samples.size(), prepared_->plan->flatten_chunk,
              [&](std::size_t thread, std::size_t first, std::size_t end) {
                flatteners_[thread].run(samples.subspan(first, end - first), &block_.real[first],
                                        &block_.imag[first]);
              });
  }

  std::vector<kernels::Followed> follow(kernels::cpu::Follower& follower,
                                        const SearchCallbacks& callbacks) {
    constexpr std::size_t frames_at_a_time = 16, stripes_at_a_time = 4096;
    const kernels::Framing& shape = prepared_->plan->follow_up.value().rule.shape;
    const int frames = shape.frames * shape.polarizations;
    share_out("follow-up", shape.hop, frames, frames_at_a_time,
              [&](std::size_t /*thread*/, int first, int end) {
                follower.fill_frames(block_.real.data(), block_.imag.data(), first, end);
              });
    std::vector<kernels::Followed> found;
    std::mutex mutex;
    share_out("follow-up", 0, seeds_.size(), stripes_at_a_time,
              [&](std::size_t thread, std::size_t first, std::size_t end) {
                if (thread == 0 && callbacks.progress) callbacks.progress(1);
                const auto some =
                    follower.follow(std::span{seeds_}.subspan(first, end - first), first);
                const std::scoped_lock lock{mutex};
                found.insert(found.end(), some.begin(), some.end());
              });
    return found;
  }

  void search_passes(PassQueue& queue, std::size_t thread, bool carriers_only) {
    PassQueue::Worker worker{queue, thread == 0};
    try {
      while (worker.next_pass()) {
        if (carriers_only && !prepared_->plan->length_of(worker.pass()).carriers) continue;
        searchers_[thread]->search(block_, worker.pass(), worker, seeds_);
      }
    } catch (const PassQueue::Stopped&) {
      queue.stop();
    }
  }

  bool fused_;
  std::unique_ptr<const PreparedPlan> prepared_;
  FlatBlock block_;
  std::optional<kernels::cpu::Follower> follower_;
  std::vector<kernels::Seed> seeds_;
  std::size_t busy_threads_ = 0;
  std::vector<std::unique_ptr<PassSearcher>> searchers_;
  std::vector<kernels::cpu::Flattener> flatteners_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Engine> make_cpu_engine(const CpuOptions& options) {
  return std::make_unique<cpu::CpuEngine>(options);
}

}  // namespace multibeam::engine
