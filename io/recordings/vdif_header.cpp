#include "io/recordings/vdif_header.h"

#include <erfa.h>

#include <algorithm>
#include <cstring>

namespace multibeam::io {
namespace {

double leap_seconds_at(UtcTime time) {
  const std::chrono::year_month_day day{std::chrono::floor<std::chrono::days>(time)};
  double seconds = 0;
  eraDat(int{day.year()}, static_cast<int>(unsigned{day.month()}),
         static_cast<int>(unsigned{day.day()}), 0, &seconds);
  return seconds;
}

}  // namespace

std::optional<VdifHeader> VdifHeader::read(const InputFile& file, std::int64_t offset) {
  return parse(file.read_up_to(offset, sizeof words_));
}

std::optional<VdifHeader> VdifHeader::parse(std::string_view bytes) {
  VdifHeader header;
  std::memcpy(header.words_.data(), bytes.data(), std::min(bytes.size(), sizeof words_));
  return std::ssize(bytes) >= header.bytes() ? std::optional{header} : std::nullopt;
}

bool VdifHeader::is_like(const VdifHeader& other) const {
  constexpr std::uint32_t all_but_thread = 0xFC00FFFF;
  return bytes() == other.bytes() && epoch() == other.epoch() && words_[2] == other.words_[2] &&
         ((words_[3] ^ other.words_[3]) & all_but_thread) == 0 &&
         sample_rate_hz() == other.sample_rate_hz();
}

// The field is the width of the band.
double VdifHeader::sample_rate_hz() const {
  if (extension() != 1 && extension() != 3) return 0;
  return static_cast<double>(field(4, 0, 23)) * (field(4, 23, 1) != 0 ? 1e6 : 1e3) *
         (is_complex() ? 1 : 2);
}

// Its seconds count the leap seconds since the epoch.
std::optional<UtcTime> VdifHeader::time_of(std::int64_t second) const {
  const auto start = time_from_date(2000 + epoch() / 2, 1 + epoch() % 2 * 6, 1);
  const auto late = start ? time_after(*start, static_cast<double>(second)) : std::nullopt;
  if (!start || !late) return std::nullopt;
  return time_after(*late, leap_seconds_at(*start) - leap_seconds_at(*late));
}

}  // namespace multibeam::io
