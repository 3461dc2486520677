// However a search is split, stopped or resumed, it gives the same rows in the same order.

#include <gmock/gmock.h>
#include <tbb/global_control.h>

#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "io/results/results.h"
#include "src/run/ranks.h"
#include "tests/src/search/small_search.h"
#include "tests/support/paths.h"

namespace multibeam::search {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

#ifdef __SANITIZE_THREAD__
// The sanitizer cannot see how the system's TBB hands work to its threads, and calls that a race.
const tbb::global_control loops_in_place{tbb::global_control::max_allowed_parallelism, 1};
#endif

// Tones on the seams of subbands, and a last block that reaches back.
std::shared_ptr<MemoryRecording> seamy_recording() {
  return small_recording(3, 2.4,
                         {{.offset_hz = -375, .cn0_hz = 25},
                          {.offset_hz = 375.4, .cn0_hz = 25},
                          {.offset_hz = 1110, .drift_hz_s = 0.7, .cn0_hz = 900},
                          {.offset_hz = -1125, .cn0_hz = 25}},
                         2);
}

const std::vector<std::vector<double>>& unbroken_rows() {
  static const auto rows = essence(found_by(small_request(seamy_recording())).rows);
  return rows;
}

class ThreadRanks : public Ranks {
 public:
  struct Post {
    std::mutex mutex;
    std::array<std::deque<Message>, 3> boxes;
  };

  ThreadRanks(Post& post, int rank) : post_{post}, rank_{rank} {}
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int count() const override { return 3; }
  [[nodiscard]] int on_this_host() const override { return 3; }
  [[nodiscard]] int place_on_host() const override { return rank_; }
  void send(int to, std::string_view bytes) override {
    const std::scoped_lock lock{post_.mutex};
    post_.boxes.at(to).push_back({rank_, std::string{bytes}});
  }
  std::optional<Message> receive() override {
    const std::scoped_lock lock{post_.mutex};
    std::deque<Message>& box = post_.boxes.at(rank_);
    if (box.empty()) return std::nullopt;
    Message message = std::move(box.front());
    box.pop_front();
    return message;
  }

 private:
  Post& post_;
  int rank_;
};

// Stands for a disk or a device that fails part of the way through.
struct FailingRecording : MemoryRecording {
  explicit FailingRecording(const MemoryRecording& whole) : MemoryRecording{whole} {}
  void compute(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override {
    if (first > 4 * small_block) throw io::MachineError{"the machine failed"};
    MemoryRecording::compute(stream, first, out);
  }
};

TEST(Pipeline, ThreadsDoNotChangeTheRows) {
  ASSERT_GT(unbroken_rows().size(), 50);
  for (const int threads : {2, 7, 64}) {
    Request request = small_request(seamy_recording());
    request.resources.threads = threads;
    EXPECT_EQ(essence(found_by(request).rows), unbroken_rows()) << threads;
  }
}

TEST(Pipeline, ShardsJoinIntoTheWholeRun) {
  for (const int count : {3, 7, 40}) {
    Request request = small_request(seamy_recording());
    std::vector<io::Detection> rows;
    double blocks = 0;
    for (request.shard = {0, count}; request.shard.index < count; ++request.shard.index) {
      const Found found = found_by(request);
      rows.insert(rows.end(), found.rows.begin(), found.rows.end());
      for (const io::Workload& workload : found.record.inputs[0].workloads)
        blocks += workload.blocks;
    }
    EXPECT_EQ(essence(rows), unbroken_rows()) << count;
    EXPECT_NEAR(blocks, 2 * 3 * 2.4, 1e-3);
  }
}

TEST(Pipeline, RanksShareTheBlocks) {
  ThreadRanks::Post post;
  const auto rank_finds = [&](int rank) {
    ThreadRanks ranks{post, rank};
    Request request = small_request(seamy_recording());
    request.ranks = &ranks;
    return essence(found_by(request).rows);
  };
  auto second = std::async(std::launch::async, rank_finds, 1);
  auto third = std::async(std::launch::async, rank_finds, 2);
  EXPECT_EQ(rank_finds(0), unbroken_rows());
  EXPECT_TRUE(second.get().empty() && third.get().empty());
}

TEST(Pipeline, AFailedRunResumesUnlessItsSettingsChanged) {
  const test::ScratchDir scratch;
  const auto recording = seamy_recording();
  Request request = small_request(std::make_shared<FailingRecording>(*recording));
  request.output = scratch / "out.h5";
  EXPECT_THROW(run(request), io::MachineError);
  EXPECT_FALSE(exists(request.output));

  request.inputs = {{.recording = recording}};
  EXPECT_THAT([&] { run(request); }, ThrowsMessage<io::InputError>(HasSubstr("`resume=true`")));
  request.resume = true;
  Request changed = request;
  changed.settings.add("max_drift_hz_s=2");
  EXPECT_THAT([&] { run(changed); },
              ThrowsMessage<io::InputError>(HasSubstr("the settings changed")));

  const Outcome outcome = run(request);
  EXPECT_LT(outcome.samples,
            2.0 * static_cast<double>(recording->description.samples) - small_block);
  EXPECT_EQ(essence(io::read_result(request.output).detections), unbroken_rows());
  EXPECT_FALSE(exists(scratch / "out.h5.journal"));
  EXPECT_TRUE(run(request).already_done);
  EXPECT_THAT([&] { run(changed); }, ThrowsMessage<io::InputError>(HasSubstr("`overwrite=true`")));
}

TEST(Pipeline, ARunResumesWithLessMemoryAndOtherThreads) {
  const test::ScratchDir scratch;
  Request request = small_request(std::make_shared<FailingRecording>(*seamy_recording()));
  request.output = scratch / "out.h5";
  EXPECT_THROW(run(request), io::MachineError);

  request.inputs = {{.recording = seamy_recording()}};
  request.resume = true;
  request.resources.memory_bytes = forecast(request).memory_bytes;
  while (forecast(request).scratch_bytes == 0) request.resources.memory_bytes -= 1 << 17;
  request.resources.threads = 3;
  EXPECT_EQ(essence(found_by(request).rows), unbroken_rows());
}

// No machine is too slow for the first, or fast enough for the second.
constexpr double ample_s = 1e9;
constexpr double no_time_s = 1e-9;

// Few enough tasks and passes that the deepest search is brief.
Request budgeted(std::shared_ptr<io::Recording> recording, double budget_s) {
  Request request = small_request(std::move(recording), 0);
  request.settings.keys.erase("fft_lengths");
  request.settings.add("kinds=spike");
  request.budget_s = budget_s;
  return request;
}

TEST(Budget, LeavesTheSettingsThatWereGiven) {
  const auto chosen_with = [](const char* setting) {
    Request request = budgeted(small_recording(1, 1, {}), ample_s);
    request.settings.add(setting);
    const io::Settings settings = run(request).record.settings;
    return std::pair{settings.extra_doublings, settings.follow_ups};
  };
  EXPECT_THAT(chosen_with("merge=true"), testing::Pair(2, 300'000));
  EXPECT_THAT(chosen_with("follow_ups=0"), testing::Pair(2, 0));
  EXPECT_THAT(chosen_with("extra_doublings=-1"), testing::Pair(-1, 300'000));
  EXPECT_THAT(chosen_with("fft_lengths=256"), testing::Pair(0, 300'000));
}

TEST(Budget, BuysTheSameSearchInAnyMemoryOrIsRefused) {
  Request request{.inputs = {{.recording = small_recording(1, 16, {})}},
                  .budget_s = ample_s,
                  .resources = {.device = "cpu", .threads = 1}};
  const Forecast roomy = forecast(request);
  const auto squeeze = [&] {
    for (request.resources.memory_bytes = roomy.memory_bytes;;
         request.resources.memory_bytes -= 1 << 19) {
      ASSERT_EQ(forecast(request).limit_cn0_hz, roomy.limit_cn0_hz);
    }
  };
  EXPECT_THAT(squeeze, ThrowsMessage<io::InputError>(HasSubstr("raise `memory`")));
}

// A machine of another speed is the same as another budget.
TEST(Budget, IsNotSpentAgainWhenARunResumesOrIsFoundFinished) {
  for (const char* name : {"out.h5", "out.dat"}) {
    const test::ScratchDir scratch;
    const auto recording = small_recording(3, 2.4, {{.offset_hz = 200, .cn0_hz = 90}});
    Request request = budgeted(std::make_shared<FailingRecording>(*recording), ample_s);
    request.output = scratch / name;
    EXPECT_THROW(run(request), io::MachineError);

    request.inputs = {{.recording = recording}};
    request.resume = true;
    request.budget_s = no_time_s;
    Request changed = request;
    changed.settings.add("follow_ups=5");
    EXPECT_THAT([&] { run(changed); },
                ThrowsMessage<io::InputError>(HasSubstr("the settings changed")));
    const Found resumed = found_by(request);
    const Found unbroken = found_by(budgeted(recording, ample_s));
    ASSERT_FALSE(unbroken.rows.empty());
    EXPECT_LT(resumed.samples, unbroken.samples);
    EXPECT_EQ(essence(resumed.rows), essence(unbroken.rows));
    EXPECT_TRUE(run(request).already_done);
  }
}

TEST(Budget, IsSpentByRank0ForAllRanks) {
  ThreadRanks::Post post;
  const auto rank_finds = [&](int rank) {
    ThreadRanks ranks{post, rank};
    Request request = budgeted(small_recording(3, 1, {}), rank == 0 ? ample_s : no_time_s);
    request.ranks = &ranks;
    return run(request).record.settings.extra_doublings;
  };
  auto second = std::async(std::launch::async, rank_finds, 1);
  auto third = std::async(std::launch::async, rank_finds, 2);
  EXPECT_EQ(rank_finds(0), 2);
  second.get();
  third.get();
}

TEST(Pipeline, WhatTheObserverThrowsCancelsTheRun) {
  struct Cancelled : std::exception {};
  Request request = small_request(seamy_recording(), 100);
  request.resources.threads = 3;
  const auto cancel = [](const Progress& progress) {
    if (progress.blocks > 0) throw Cancelled{};
  };
  EXPECT_THROW(run(request, {.progress = cancel}), Cancelled);
}

TEST(Pipeline, AFloodOfUnmergedRowsArrivesWhole) {
  const auto rows_with = [](int threads) {
    Request request = small_request(small_recording(1, 2, {}));
    request.resources.threads = threads;
    request.settings.add("merge=false").add("spike_thresh=2");
    return essence(found_by(request).rows);
  };
  const auto rows = rows_with(1);
  EXPECT_GT(rows.size(), 2 * 8192);  // several reports for each block
  EXPECT_TRUE(rows == rows_with(2));
}

}  // namespace
}  // namespace multibeam::search
