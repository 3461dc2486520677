#pragma once

#include <span>
#include <vector>

#include "src/sift/lead.h"
#include "src/sift/workers.h"

// What other scans and nights say about each lead. The leads come strongest first, and `off` holds
// the lasting lines of the OFF scans.
namespace multibeam::sift {

// Joins the leads that lie on one parabola, and flags those whose parabola meets a line in an OFF
// scan or at another pointing.
void follow_through_scans(std::span<Lead> leads, std::vector<Event> off, const Feeds& feeds,
                          const Workers& workers);

// Joins the leads that have one pointing and one barycentric frequency.
void join_nights(std::span<Lead> leads, const Feeds& feeds);

// Flags the leads whose own frequency returns at another pointing.
void flag_returning(std::span<Lead> leads, std::span<const Event> off, const Feeds& feeds);

}  // namespace multibeam::sift
