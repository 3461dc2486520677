// However a search is split, stopped or resumed, it gives the same rows in the same order.

#include <gmock/gmock.h>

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
  void read(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override {
    if (first > 4 * small_block) throw io::MachineError{"the machine failed"};
    MemoryRecording::read(stream, first, out);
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
  changed.change_settings = small_request(recording, 2).change_settings;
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
    request.change_settings = [small = request.change_settings](io::Settings& settings) {
      small(settings);
      settings.merge = false;
      settings.spike_thresh = 2;
    };
    return essence(found_by(request).rows);
  };
  const auto rows = rows_with(1);
  EXPECT_GT(rows.size(), 2 * 8192);  // several reports for each block
  EXPECT_TRUE(rows == rows_with(2));
}

}  // namespace
}  // namespace multibeam::search
