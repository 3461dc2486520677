#include "io/recordings/pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include "io/recordings/format.h"
#include "io/recordings/tuning.h"

namespace multibeam::io {
namespace {

constexpr std::int64_t pipe_piece_bytes = 1 << 18;

}  // namespace

class Pipe::Part final : public FramedRecording {
 public:
  Part(Pipe& pipe, RecordingInfo info) : pipe_{pipe}, info_{std::move(info)} {}

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  [[nodiscard]] FrameLayout frame_layout() const override {
    return {.encoding = {.type = pipe_.type_, .swap_iq = pipe_.overrides_.swap_iq},
            .sample_bits = 8 * pipe_.sample_bytes(),
            .any_thread = true};
  }

  void read_frames(const StreamGroup& /*group*/, std::int64_t first, std::int64_t frames,
                   std::byte* out) override {
    pipe_.copy(first * pipe_.sample_bytes(), {out, out + frames * pipe_.sample_bytes()});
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
            .format = "pipe",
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
  reader_ = std::jthread{[this](const std::stop_token& stop) { take_in(stop); }};
}

Pipe::~Pipe() {
  stop();
  ::close(descriptor_);
}

void Pipe::stop() { reader_ = {}; }

void Pipe::take_in(const std::stop_token& stop) {
  constexpr int patience_ms = 50;
  std::unique_lock lock{mutex_};
  while (changed_.wait(lock, stop, [&] { return bytes_ < most_bytes_; }) &&
         !stop.stop_requested()) {
    if (bytes_ == (dropped_pieces_ + std::ssize(pieces_)) * pipe_piece_bytes) {
      pieces_.emplace_back(pipe_piece_bytes);
    }
    const std::span room = std::span{pieces_.back()}.subspan(bytes_ % pipe_piece_bytes);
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
    bytes_ += count;
    changed_.notify_all();
  }
  ended_ = true;
  changed_.notify_all();
}

void Pipe::hold(std::int64_t first, std::int64_t end) {
  const std::scoped_lock lock{mutex_};
  const std::int64_t unwanted = std::min(first * sample_bytes(), bytes_) / pipe_piece_bytes;
  for (; dropped_pieces_ < unwanted; ++dropped_pieces_) pieces_.pop_front();
  most_bytes_ = end * sample_bytes();
  changed_.notify_all();
}

Pipe::Arrived Pipe::wait_for(std::int64_t samples, std::chrono::milliseconds longest) {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, longest, [&] { return ended_ || bytes_ >= samples * sample_bytes(); });
  if (error_ != 0) refuse_file(info_.path, std::generic_category().message(error_));
  return {bytes_ / sample_bytes(), ended_};
}

void Pipe::copy(std::int64_t offset, std::span<std::byte> out) {
  const std::scoped_lock lock{mutex_};
  while (!out.empty()) {
    const auto held = std::span{pieces_.at(offset / pipe_piece_bytes - dropped_pieces_)}.subspan(
        offset % pipe_piece_bytes);
    const std::size_t count = std::min(held.size(), out.size());
    std::memcpy(out.data(), held.data(), count);
    out = out.subspan(count);
    offset += static_cast<std::int64_t>(count);
  }
}

std::shared_ptr<Recording> Pipe::first_samples(std::int64_t samples) {
  RecordingInfo info = info_;
  info.samples = samples;
  const std::scoped_lock lock{mutex_};
  if (ended_ && bytes_ % sample_bytes() != 0) {
    info.warnings.push_back(ends_early_warning("inside a sample"));
  }
  auto part = std::make_unique<Part>(*this, std::move(info));
  if (overrides_.lower_sideband) return mirror_sideband(std::move(part));
  return part;
}

}  // namespace multibeam::io
