#include "src/search/pipeline/lanes.h"

#include <algorithm>
#include <future>
#include <map>

namespace multibeam::search {

Lanes::Lanes(const Allotment& allotment)
    : allotment_{allotment},
      engines_{allotment.engines()},
      channelisers_{std::max(allotment.chunk_buffers - 1, 1)} {}

void Lanes::make_ready(EngineLane& lane, const PlanPointer& plan) {
  if (!lane.engine && allotment_.on_gpu()) {
    lane.gpu = allotment_.gpus[engines_made_++ % allotment_.gpus.size()].index;
    const auto sharers = std::ranges::count(allotment_.gpus, lane.gpu, &device::Gpu::index);
    lane.engine = engine::make_gpu_engine({.device = lane.gpu,
                                           .profile = allotment_.profile,
                                           .fused = allotment_.fused,
                                           .engines_on_card = static_cast<int>(sharers)});
  } else if (!lane.engine) {
    lane.engine = engine::make_cpu_engine({.threads = allotment_.engine_threads,
                                           .profile = allotment_.profile,
                                           .fused = allotment_.fused});
  }
  if (lane.plan != plan) lane.engine->prepare(plan);
  lane.plan = plan;
}

void Lanes::prepare(const PlanPointer& plan, const std::shared_ptr<const kernels::FilterBank>& bank,
                    const std::stop_token& stop) {
  std::vector<Pool<EngineLane>::Lease> lanes;
  std::vector<std::future<void>> preparing;
  for (int index = 0; index < allotment_.engines(); ++index) {
    EngineLane* lane = lanes.emplace_back(engines_.borrow(stop)).get();
    preparing.push_back(std::async(std::launch::async, [&, lane] { make_ready(*lane, plan); }));
  }
  std::vector<Pool<ChanneliserLane>::Lease> ready;
  while (bank && std::ssize(ready) < allotment_.chunk_buffers - 1)
    ready.push_back(channeliser(bank, stop));
  for (std::future<void>& lane : preparing) lane.get();
}

engine::BlockOutcome Lanes::search(const PlanPointer& plan,
                                   std::span<const kernels::Complex> samples,
                                   const engine::SearchCallbacks& callbacks,
                                   const std::stop_token& stop) {
  const auto lane = engines_.borrow(stop);
  make_ready(*lane, plan);
  engine::BlockOutcome outcome = lane->engine->search(samples, callbacks);
  if (allotment_.profile && allotment_.on_gpu()) {
    lane->uploads.push_back(outcome.upload);
    lane->computes.push_back(outcome.compute);
  }
  return outcome;
}

Pool<Lanes::ChanneliserLane>::Lease Lanes::channeliser(
    const std::shared_ptr<const kernels::FilterBank>& bank, const std::stop_token& stop) {
  auto lane = channelisers_.borrow(stop);
  if (lane->bank == bank) return lane;
  lane->channeliser.reset();
  const std::vector<device::Gpu>& gpus = allotment_.gpus;
  lane->channeliser =
      gpus.empty() ? make_cpu_channeliser(*bank)
                   : make_gpu_channeliser(*bank, gpus[channelisers_made_++ % gpus.size()].index);
  lane->bank = bank;
  return lane;
}

device::Profile Lanes::profile() const {
  device::Profile total;
  for (const auto& lane : engines_.items()) total.add(lane->engine->profile());
  return total;
}

std::optional<double> Lanes::transfer_hidden() const {
  std::map<int, EngineLane> by_gpu;
  for (const auto& lane : engines_.items()) {
    if (lane->uploads.empty()) continue;
    std::ranges::copy(lane->uploads, std::back_inserter(by_gpu[lane->gpu].uploads));
    std::ranges::copy(lane->computes, std::back_inserter(by_gpu[lane->gpu].computes));
  }
  if (by_gpu.empty()) return std::nullopt;
  double sum = 0;
  for (const auto& [gpu, times] : by_gpu) sum += hidden_share(times.uploads, times.computes);
  return sum / static_cast<double>(by_gpu.size());
}

double hidden_share(const std::vector<engine::TimeSpan>& uploads,
                    std::vector<engine::TimeSpan> computes) {
  std::ranges::sort(computes, {}, &engine::TimeSpan::begin);
  std::vector<engine::TimeSpan> busy;
  for (const engine::TimeSpan& span : computes) {
    if (busy.empty() || span.begin > busy.back().end) busy.push_back(span);
    busy.back().end = std::max(busy.back().end, span.end);
  }
  std::chrono::duration<double> all{};
  std::chrono::duration<double> hidden{};
  for (const engine::TimeSpan& upload : uploads) {
    all += upload.end - upload.begin;
    auto span = std::ranges::upper_bound(busy, upload.begin, {}, &engine::TimeSpan::end);
    for (; span != busy.end() && span->begin < upload.end; ++span) {
      hidden += std::min(span->end, upload.end) - std::max(span->begin, upload.begin);
    }
  }
  return all.count() > 0 ? hidden / all : 0;
}

}  // namespace multibeam::search
