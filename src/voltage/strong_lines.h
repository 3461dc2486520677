#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/detection.h"
#include "io/settings/settings.h"
#include "src/engine/plan.h"
#include "src/voltage/strong_lines/cleaner.h"

namespace multibeam::voltage {

// Takes out of a block the lines that would flood or blind the search, and reports each once.
// docs/interference.md gives the method. One thread at a time; each worker has its own.
class StrongLineRemover {
 public:
  // False with a strong_line_thresh of 0, and for a block that is too short.
  static bool has_work(const io::Settings& settings, const engine::Plan& plan);

  // `settings` are those that `plan` was made from. `on_host` is lent for the steps on the host.
  StrongLineRemover(kernels::Device& device, kernels::Array<kernels::Complex>& on_host,
                    const io::Settings& settings, const engine::Plan& plan);

  // Of each polarisation of these blocks in turn. There may be none.
  [[nodiscard]] std::vector<kernels::Outline> outlines(kernels::Parts blocks);

  // `samples` is what the engine is about to get: [polarization][sample], finite, near unit scale.
  // `seed` picks the noise that stands in for the lines. It should differ between blocks, beams
  // and subbands, and not depend on how the work is split. The detections are in the engine's
  // frame: times from the block's first sample, frequencies from its bin 0. A polarisation whose
  // outline is quiet is left as it is.
  [[nodiscard]] std::vector<io::Detection> remove(std::span<kernels::Complex> samples,
                                                  std::span<const kernels::Outline> outlines,
                                                  std::uint64_t seed);

 private:
  void report(const strong_lines::Line& line, int polarization, std::size_t earlier,
              std::vector<io::Detection>& rows) const;
  [[nodiscard]] io::Detection as_carrier(const strong_lines::Line& line) const;
  [[nodiscard]] io::Detection as_spike(const strong_lines::Line& line, int polarization) const;

  engine::BlockShape shape_;
  strong_lines::Cleaner cleaner_;
  int carrier_length_ = 0;
  std::vector<int> spike_lengths_;
};

}  // namespace multibeam::voltage
