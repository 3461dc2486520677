#include "src/run/remote_queue.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/vector.hpp>
#include <chrono>
#include <sstream>
#include <thread>
#include <utility>

namespace multibeam::run {
namespace {

// The last byte of a message to rank 0.
constexpr char wants_tasks = 'W';
constexpr char has_report = 'R';
constexpr char is_done = 'D';

constexpr std::size_t most_unsent = 64;

std::string bytes_of(const auto& value) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(value);
  return std::move(stream).str();
}

template <class Value>
Value value_of(const std::string& bytes) {
  std::istringstream stream{bytes};
  Value value{};
  cereal::BinaryInputArchive{stream}(value);
  return value;
}

}  // namespace

void tell_other_ranks(Ranks& ranks, std::string_view text) {
  for (int rank = 1; rank < ranks.count(); ++rank) ranks.send(rank, text);
}

std::string await_rank_0(Ranks& ranks) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds{2})) {
    if (std::optional<Ranks::Message> message = ranks.receive()) return std::move(message->bytes);
  }
}

bool QueueServer::serve() {
  while (std::optional<Ranks::Message> message = ranks_.receive()) {
    const char kind = message->bytes.back();
    message->bytes.pop_back();
    if (kind == wants_tasks) {
      ranks_.send(message->from, bytes_of(queue_.take(value_of<int>(message->bytes), {})));
    } else if (kind == has_report) {
      queue_.hand_in(std::move(message->bytes), {});
    } else {
      --working_;
    }
  }
  return working_ == 0;
}

std::vector<std::int64_t> RemoteQueue::take(int workers, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  outbox_.push_back(bytes_of(workers) + wants_tasks);
  if (!changed_.wait(lock, stop, [this] { return !batches_.empty(); })) throw Stopped{};
  auto batch = value_of<std::vector<std::int64_t>>(batches_.back());
  batches_.pop_back();
  return batch;
}

void RemoteQueue::hand_in(std::string report, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  if (!changed_.wait(lock, stop, [this] { return outbox_.size() < most_unsent; })) throw Stopped{};
  outbox_.push_back(std::move(report) + has_report);
}

void RemoteQueue::exchange() {
  std::unique_lock lock{mutex_};
  const std::vector<std::string> messages = std::exchange(outbox_, {});
  lock.unlock();
  for (const std::string& message : messages) ranks_.send(0, message);
  std::optional<Ranks::Message> answer = ranks_.receive();
  lock.lock();
  if (answer) batches_.push_back(std::move(answer->bytes));
  if (answer || !messages.empty()) changed_.notify_all();
}

void RemoteQueue::finish() {
  exchange();
  ranks_.send(0, std::string{is_done});
}

}  // namespace multibeam::run
