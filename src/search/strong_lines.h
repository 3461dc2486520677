#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "io/detection.h"
#include "io/settings/settings.h"
#include "src/engine/plan.h"

namespace multibeam::search {

// Takes out of a block the lines that would flood or blind the search, and reports each once.
// docs/interference.md gives the method. One thread at a time; each worker has its own.
class StrongLineRemover {
 public:
  // `settings` are those that `plan` was made from. With a strong_line_thresh of 0, or under a
  // work unit's rules, remove() does nothing.
  StrongLineRemover(const io::Settings& settings, const engine::Plan& plan);
  StrongLineRemover(StrongLineRemover&&) noexcept;
  StrongLineRemover& operator=(StrongLineRemover&&) noexcept;
  ~StrongLineRemover();

  // `samples` is what the engine is about to get: [polarization][sample], finite, near unit scale.
  // `seed` picks the noise that stands in for the lines. It should differ between blocks, beams
  // and subbands, and not depend on how the work is split. The detections are in the engine's
  // frame: times from the block's first sample, frequencies from its bin 0.
  [[nodiscard]] std::vector<io::Detection> remove(std::span<kernels::Complex> samples,
                                                  std::uint64_t seed);

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

}  // namespace multibeam::search
