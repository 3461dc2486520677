#pragma once

#include <optional>

#include "src/tracks/index.h"

// Whether a detection in another beam, block or scan shows the signal of a row.
namespace multibeam::tracks {

// Of two periodic rows.
bool periods_agree(const Trace& a, const Trace& b);

// At the same time.
bool coincides(const Trace& row, const Trace& other);

// The same for two merged rows, such as those of two blocks that overlap.
bool coincides(const io::Detection& row, const io::Detection& other, double sample_rate_hz = 0);

// Where the row's drift leads. Returns the chi-square of the miss.
std::optional<double> follows(const Trace& row, const Trace& other);
Corridor corridor_ahead(const Trace& row, double beyond_s);

// A filterbank's wide line and a tone are not one, however well their tracks agree.
bool are_alike_in_width(const Trace& row, const Trace& other);

// At the row's own place. A line that wanders or pulses shows another drift each time.
bool may_be_stationary(const Trace& row);
bool stays_at(const Trace& row, const Trace& other);
Corridor corridor_in_place(const Trace& row, double beyond_s);

// From where the row's track ends, with any drift. A line that bends shows one tangent a block.
bool bends_into(const Trace& row, const Trace& other);
Corridor corridor_of_bends(const Trace& row);

// Whether two sightings of one signal are further apart than a stationary line can swing. A wide
// line swings no farther than one in the finest bin would.
bool has_moved_on(const Trace& row, const Trace& other, double finest_bin_hz);

}  // namespace multibeam::tracks
