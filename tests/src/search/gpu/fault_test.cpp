// A kernel that reads a bad address spoils the GPU for the rest of its process.

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>

#include "io/error.h"
#include "io/results/results.h"
#include "kernels/cuda/yardsticks.h"
#include "src/cli/command.h"
#include "tests/src/search/small_search.h"
#include "tests/support/engines.h"
#include "tests/support/paths.h"

namespace multibeam::search {
namespace {

constexpr int blocks = 200;

struct FaultingRecording : MemoryRecording {
  explicit FaultingRecording(const MemoryRecording& whole) : MemoryRecording{whole} {}
  void compute(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override {
    if (first == std::int64_t{blocks / 2} * small_block) {
      kernels::gpu::read_columns(nullptr, 1024, 32, nullptr, nullptr);
    }
    MemoryRecording::compute(stream, first, out);
  }
};

Request on_gpu(std::shared_ptr<io::Recording> recording) {
  Request request = small_request(std::move(recording));
  request.resources.device = "gpu";
  return request;
}

// As the program does, with the destructors that run at exit, on a GPU that is spoiled.
[[noreturn]] void run_and_exit(const Request& request) {
  const auto search = [&] {
    try {
      run(request);
    } catch (const io::MachineError& error) {
      throw io::MachineError{std::string{"MachineError: "} + error.what()};
    }
    return cli::ExitStatus::done;
  };
  const std::array arguments{"multibeam"};
  std::exit(static_cast<int>(cli::run_program(
      1, arguments.data(), "", [&](cli::Command& program) { program.action(search); })));
}

using GpuFault = test::OnEveryEngine;

TEST_P(GpuFault, EndsTheRunAndLeavesItFitToResume) {
  // The faulting run needs a process of its own, which starts this test afresh.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const test::ScratchDir scratch;
  setenv("MULTIBEAM_FAULT_OUTPUT", (scratch / "out.h5").c_str(), 0);
  const auto recording = small_recording(1, blocks, {{.offset_hz = 100, .cn0_hz = 25}});
  Request request = on_gpu(std::make_shared<FaultingRecording>(*recording));
  request.output = std::getenv("MULTIBEAM_FAULT_OUTPUT");
  EXPECT_EXIT(run_and_exit(request), testing::ExitedWithCode(3),
              "MachineError: .*GPU failed.*illegal memory");
  unsetenv("MULTIBEAM_FAULT_OUTPUT");
  EXPECT_FALSE(exists(request.output));

  request.inputs = {{.recording = recording}};
  request.resume = true;
  EXPECT_LT(run(request).samples, 0.75 * blocks * small_block);
  EXPECT_EQ(essence(io::read_result(request.output).detections),
            essence(found_by(on_gpu(recording)).rows));
}

INSTANTIATE_TEST_SUITE_P(Engines, GpuFault, testing::Values("gpu"), test::engine_name);

}  // namespace
}  // namespace multibeam::search
