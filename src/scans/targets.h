#pragma once

#include <string>
#include <string_view>

#include "io/detection.h"

// What tells one target from another: its place and its name.
namespace multibeam::scans {

// A direction. NaN if it is not known.
struct Position {
  double ra_deg = io::not_applicable;
  double dec_deg = io::not_applicable;
};

// A telescope returns to a target this closely, and its OFF scans lie farther away.
inline constexpr double same_target_deg = 0.1;

double separation_deg(Position a, Position b);

// For comparing.
std::string plain_name(std::string_view source_name);

// As Green Bank and Parkes have marked their OFF scans.
bool is_named_off(std::string_view source_name);

}  // namespace multibeam::scans
