#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/engine/engine.h"
#include "src/search/channeliser.h"
#include "src/search/pipeline/allotment.h"
#include "src/search/pipeline/pool.h"

namespace multibeam::search {

// The engines and channelisers that the workers share. On a GPU each is one stream, so one copies
// while another computes. Any thread may call these; each waits for a free lane, or throws Stopped.
class Lanes {
 public:
  using PlanPointer = std::shared_ptr<const engine::Plan>;

  explicit Lanes(const Allotment& allotment);

  // Makes every engine and channeliser ready, side by side.
  void prepare(const PlanPointer& plan, const std::shared_ptr<const kernels::FilterBank>& bank,
               const std::stop_token& stop);

  engine::BlockOutcome search(const PlanPointer& plan, std::span<const kernels::Complex> samples,
                              const engine::SearchCallbacks& callbacks,
                              const std::stop_token& stop);

  struct ChanneliserLane {
    std::shared_ptr<const kernels::FilterBank> bank;
    std::unique_ptr<Channeliser> channeliser;
  };
  Pool<ChanneliserLane>::Lease channeliser(const std::shared_ptr<const kernels::FilterBank>& bank,
                                           const std::stop_token& stop);

  // These two only once the workers have ended.
  [[nodiscard]] device::Profile profile() const;
  [[nodiscard]] std::optional<double> transfer_hidden() const;

 private:
  struct EngineLane {
    int gpu = -1;
    PlanPointer plan;
    std::unique_ptr<engine::Engine> engine;
    std::vector<engine::TimeSpan> uploads, computes;  // only when profiling
  };

  void make_ready(EngineLane& lane, const PlanPointer& plan);

  const Allotment& allotment_;
  Pool<EngineLane> engines_;
  Pool<ChanneliserLane> channelisers_;
  std::atomic<std::size_t> engines_made_ = 0;
  std::atomic<std::size_t> channelisers_made_ = 0;
};

// The share of the uploads' time in which something was being computed.
double hidden_share(const std::vector<engine::TimeSpan>& uploads,
                    std::vector<engine::TimeSpan> computes);

}  // namespace multibeam::search
