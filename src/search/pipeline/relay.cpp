#include "src/search/pipeline/relay.h"

#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "src/search/pipeline/pool.h"

namespace multibeam::search {
namespace {

// The last byte of a message to rank 0.
constexpr char wants_blocks = 'W';
constexpr char has_report = 'R';
constexpr char is_done = 'D';

constexpr std::size_t most_unsent = 64;

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  if (values.empty()) return {};
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
std::vector<T> values_of(const std::string& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

}  // namespace

RelayServer::RelayServer(Ranks& ranks, Desk& dealer, const std::string& identity)
    : ranks_{ranks}, dealer_{dealer}, working_{ranks.count() - 1} {
  for (int rank = 1; rank < ranks.count(); ++rank) ranks.send(rank, identity);
}

void RelayServer::dismiss(Ranks& ranks) {
  for (int rank = 1; rank < ranks.count(); ++rank) ranks.send(rank, {});
}

bool RelayServer::serve() {
  while (std::optional<Ranks::Message> message = ranks_.receive()) {
    const char kind = message->bytes.back();
    message->bytes.pop_back();
    if (kind == wants_blocks) {
      const Appetite appetite = values_of<Appetite>(message->bytes).at(0);
      ranks_.send(message->from, bytes_of(dealer_.take(appetite, {})));
    } else if (kind == has_report) {
      dealer_.hand_in(std::move(message->bytes), {});
    } else {
      --working_;
    }
  }
  return working_ == 0;
}

std::optional<std::string> RelayDesk::await_identity(Ranks& ranks) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds{2})) {
    if (std::optional<Ranks::Message> message = ranks.receive()) {
      if (message->bytes.empty()) return std::nullopt;
      return std::move(message->bytes);
    }
  }
}

std::vector<std::int64_t> RelayDesk::take(Appetite appetite, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  outbox_.push_back(bytes_of(std::vector{appetite}) + wants_blocks);
  changed_.wait(lock, stop, [this] { return hand_.has_value(); });
  const std::optional<std::string> hand = std::exchange(hand_, std::nullopt);
  if (!hand) throw Stopped{};
  return values_of<std::int64_t>(*hand);
}

void RelayDesk::hand_in(std::string report, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  if (!changed_.wait(lock, stop, [this] { return outbox_.size() < most_unsent; })) throw Stopped{};
  outbox_.push_back(std::move(report) + has_report);
}

void RelayDesk::exchange() {
  std::unique_lock lock{mutex_};
  const std::deque<std::string> messages = std::exchange(outbox_, {});
  lock.unlock();
  for (const std::string& message : messages) ranks_.send(0, message);
  std::optional<Ranks::Message> answer = ranks_.receive();
  lock.lock();
  if (answer) hand_ = std::move(answer->bytes);
  if (answer || !messages.empty()) changed_.notify_all();
}

void RelayDesk::finish() {
  exchange();
  ranks_.send(0, std::string{is_done});
}

}  // namespace multibeam::search
