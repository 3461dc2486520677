#include <algorithm>
#include <atomic>
#include <exception>
#include <stdexcept>
#include <thread>

#include "kernels/cpu/flatten.h"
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
  explicit CpuEngine(const CpuOptions& options) : profiling_{options.profile} {
    for (int thread = 0; thread < std::max(options.threads, 1); ++thread) {
      searchers_.push_back(std::make_unique<PassSearcher>(options.profile, options.fused));
    }
  }

  void prepare(std::shared_ptr<const Plan> plan) override {
    if (prepared_ && prepared_->plan == plan) return;
    const auto earlier = std::move(prepared_);
    auto prepared = std::make_unique<PreparedPlan>(std::move(plan), earlier.get());
    const BlockShape& shape = prepared->plan->shape;
    block_.real.reserve(shape.samples * shape.polarizations);
    block_.imag.reserve(shape.samples * shape.polarizations);
    busy_threads_ = std::min(searchers_.size(), prepared->plan->passes.size());
    flatteners_.clear();
    for (std::size_t thread = 0; thread < busy_threads_; ++thread) {
      searchers_[thread]->prepare(*prepared);
      flatteners_.emplace_back(*prepared->flatten_fft, prepared->plan->flatten_boxcar);
    }
    prepared_ = std::move(prepared);
  }

  BlockOutcome search(std::span<const Complex> samples, const SearchCallbacks& callbacks) override {
    if (!prepared_) throw std::logic_error{"the CPU engine has no plan"};
    const Plan& plan = *prepared_->plan;
    if (std::ssize(samples) != plan.shape.samples * plan.shape.polarizations) {
      throw std::invalid_argument{"the block's size differs from the plan's"};
    }
    flatten(samples);
    PassQueue queue{plan, callbacks};
    run_threads(
        busy_threads_, [&](std::size_t thread) { search_passes(queue, thread); },
        [&] { queue.stop(); });
    return queue.outcome();
  }

  [[nodiscard]] Profile profile() const override {
    Profile total;
    if (!profiling_) return total;
    for (const auto& searcher : searchers_) total.add(searcher->clock().profile());
    std::erase_if(total.stages, [](const StageTime& stage) { return stage.calls == 0; });
    return total;
  }

 private:
  void flatten(std::span<const Complex> samples) {
    const std::size_t chunk = prepared_->plan->flatten_chunk;
    std::atomic<std::size_t> next = 0;
    const auto work = [&](std::size_t thread) {
      StageClock& clock = searchers_[thread]->clock();
      clock.restart();
      for (std::size_t start = next.fetch_add(chunk); start < samples.size();
           start = next.fetch_add(chunk)) {
        flatteners_[thread].run(samples.subspan(start, chunk), &block_.real[start],
                                &block_.imag[start]);
      }
      clock.lap(Stage::flatten);
    };
    run_threads(busy_threads_, work, [&] { next = samples.size(); });
    searchers_.front()->clock().count_call(Stage::flatten, static_cast<double>(samples.size()));
  }

  void search_passes(PassQueue& queue, std::size_t thread) {
    PassQueue::Worker worker{queue, thread == 0};
    try {
      while (worker.next_pass()) searchers_[thread]->search(block_, worker.pass(), worker);
    } catch (const PassQueue::Stopped&) {
      queue.stop();
    }
  }

  bool profiling_;
  std::unique_ptr<const PreparedPlan> prepared_;
  FlatBlock block_;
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
