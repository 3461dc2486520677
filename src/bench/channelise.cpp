#include <deque>
#include <numeric>

#include "src/bench/benchmarks.h"
#include "src/device/side_by_side.h"

namespace multibeam::bench {
namespace {

using engine::Complex;

constexpr std::int64_t chunk_samples = 1 << 20;
constexpr int chunks_per_run = 8;

// As in a search, it fills the subbands' blocks a chunk at a time.
class Worker {
 public:
  Worker(Probe& probe, const kernels::FilterBank& bank)
      : device_{probe.make_device()},
        channeliser_{device_->make_channeliser(bank)},
        outputs_{chunk_samples / bank.decimation()},
        subbands_(bank.branches()) {
    device_->fill_noise(input_.hold(*device_, bank.input_samples(outputs_)), 1);
    blocks_.hold(*device_, subbands_.size() * outputs_ * chunks_per_run);
    std::iota(subbands_.begin(), subbands_.end(), -bank.branches() / 2);
  }

  void run() {
    std::vector<Complex*> places(subbands_.size());
    for (int chunk = 0; chunk < chunks_per_run; ++chunk) {
      for (std::size_t subband = 0; subband < subbands_.size(); ++subband) {
        places[subband] = blocks_.values().data() + (subband * chunks_per_run + chunk) * outputs_;
      }
      channeliser_->run(input_.values(), outputs_, subbands_, places);
    }
    device_->wait();
  }

 private:
  std::unique_ptr<kernels::Device> device_;
  std::unique_ptr<kernels::Channeliser> channeliser_;
  std::int64_t outputs_;
  std::vector<int> subbands_;
  kernels::Array<Complex> input_, blocks_;
};

}  // namespace

Report channelise(Probe& probe, int runs, int most_threads) {
  Report report = start_report(
      "channelise", "Cutting a band into subbands, within the device's memory", probe, runs);
  report.columns = {{"subbands", "subbands"},
                    {"threads", "host\nthreads"},
                    {"msamples_s", "input,\nM samples/s"},
                    {"spread_percent", "spread\n%", 1}};
  for (const int subbands : {32, 256, 2048}) {
    const kernels::FilterBank bank{subbands};
    const auto samples = static_cast<double>(chunk_samples - chunk_samples % bank.decimation());
    std::deque<Worker> workers;
    for (int threads = 1; threads <= most_threads; threads *= 2) {
      while (std::ssize(workers) < threads) workers.emplace_back(probe, bank);
      const Timing timing = time_work(
          runs, [&] { device::side_by_side(threads, [&](std::size_t at) { workers[at].run(); }); });
      const double msamples_s = samples * chunks_per_run * threads / timing.median_s / 1e6;
      report.rows.push_back({1.0 * subbands, 1.0 * threads, msamples_s, timing.spread * 100});
    }
  }
  report.plots = {{.x_label = "host threads",
                   .y_label = "M samples/s",
                   .log_x = true,
                   .series = report.series_by("subbands", "{} subbands", "threads", "msamples_s")}};
  return report;
}

}  // namespace multibeam::bench
