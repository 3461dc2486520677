#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// The text of a hit table by turboSETI, seticore or BLISS.
namespace multibeam::io {

struct DatHit {
  double drift_hz_s = 0;
  double snr = 0;
  double frequency_hz = 0;
  // The columns freq_start and freq_end, which each program fills its way.
  double freq_start_hz = 0;
  double freq_end_hz = 0;
  auto operator<=>(const DatHit&) const = default;
};

struct DatScan {
  std::map<std::string, std::string, std::less<>> header;
  std::vector<DatHit> hits;

  [[nodiscard]] std::string text(const std::string& key) const;  // empty if it is absent
  [[nodiscard]] double number(const std::string& key) const;     // throws InputError
};

// Tables are often joined end to end, and turboSETI appends to one that exists. Each scan comes
// once, without the hits that a later table repeats. Throws InputError.
std::vector<DatScan> parse_dat_text(std::string_view text);

}  // namespace multibeam::io
