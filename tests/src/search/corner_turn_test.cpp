// Bands that do not fit in memory, and the two devices against each other.

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "io/results/results.h"
#include "tests/src/search/small_search.h"
#include "tests/support/devices.h"
#include "tests/support/paths.h"

namespace multibeam::search {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::int64_t block_bytes = small_block * sizeof(io::Sample);

std::shared_ptr<MemoryRecording> wide_recording() {
  auto recording = small_recording(12, 1,
                                   {{.offset_hz = -4875, .cn0_hz = 25},
                                    {.offset_hz = 200, .drift_hz_s = -0.4, .cn0_hz = 8},
                                    {.offset_hz = 3110, .drift_hz_s = 0.7, .cn0_hz = 9000}});
  std::fill_n(recording->beams[0].begin() + 50000, 3000, 0);
  return recording;
}

class CornerTurn : public test::OnBothDevices {
 protected:
  // Lowers the limits until all but a few blocks must wait on disk.
  Request cramped(std::shared_ptr<io::Recording> recording) const {
    Request request = roomy(std::move(recording));
    request.resources.scratch = scratch / "";
    Resources& limits = request.resources;
    const std::int64_t ample_bytes = forecast(request).gpu_memory_bytes;
    limits.gpu_memory_bytes = ample_bytes;
    for (std::int64_t step = ample_bytes / 2; step > block_bytes / 2; step /= 2) {
      limits.gpu_memory_bytes -= step;
      try {
        forecast(request);
      } catch (const io::InputError&) {
        limits.gpu_memory_bytes += step;
      }
    }
    if (ample_bytes > 0) limits.gpu_memory_bytes += 2 * block_bytes;
    limits.memory_bytes = forecast(request).memory_bytes;
    while (forecast(request).scratch_bytes < 10 * block_bytes) limits.memory_bytes -= block_bytes;
    return request;
  }

  static Request roomy(std::shared_ptr<io::Recording> recording) {
    Request request = small_request(std::move(recording));
    request.resources.device = GetParam();
    return request;
  }

  test::ScratchDir scratch;
};

TEST_P(CornerTurn, ReadsOnceAndGivesTheSameRowsWhereverBlocksWait) {
  const auto recording = wide_recording();
  const Found found = found_by(cramped(recording));
  EXPECT_LT(recording->samples_read, 1.01 * recording->description.samples);
  ASSERT_GE(found.rows.size(), 3);
  EXPECT_EQ(essence(found.rows), essence(found_by(roomy(recording)).rows));
  EXPECT_TRUE(std::filesystem::is_empty(scratch / ""));
}

TEST_P(CornerTurn, AFullScratchDiskIsTheMachinesFaultAndCanBeResumed) {
  Request request = cramped(wide_recording());
  request.output = scratch / "out.h5";
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{3 * block_bytes, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THAT([&] { run(request); }, ThrowsMessage<io::MachineError>(HasSubstr("`scratch`")));
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  request.resume = true;
  request.resources.memory_bytes = request.resources.gpu_memory_bytes = 0;
  run(request);
  EXPECT_EQ(essence(io::read_result(request.output).detections),
            essence(found_by(roomy(wide_recording())).rows));
}

TEST_P(CornerTurn, TooLittleMemoryAndAMissingScratchFolderAreNamed) {
  Request request = cramped(wide_recording());
  request.resources.scratch /= "missing";
  EXPECT_THAT([&] { run(request); }, ThrowsMessage<io::InputError>(HasSubstr("missing")));
  request.resources.scratch.clear();
  request.resources.memory_bytes = 1 << 20;
  EXPECT_THAT([&] { run(request); }, ThrowsMessage<io::InputError>(HasSubstr("raise `memory`")));
}

INSTANTIATE_TEST_SUITE_P(Devices, CornerTurn, test::both_devices(), test::engine_name);

using OnGpu = CornerTurn;

TEST_P(OnGpu, AChannelisedBandGivesTheRowsOfTheCpuAndStaysOnTheCard) {
  const auto recording = wide_recording();
  const Found cpu = found_by(small_request(recording));
  const Found gpu = found_by(roomy(recording));
  ASSERT_EQ(gpu.rows.size(), cpu.rows.size());
  for (std::size_t index = 0; index < cpu.rows.size(); ++index) {
    EXPECT_EQ(gpu.rows[index].kind, cpu.rows[index].kind);
    EXPECT_NEAR(gpu.rows[index].frequency_hz, cpu.rows[index].frequency_hz, 1e-3);
    EXPECT_NEAR(gpu.rows[index].drift_hz_s, cpu.rows[index].drift_hz_s, 1e-4);
    EXPECT_NEAR(gpu.rows[index].power / cpu.rows[index].power, 1, 1e-4);
  }
  const auto whole = small_recording(12, 1, {});
  const auto stored_bytes = static_cast<double>(whole->description.samples * sizeof(io::Sample));
  const device::Profile bus = found_by(roomy(whole)).profile;
  EXPECT_NEAR(static_cast<double>(bus.uploaded_bytes) / stored_bytes, 1.05, 0.05);
  EXPECT_LT(static_cast<double>(bus.downloaded_bytes) / stored_bytes, 0.02);
}

INSTANTIATE_TEST_SUITE_P(Devices, OnGpu, testing::Values("gpu"), test::engine_name);

}  // namespace
}  // namespace multibeam::search
