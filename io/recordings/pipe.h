#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "io/recordings/frames.h"
#include "io/scratch_file.h"

namespace multibeam::io {

// "-" for standard input, or a named pipe.
bool is_pipe(const std::filesystem::path& path);

// Bare samples that are still arriving. A thread of its own takes them in, so that the writer need
// not wait for the search. If no more can wait, a live source's are dropped and read as NaN, so
// that later ones keep their times. Any other writer is made to wait.
class Pipe {
 public:
  // Throws InputError.
  Pipe(const std::filesystem::path& path, const RecordingOverrides& overrides);
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe();

  [[nodiscard]] int sample_bytes() const { return type_.bytes(); }
  // Drops the samples before `first`, and takes those before `end` into memory.
  void hold(std::int64_t first, std::int64_t end);
  // Takes in later ones too, which wait in a file in `folder`. Returns how many bytes may.
  std::int64_t read_ahead(const std::filesystem::path& folder);
  // Takes in no more.
  void stop();

  struct Arrived {
    std::int64_t samples = 0;
    bool ended = false;
    std::optional<std::int64_t> first_dropped;  // sample
  };
  // Returns early once there are so many. Throws InputError if reading failed.
  Arrived wait_for(std::int64_t samples, std::chrono::milliseconds longest);

  // Judges whether the samples so far came at their own rate, as a radio's do. If so, and they have
  // no date, it gives them the clock's and returns true.
  bool date_by_clock();
  // Once date_by_clock() has judged it.
  [[nodiscard]] bool is_live() const { return live_.value_or(false); }

  // As if it ended after so many. Only those that are held can be read, while the pipe lasts.
  [[nodiscard]] std::shared_ptr<Recording> first_samples(std::int64_t samples);

 private:
  class Part;
  struct Piece {
    std::vector<std::byte> bytes;       // empty once it is full, unless it stays in memory
    std::optional<std::int64_t> place;  // in the scratch file, in pieces
    bool lost = false;
  };

  void take_in(const std::stop_token& stop);
  bool make_room();
  void set_aside(Piece& piece);
  void time_arrival();
  bool judge_live();
  std::vector<std::span<std::byte>> copy(std::int64_t offset, std::span<std::byte> out);

  RecordingOverrides overrides_;
  SampleType type_;
  RecordingInfo info_;
  int descriptor_ = -1;
  std::optional<ScratchFile> scratch_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Piece> pieces_;
  std::vector<std::int64_t> free_places_;  // the last is taken first, so the file stays small
  std::int64_t dropped_pieces_ = 0;
  std::int64_t bytes_ = 0;
  std::int64_t most_bytes_ = 0;
  std::optional<bool> live_;
  std::optional<std::int64_t> first_dropped_;
  // When the first delivery came and how long it was, when the latest came, and the earliest start
  // that any of them implies.
  std::chrono::steady_clock::time_point first_arrival_, last_arrival_;
  std::int64_t first_bytes_ = 0;
  UtcTime start_time_ = UtcTime::max();
  bool ended_ = false;
  int error_ = 0;
  std::jthread reader_;
};

}  // namespace multibeam::io
