#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "src/search/pipeline/desk.h"
#include "src/search/ranks.h"

// Rank 0's dealer, as the other ranks reach it. Rank 0 first sends each its run's identity, or
// word that there is nothing to do. They then ask for blocks, send reports, and say when they are
// done.
namespace multibeam::search {

// Rank 0's end.
class RelayServer {
 public:
  RelayServer(Ranks& ranks, Desk& dealer, const std::string& identity);
  static void dismiss(Ranks& ranks);

  // Answers what has come in. Returns whether all the other ranks are done.
  bool serve();

 private:
  Ranks& ranks_;
  Desk& dealer_;
  int working_;
};

// The end on any other rank.
class RelayDesk final : public Desk {
 public:
  explicit RelayDesk(Ranks& ranks) : ranks_{ranks} {}
  // Waits for rank 0. Gives nothing if it has nothing to do.
  static std::optional<std::string> await_identity(Ranks& ranks);

  std::vector<std::int64_t> take(Appetite appetite, const std::stop_token& stop) override;
  void hand_in(std::string report, const std::stop_token& stop) override;

  // Carries messages for the threads that wait in the two above.
  void exchange();
  void finish();

 private:
  Ranks& ranks_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> outbox_;
  std::optional<std::string> hand_;
};

}  // namespace multibeam::search
