#include "src/device/profile.h"

namespace multibeam::device {

void Profile::add_uploads(const std::vector<TimeSpan>& uploads, std::vector<TimeSpan> computes) {
  using Seconds = std::chrono::duration<double>;
  std::ranges::sort(computes, {}, &TimeSpan::begin);
  std::vector<TimeSpan> busy;
  for (const TimeSpan& span : computes) {
    if (busy.empty() || span.begin > busy.back().end) busy.push_back(span);
    busy.back().end = std::max(busy.back().end, span.end);
  }
  for (const TimeSpan& upload : uploads) {
    upload_s += Seconds{upload.end - upload.begin}.count();
    auto span = std::ranges::upper_bound(busy, upload.begin, {}, &TimeSpan::end);
    for (; span != busy.end() && span->begin < upload.end; ++span) {
      hidden_upload_s +=
          Seconds{std::min(span->end, upload.end) - std::max(span->begin, upload.begin)}.count();
    }
  }
}

}  // namespace multibeam::device
