#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace multibeam::run {

// Processes that share one search, such as MPI's. Rank 0 hands out the tasks and writes the output.
// Messages between two ranks keep their order. Only the thread that called run() uses this.
class Ranks {
 public:
  struct Message {
    int from = 0;
    std::string bytes;
  };

  virtual ~Ranks() = default;
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int count() const = 0;
  [[nodiscard]] virtual int on_this_host() const = 0;
  [[nodiscard]] virtual int place_on_host() const = 0;  // from 0
  // The share of its CPUs that is its own, given that other ranks may run on them too.
  [[nodiscard]] virtual double share_of_cpus() const { return 1.0 / on_this_host(); }
  // On rank 0 this does not wait for the receiver, which may itself be sending.
  virtual void send(int to, std::string_view bytes) = 0;
  // Does not wait.
  virtual std::optional<Message> receive() = 0;
};

}  // namespace multibeam::run
