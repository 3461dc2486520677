#include "io/recordings/pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <system_error>

#include "io/error.h"
#include "io/recordings/format.h"

namespace multibeam::io {
namespace {

constexpr std::int64_t pipe_piece_bytes = 1 << 18;
constexpr std::int64_t most_ahead_bytes = 8LL << 30;

}  // namespace

class Pipe::Part final : public Recording {
 public:
  Part(Pipe& pipe, RecordingInfo info) : pipe_{pipe}, info_{std::move(info)} {}

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  [[nodiscard]] FrameLayout frame_layout() const override {
    return {.encoding = {.type = pipe_.type_, .swap_iq = pipe_.overrides_.swap_iq},
            .any_thread = true};
  }

  Missing read_frames(const StreamGroup& /*group*/, std::int64_t first, std::int64_t frames,
                      std::byte* out) override {
    const std::int64_t size = pipe_.sample_bytes();
    Missing missing;
    for (const std::span<std::byte> lost : pipe_.copy(first * size, {out, out + frames * size})) {
      const std::int64_t begin = (lost.data() - out) / size;
      missing.push_back({begin, (lost.data() - out + std::ssize(lost) + size - 1) / size - begin});
    }
    return missing;
  }

 private:
  Pipe& pipe_;
  RecordingInfo info_;
};

bool is_pipe(const std::filesystem::path& path) {
  std::error_code ignored;
  return path == "-" || std::filesystem::is_fifo(path, ignored);
}

Pipe::Pipe(const std::filesystem::path& path, const RecordingOverrides& overrides)
    : overrides_{overrides},
      info_{.path = path == "-" ? "standard input" : path.filename(),
            .format = pipe_format,
            .center_frequency_hz = {0},
            .beams = {Beam{}}} {
  if (!overrides.datatype || !overrides.sample_rate_hz) {
    refuse_file(info_.path, "a pipe holds bare samples; give `datatype` and `sample_rate_hz`");
  }
  type_ = parse_sample_type(*overrides.datatype, info_.path);
  info_.real_valued = !type_.is_complex;
  info_ = settle_info(info_, overrides);
  // Without O_NONBLOCK, nothing could end the wait for a writer.
  descriptor_ = path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_NONBLOCK);
  if (descriptor_ < 0) refuse_file(info_.path, std::generic_category().message(errno));
  ::fcntl(descriptor_, F_SETPIPE_SZ, 1 << 20);  // so that it can bridge a slow write to scratch
  reader_ = std::jthread{[this](const std::stop_token& stop) { take_in(stop); }};
}

Pipe::~Pipe() {
  stop();
  ::close(descriptor_);
}

void Pipe::stop() { reader_ = {}; }

std::int64_t Pipe::read_ahead(const std::filesystem::path& folder) {
  // A file that stands in for the pipe can wait where it is.
  if (struct stat status{}; ::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) return 0;
  std::error_code error;
  const std::uintmax_t free_bytes = std::filesystem::space(folder, error).available;
  if (error) return 0;
  const std::scoped_lock lock{mutex_};
  try {
    scratch_.emplace(folder, "give `scratch` another folder");
  } catch (const std::runtime_error&) {
    return 0;  // a search that keeps up needs none
  }
  const auto bytes =
      static_cast<std::int64_t>(std::min<std::uintmax_t>(free_bytes / 2, most_ahead_bytes));
  for (std::int64_t place = bytes / pipe_piece_bytes; place > 0;) free_places_.push_back(--place);
  changed_.notify_all();
  return std::ssize(free_places_) * pipe_piece_bytes;
}

// If the disk is full, the piece stays in memory, and only places that have been used serve again.
void Pipe::set_aside(Piece& piece) try {
  if (piece.place) scratch_.value().write(*piece.place * pipe_piece_bytes, piece.bytes);
  if (piece.place || piece.lost) piece.bytes = std::vector<std::byte>{};
} catch (const MachineError&) {
  piece.place.reset();
  free_places_.clear();
}

bool Pipe::make_room() {
  if (bytes_ < (dropped_pieces_ + std::ssize(pieces_)) * pipe_piece_bytes) return true;
  Piece piece;
  if (bytes_ >= most_bytes_ && !free_places_.empty()) {
    piece.place = free_places_.back();
    free_places_.pop_back();
  } else if (bytes_ >= most_bytes_) {
    if (bytes_ == 0 || !judge_live()) return false;
    piece.lost = true;
  }
  piece.bytes.resize(pipe_piece_bytes);
  pieces_.push_back(std::move(piece));
  return true;
}

void Pipe::time_arrival() {
  constexpr std::chrono::milliseconds one_delivery{20};
  last_arrival_ = std::chrono::steady_clock::now();
  if (first_bytes_ == 0) first_arrival_ = last_arrival_;
  if (last_arrival_ - first_arrival_ < one_delivery) first_bytes_ = bytes_;
  // Samples can come late but never early.
  const double taken_s = static_cast<double>(bytes_) / sample_bytes() / info_.sample_rate_hz;
  if (const auto start = time_after(std::chrono::system_clock::now(), -taken_s)) {
    start_time_ = std::min(start_time_, *start);
  }
}

// Only once: a writer that has been made to wait comes at the search's pace, which proves nothing.
bool Pipe::judge_live() {
  constexpr double least_s = 0.1;
  constexpr double tolerance = 0.25;
  const double passed_s = std::chrono::duration<double>{last_arrival_ - first_arrival_}.count();
  const double taken_s =
      static_cast<double>(bytes_ - first_bytes_) / sample_bytes() / info_.sample_rate_hz;
  if (!live_) live_ = passed_s > least_s && std::abs(passed_s - taken_s) < tolerance * taken_s;
  return *live_;
}

bool Pipe::date_by_clock() {
  const std::scoped_lock lock{mutex_};
  if (!judge_live() || info_.start_time) return false;
  info_.start_time = std::chrono::round<std::chrono::milliseconds>(start_time_);
  return true;
}

void Pipe::take_in(const std::stop_token& stop) {
  constexpr int patience_ms = 50;
  std::unique_lock lock{mutex_};
  while (changed_.wait(lock, stop, [&] { return make_room(); }) && !stop.stop_requested()) {
    const std::span room = std::span{pieces_.back().bytes}.subspan(bytes_ % pipe_piece_bytes);
    lock.unlock();
    pollfd input{.fd = descriptor_, .events = POLLIN};
    errno = EAGAIN;
    const ssize_t count =
        ::poll(&input, 1, patience_ms) > 0 ? ::read(descriptor_, room.data(), room.size()) : -1;
    const int error = errno;
    lock.lock();
    if (count < 0 && (error == EAGAIN || error == EINTR)) continue;
    if (count < 0) error_ = error;
    if (count <= 0) break;
    if (pieces_.back().lost && !first_dropped_) first_dropped_ = bytes_ / sample_bytes();
    bytes_ += count;
    time_arrival();
    if (bytes_ % pipe_piece_bytes == 0) set_aside(pieces_.back());
    changed_.notify_all();
  }
  ended_ = true;
  changed_.notify_all();
}

void Pipe::hold(std::int64_t first, std::int64_t end) {
  const std::scoped_lock lock{mutex_};
  const std::int64_t unwanted = std::min(first * sample_bytes(), bytes_) / pipe_piece_bytes;
  for (; dropped_pieces_ < unwanted; ++dropped_pieces_) {
    if (const auto place = pieces_.front().place) free_places_.push_back(*place);
    pieces_.pop_front();
  }
  most_bytes_ = end * sample_bytes();
  changed_.notify_all();
}

Pipe::Arrived Pipe::wait_for(std::int64_t samples, std::chrono::milliseconds longest) {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, longest, [&] { return ended_ || bytes_ >= samples * sample_bytes(); });
  if (error_ != 0) refuse_file(info_.path, std::generic_category().message(error_));
  return {bytes_ / sample_bytes(), ended_, first_dropped_};
}

// Returns the parts of `out` that were lost.
std::vector<std::span<std::byte>> Pipe::copy(std::int64_t offset, std::span<std::byte> out) {
  std::vector<std::span<std::byte>> losses;
  while (!out.empty()) {
    std::unique_lock lock{mutex_};
    const Piece& piece = pieces_.at(offset / pipe_piece_bytes - dropped_pieces_);
    const std::int64_t within = offset % pipe_piece_bytes;
    const std::int64_t count = std::min(pipe_piece_bytes - within, std::ssize(out));
    if (piece.lost) {
      losses.push_back(out.first(count));
    } else if (piece.bytes.empty()) {
      const std::int64_t at = piece.place.value() * pipe_piece_bytes + within;
      lock.unlock();  // the reader must not wait for the disk
      scratch_.value().read(at, out.first(count));
    } else {
      std::memcpy(out.data(), piece.bytes.data() + within, count);
    }
    out = out.subspan(count);
    offset += count;
  }
  return losses;
}

std::shared_ptr<Recording> Pipe::first_samples(std::int64_t samples) {
  RecordingInfo info = info_;
  info.samples = samples;
  const std::scoped_lock lock{mutex_};
  if (ended_ && bytes_ % sample_bytes() != 0) {
    info.warnings.push_back(ends_early_warning("inside a sample"));
  }
  return std::make_unique<Part>(*this, std::move(info));
}

}  // namespace multibeam::io
