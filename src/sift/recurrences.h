#pragma once

#include <optional>

#include "src/sift/event.h"

// When an event is the signal of an earlier or a later one. docs/sift.md explains the rules.
namespace multibeam::sift {

// Where a signal may be taken up again, before or after the event.
Corridor sequel_corridor(const Event& event);

// If `other` takes up the event's signal: how poorly, from 0 for a seamless join.
std::optional<double> sequel_mismatch(const Event& event, const Event& other);

// Whether another block or scan holds the same straight tone.
bool runs_straight_into(const Event& carrier, const Event& other);

// Where the event's signal would be in another scan.
Corridor other_scan_corridor(const Event& event);

// Whether `other`, in another scan, is the signal that `guide` points to.
bool recurs(const Event& guide, const Event& other);

}  // namespace multibeam::sift
