#include "src/cli/search_progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "io/text.h"
#include "src/cli/log.h"

namespace multibeam::cli {
namespace {

constexpr const char* erase_line = "\r\033[K";

std::string text_of(const search::Progress& progress) {
  return fmt::format("{:.0f}%{}", std::floor(100 * progress.share),
                     progress.seconds_left
                         ? ", " + io::duration_text(std::ceil(*progress.seconds_left)) + " left"
                         : "");
}

}  // namespace

ProgressDisplay::ProgressDisplay() : terminal_{::isatty(STDERR_FILENO) != 0} {}

void ProgressDisplay::show(const search::Progress& progress) {
  using namespace std::chrono_literals;
  constexpr int bar_width = 24;
  if (progress.blocks == 0) return;
  if (terminal_) {
    const auto filled = static_cast<std::size_t>(progress.share * bar_width);
    const std::string bar = fmt::format("{}[{:<{}}] {}", erase_line, std::string(filled, '#'),
                                        bar_width, text_of(progress));
    std::fputs(bar.c_str(), stderr);
    bar_shown_ = true;
    return;
  }
  // Lines thin out as the run goes on, so that a long one's log stays short.
  const Clock::time_point now = Clock::now();
  if (now - logged_ < std::clamp<Clock::duration>((now - started_) / 10, 5s, 10min)) return;
  logged_ = now;
  log::info(text_of(progress));
}

void ProgressDisplay::clear() noexcept {
  if (std::exchange(bar_shown_, false)) std::fputs(erase_line, stderr);
}

}  // namespace multibeam::cli
