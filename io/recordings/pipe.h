#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "io/recordings/frames.h"

namespace multibeam::io {

// "-" for standard input, or a named pipe.
bool is_pipe(const std::filesystem::path& path);

// Bare samples that are still arriving. A thread of its own takes them in, so that the writer need
// not wait for the search.
class Pipe {
 public:
  // Throws InputError.
  Pipe(const std::filesystem::path& path, const RecordingOverrides& overrides);
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe();

  [[nodiscard]] int sample_bytes() const { return type_.bytes(); }
  // Drops the samples before `first`, and takes in those before `end`.
  void hold(std::int64_t first, std::int64_t end);
  // Takes in no more.
  void stop();

  struct Arrived {
    std::int64_t samples = 0;
    bool ended = false;
  };
  // Returns early once there are so many. Throws InputError if reading failed.
  Arrived wait_for(std::int64_t samples, std::chrono::milliseconds longest);

  // As if it ended after so many. Only those that are held can be read, while the pipe lasts.
  [[nodiscard]] std::shared_ptr<Recording> first_samples(std::int64_t samples);

 private:
  class Part;
  void take_in(const std::stop_token& stop);
  void copy(std::int64_t offset, std::span<std::byte> out);

  RecordingOverrides overrides_;
  SampleType type_;
  RecordingInfo info_;
  int descriptor_ = -1;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::vector<std::byte>> pieces_;
  std::int64_t dropped_pieces_ = 0;
  std::int64_t bytes_ = 0;
  std::int64_t most_bytes_ = 0;
  bool ended_ = false;
  int error_ = 0;
  std::jthread reader_;
};

}  // namespace multibeam::io
