#pragma once

#include <gtest/gtest.h>

#include <span>
#include <vector>

#include "src/engine/engine.h"

namespace multibeam::test {

struct BlockResult {
  std::vector<io::Detection> found;
  engine::BlockOutcome outcome;

  [[nodiscard]] std::size_t count(io::Kind kind) const;
};

BlockResult search_block(engine::Engine& engine, const engine::Plan& plan,
                         std::span<const kernels::Complex> samples);

// The float64 search, done twice: with every threshold 0.01% lower, and 0.01% higher. Rounding to
// float32 may put a signal between the two on either side.
struct ReferenceResult {
  BlockResult lenient, severe;
};

ReferenceResult reference_search(const engine::Plan& plan,
                                 std::span<const kernels::Complex> samples);

// Whether `result` has the reference's signals in the reference's order, and its best signals, with
// values within the share `tolerance`.
testing::AssertionResult agrees(const BlockResult& result, const ReferenceResult& reference,
                                double tolerance);

}  // namespace multibeam::test
