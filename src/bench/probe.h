#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/device.h"
#include "src/bench/timing.h"
#include "src/engine/engine.h"

namespace multibeam::bench {

// The measurements that only a device's own code can make. Each sets its data up on the device,
// and then times the work alone with measure(runs, …).
class Probe {
 public:
  // A pass is FFT, power spectrum and sum/max over all of the samples, with no drift.
  struct Spectra {
    Timing pass;
    std::vector<float> sums, maxima;  // of each spectrum, over all of its bins
  };

  struct Reduction {
    std::string name;
    Timing timing;
    float sum = 0, max = 0;
  };

  struct Transfer {
    Timing timing;
    double bytes = 0;  // that were asked for, read and written together
  };

  virtual ~Probe() = default;

  [[nodiscard]] virtual std::string device_name() const = 0;
  [[nodiscard]] virtual std::optional<int> bus_width_bits() const = 0;

  // `fused`: by the kernels that a search launches. Otherwise one stage at a time.
  virtual Spectra spectra(std::span<const engine::Complex> samples, int length, bool fused,
                          int runs) = 0;

  // The FFT library alone on one pass of `plan` at that length, for one polarisation, in whatever
  // batches suit it best.
  virtual Timing transforms(const engine::Plan& plan, const engine::LengthPlan& length,
                            int runs) = 0;

  // The sum and maximum of `values`: ours first, then each library's.
  virtual std::vector<Reduction> reductions(std::span<const float> values, int runs) = 0;

  // Within the device's memory.
  virtual Transfer copy(std::size_t bytes, int runs) = 0;

  // Reads short rows that start `stride_bytes` apart, as a detector reads some bins over time. The
  // stride is a multiple of 128, up to 1 MiB and a little.
  virtual Transfer strided_read(std::size_t stride_bytes, int runs) = 0;

  // From page-locked host memory to the device. A CPU has no such step.
  virtual std::optional<Timing> upload(std::size_t bytes, int runs) = 0;

  virtual std::unique_ptr<engine::Engine> make_engine() = 0;
  virtual std::unique_ptr<kernels::Device> make_device() = 0;
};

std::unique_ptr<Probe> make_cpu_probe(int threads);
std::unique_ptr<Probe> make_gpu_probe(int device);

}  // namespace multibeam::bench
