#pragma once

#include <memory>
#include <string>

#include "src/survey/store.h"

namespace multibeam::review {

// Serves a survey's shortlist to a browser on this machine, and records its verdicts, for as long
// as it lives.
class Server {
 public:
  // Port 0 is any that is free. Throws io::InputError if the port cannot be had.
  Server(survey::Store store, int port);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // With the token that every request must carry.
  [[nodiscard]] std::string address() const;

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

}  // namespace multibeam::review
