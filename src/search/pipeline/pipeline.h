#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "src/search/pipeline/loader.h"
#include "src/search/pipeline/stage_timer.h"
#include "src/search/pipeline/worker.h"

namespace multibeam::search {

// Searches the blocks that a desk deals, on a reader thread and the workers' threads:
//
//   reader:   read
//   workers:  channelise → condition → strong lines → an engine → merge → hand in
//
// It starts at once, and stops when it is destroyed.
class Pipeline {
 public:
  // With `shares_desk`, it takes blocks only as workers come free, which leaves the rest to others.
  Pipeline(const Schedule& schedule, const io::RecordingOverrides& overrides,
           const Allotment& allotment, Desk& desk, bool shares_desk);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  // Whether every block is handed in. Throws what any of its threads threw.
  bool wait_for(std::chrono::milliseconds time);

  // When the engines were ready and the first block was about to be read.
  [[nodiscard]] std::optional<Clock::time_point> started() const;
  [[nodiscard]] double weight_in_progress() const;

  // These two only once it is done.
  [[nodiscard]] device::Profile profile() const;
  [[nodiscard]] std::optional<double> transfer_hidden() const { return lanes_.transfer_hidden(); }

 private:
  void guarded(const std::function<void()>& work);
  void prepare(const Block& first);
  void feed(bool shares_desk);

  const Schedule& schedule_;
  const Allotment& allotment_;
  Desk& desk_;
  std::stop_source stop_;
  Lanes lanes_;
  Buffers buffers_;
  JobQueue jobs_;
  Loader loader_;
  std::vector<std::unique_ptr<Worker>> workers_;

  mutable std::mutex mutex_;
  std::condition_variable ended_;
  bool done_ = false;
  std::exception_ptr error_;
  std::optional<Clock::time_point> started_;
  std::jthread reader_;
};

}  // namespace multibeam::search
