#include "io/recordings/pipe.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cmath>
#include <fstream>

#include "tests/support/paths.h"

namespace multibeam::io {
namespace {

// Each sample tells its own number.
Sample numbered(std::int64_t index) {
  return {static_cast<float>(index % 101), static_cast<float>(index % 103)};
}

// Writes three seconds, at their own rate or at once, while the search holds only the first two.
class PipeWithNoRoom : public testing::Test {
 protected:
  static constexpr std::int64_t rate = 1 << 18;

  void start(bool live) {
    for (std::int64_t index = 0; index < 4 * rate; ++index) {
      bytes += static_cast<char>(numbered(index).real());
      bytes += static_cast<char>(numbered(index).imag());
    }
    const std::filesystem::path path = scratch / "radio";
    ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
    pipe =
        std::make_unique<Pipe>(path, RecordingOverrides{.sample_rate_hz = rate, .datatype = "ci8"});
    pipe->hold(0, 2 * rate);
    radio.open(path, std::ios::binary);
    writer = std::jthread{[this, live] {
      constexpr int deliveries = 16;
      const auto began = std::chrono::steady_clock::now();
      for (int each = 0; each < 3 * deliveries; ++each) {
        if (live) std::this_thread::sleep_until(began + each * std::chrono::microseconds{62'500});
        send(rate / deliveries);
      }
    }};
  }

  void send(std::int64_t count) {
    radio << std::string_view{bytes}.substr(2 * sent, 2 * count) << std::flush;
    sent += count;
  }

  // Makes room, sends a fourth second, and gives all four.
  std::vector<Sample> finish() {
    pipe->hold(0, 5 * rate);
    writer.join();
    send(rate);
    radio.close();
    EXPECT_EQ(pipe->wait_for(5 * rate, std::chrono::minutes{1}).samples, 4 * rate);
    std::vector<Sample> samples(4 * rate);
    pipe->first_samples(4 * rate)->read({}, 0, samples);
    return samples;
  }

  test::ScratchDir scratch;
  std::unique_ptr<Pipe> pipe;
  std::string bytes;
  std::ofstream radio;
  std::int64_t sent = 0;
  std::jthread writer;
};

TEST_F(PipeWithNoRoom, DropsARadiosSamplesAndKeepsLaterOnesInPlace) {
  start(true);
  EXPECT_EQ(pipe->wait_for(3 * rate, std::chrono::minutes{1}).first_dropped, 2 * rate);
  const std::vector<Sample> samples = finish();
  // Pieces are half a second here, and the one that follows the loss was already given up.
  for (std::int64_t index = 0; index < 4 * rate; ++index) {
    const bool lost = index >= 2 * rate && index < 7 * rate / 2;
    ASSERT_TRUE(lost ? std::isnan(samples[index].real()) : samples[index] == numbered(index))
        << index;
  }
}

TEST_F(PipeWithNoRoom, MakesAnyOtherWriterWait) {
  start(false);
  pipe->wait_for(2 * rate, std::chrono::minutes{1});
  const std::vector<Sample> samples = finish();
  for (std::int64_t index = 0; index < 4 * rate; ++index) {
    ASSERT_EQ(samples[index], numbered(index)) << index;
  }
}

}  // namespace
}  // namespace multibeam::io
