#pragma once

#include <functional>

#include "src/sift/barycentre.h"
#include "src/sift/signals.h"

// What observations that lie hours or months apart say about each other's lines.
namespace multibeam::sift {

// Of a row, if that is known.
using AtBarycentre = std::function<std::optional<SkyLine>(const Trace& row)>;

// Joins the signals that have one pointing and one barycentric frequency.
void join_nights(Signals& signals, const AtBarycentre& at_barycentre);

// Notes where a line's frequency and drift return at another pointing.
void find_returning_lines(Signals& signals);

}  // namespace multibeam::sift
