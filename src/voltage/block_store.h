#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <stop_token>

#include "io/scratch_file.h"
#include "kernels/device.h"
#include "src/run/planner.h"

namespace multibeam::voltage {

// Where blocks wait between the channeliser and the workers: on the GPU, then in host memory, then
// in a scratch file. Any thread may use it. It outlives its slots.
class BlockStore {
 public:
  // Room for one block, as [polarization][sample].
  struct Slot {
    std::int64_t index = 0;
    kernels::Complex* samples = nullptr;  // null in the scratch file
    bool on_gpu = false;
  };

  // Throws io::InputError if a scratch file is needed and cannot be made.
  BlockStore(kernels::Device& device, const run::ResourcePlan& plan);

  // The fastest that is free, which it is again when the last owner lets go. Waits for one, or
  // throws run::Stopped.
  std::shared_ptr<const Slot> take(const std::stop_token& stop);

  // For slots in the scratch file. Both throw io::MachineError.
  void write(const Slot& slot, std::int64_t first, std::span<const kernels::Complex> samples) const;
  void read(const Slot& slot, std::span<kernels::Complex> samples) const;

 private:
  [[nodiscard]] std::int64_t scratch_offset(const Slot& slot, std::int64_t first) const;

  const run::ResourcePlan& plan_;
  std::int64_t slot_samples_;
  std::shared_ptr<kernels::Complex> on_gpu_, on_host_;
  std::optional<io::ScratchFile> scratch_;
  std::mutex mutex_;
  std::condition_variable_any freed_;
  std::set<std::int64_t> free_;
};

}  // namespace multibeam::voltage
