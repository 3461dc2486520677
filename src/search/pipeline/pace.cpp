#include "src/search/pipeline/pace.h"

#include <algorithm>
#include <limits>
#include <set>

#include "kernels/cpu/fft.h"
#include "src/search/pipeline/stage_timer.h"

namespace multibeam::search {
namespace {

// One core's time for each stage, per sample, in units of its time for an FFT of 4096 points.
constexpr double pass_cost = 1.5;
constexpr double read_cost = 3;
constexpr double channelise_cost = 4;
constexpr double host_cost = 15;  // conditioning and strong lines

// Measured on an H100, which has this many float32 operations a second.
constexpr double reference_flop_s = 67e12;
constexpr double gpu_pass_s = 3.2e-12;  // per sample
constexpr double gpu_block_s = 5e-4;

double fft_seconds_per_sample() {
  constexpr int length = 4096;
  constexpr int batch = 8;
  const kernels::cpu::Fft fft{{.length = length, .batch = batch}};
  const kernels::cpu::Buffer<kernels::Complex> in{length * batch};
  kernels::cpu::Buffer<kernels::Complex> out{length * batch};
  double fastest_s = std::numeric_limits<double>::infinity();
  for (int round = 0; round < 30; ++round) {
    const Clock::time_point start = Clock::now();
    fft.run(in.data(), out.data());
    fastest_s = std::min(fastest_s, seconds_since(start));
  }
  return fastest_s / (length * batch);
}

double gpu_flop_s(const Allotment& allotment) {
  std::set<int> counted;
  double flop_s = 0;
  for (const device::Gpu& gpu : allotment.gpus) {
    if (counted.insert(gpu.index).second) flop_s += gpu.peak_flop_s;
  }
  return flop_s > 0 ? flop_s : reference_flop_s;
}

}  // namespace

double seconds_for(const Labour& labour, const Allotment& allotment) {
  const double unit_s = fft_seconds_per_sample();
  const double read_s = labour.read_samples * read_cost * unit_s;
  const double host_s =
      (labour.channelised_samples * channelise_cost + labour.effort.samples * host_cost) * unit_s;
  const double workers = std::min(allotment.workers, usable_cores());
  if (!allotment.on_gpu()) {
    const double cores = std::min(allotment.workers * allotment.engine_threads, usable_cores());
    return read_s + host_s / workers + labour.effort.weight() * pass_cost * unit_s / cores;
  }
  const double gpu_s =
      labour.effort.weight() * gpu_pass_s * reference_flop_s / gpu_flop_s(allotment) +
      static_cast<double>(labour.blocks) * gpu_block_s;
  return read_s + std::max(host_s / workers, gpu_s);
}

}  // namespace multibeam::search
