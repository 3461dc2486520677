#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include "src/search/pipeline/job_queue.h"
#include "src/search/pipeline/lanes.h"
#include "src/search/pipeline/sample_buffer.h"

namespace multibeam::search {

// The buffers that hold samples between the reader and the workers. Their bounds are what holds
// the reader back. They must outlive the job queue.
struct Buffers {
  Pool<SampleBuffer> blocks;
  Pool<SampleBuffer> chunks;
};

// The reader thread's part of the pipeline. It only reads; checking and channelising the samples
// are jobs for the workers, the last of which queues the blocks for searching.
class Loader {
 public:
  Loader(const Schedule& schedule, const io::RecordingOverrides& overrides, Buffers& buffers,
         Lanes& lanes, JobQueue& jobs, bool on_gpu, std::stop_token stop);

  // Both are kept while blocks may still use them. The filter bank is null if the band is whole.
  Lanes::PlanPointer plan_for(const Recipe& recipe);
  std::shared_ptr<const kernels::FilterBank> bank_for(const Subbands& subbands);

  // `ids` are blocks of one band.
  void load(const std::vector<std::int64_t>& ids);

  [[nodiscard]] const device::Profile& profile() const { return profile_; }

 private:
  class Load;

  void open(int input);
  void read(Load& load, int polarization, std::int64_t first, std::span<kernels::Complex> out);
  void load_whole(const std::shared_ptr<Load>& load);
  void load_cut(const std::shared_ptr<Load>& load, int polarization);

  const Schedule& schedule_;
  const io::RecordingOverrides& overrides_;
  Buffers& buffers_;
  Lanes& lanes_;
  JobQueue& jobs_;
  bool on_gpu_;
  std::stop_token stop_;
  device::Profile profile_;

  int input_ = -1;
  std::shared_ptr<io::Recording> recording_;
  std::string open_failure_;
  std::deque<std::pair<const Recipe*, Lanes::PlanPointer>> plans_;
  std::shared_ptr<const kernels::FilterBank> bank_;
};

}  // namespace multibeam::search
