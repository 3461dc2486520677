#pragma once

#include "src/sift/event.h"

// When two events at one time are one signal. docs/sift.md explains the rules.
namespace multibeam::sift {

// How far a drift measured over this time and at this resolution may be from the truth.
double drift_error_hz_s(double bandwidth_hz, double duration_s);

// Two events can explain or coincide with each other only if their surroundings touch.
Corridor surroundings(const Event& event);

// Whether `weak` is what the signal of `strong` would look like to another detector, FFT length,
// drift rate or polarisation of the same beam.
bool explains(const Event& strong, const Event& weak);

// A triplet, or a fold of only a few periods, can pass on the moment in which it crosses a line.
// This is whether `line` is bright enough for that.
bool has_few_periods(const Event& event);
bool lights_up(const Event& line, const Event& fold);

// Where the sidebands of a strong line could be, and whether `weak` could be a faint one.
Corridor sideband_corridor(const Event& line);
bool could_be_sideband(const Event& line, const Event& weak);

// The sum of the excess powers along a carrier's track, and how much of it comes from a spike on
// that track or a stronger carrier across it.
double summed_power(const Event& carrier);
double power_lent(const Event& lender, const Event& carrier);

// Whether two beams show the same signal at the same time.
bool coincide(const Event& a, const Event& b);

// Whether `image`, already mirrored back, is a weaker copy of `line`.
bool mirrors(const Event& line, const Event& image);

// Whether two carriers cross at a shallow angle, and lie close in the middle of their block.
bool tangled(const Event& a, const Event& b);

}  // namespace multibeam::sift
