#pragma once

#include <compare>
#include <optional>
#include <string_view>

namespace multibeam::io {

// Geodetic, on WGS 84. East is positive.
struct Site {
  double latitude_deg = 0;
  double longitude_deg = 0;
  double height_m = 0;
  auto operator<=>(const Site&) const = default;
};

// A telescope's name, or "LAT,LON,HEIGHT_M". Throws InputError.
Site parse_site(std::string_view text);

// The same, but unset for any other text, such as a header may hold.
std::optional<Site> site_in(std::string_view text);

// To and from the telescope_id of a filterbank's header. Empty or unset if it is not known.
std::string_view telescope_name(int sigproc_id);
std::optional<int> sigproc_id_of(std::string_view name);

}  // namespace multibeam::io
