#pragma once

#include <chrono>

#include "src/search/search.h"

namespace multibeam::cli {

// On standard error: a bar on a terminal, and elsewhere a log line now and then.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() { clear(); }

  void show(const search::Progress& progress);
  void clear() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  bool terminal_;
  bool bar_shown_ = false;
  Clock::time_point started_ = Clock::now();
  Clock::time_point logged_ = started_;
};

}  // namespace multibeam::cli
