#pragma once

#include <span>
#include <vector>

#include "src/sift/lead.h"
#include "src/tracks/parallel.h"

// What other scans and nights say about each lead. The leads come strongest first, and `off` holds
// the lasting lines of the OFF scans.
namespace multibeam::sift {

// Joins the leads that lie on one parabola, and flags those whose parabola meets a line in an OFF
// scan or at another pointing.
void follow_through_scans(std::span<Lead> leads, std::vector<Trace> off, const Pointings& pointings,
                          const tracks::Poll& poll);

// Joins the leads that have one pointing and one barycentric frequency.
void join_nights(std::span<Lead> leads, const Pointings& pointings);

// Flags the leads whose own frequency returns at another pointing.
void flag_returning(std::span<Lead> leads, std::span<const Trace> off, const Pointings& pointings);

}  // namespace multibeam::sift
