#pragma once

// The chosen numbers by which a signal is followed between scans, nights and channels.
namespace multibeam::tracks {

// That a signal's own sighting falls outside its gate.
inline constexpr double chance_of_missed_link = 1e-4;
// That another line falls inside it. Of 100 signals from the sky, one may be lost this way.
inline constexpr double chance_of_false_link = 0.01;
// That a second look finds what is not there, or that unrelated lines pass for kin. These are
// lower, since each alone can flag a clean candidate.
inline constexpr double chance_of_false_look = 1e-4;
inline constexpr double chance_of_false_kin = 2e-3;

// A line that sags by many bins in one block is not found as a straight one. This is the spread.
inline constexpr double usual_sag_bins = 1;
// In a brief block that would allow any curvature. Beyond this one a parabola soon fails.
inline constexpr double steepest_curvature_hz_s2 = 1e-3;
// The Earth's rotation, at 8 GHz. A second look cannot afford the trials of a wider range.
inline constexpr double sky_curvature_hz_s2 = 6e-5;
// The Earth's rotation leaves a parabola by several hertz in this time.
inline constexpr double longest_parabola_s = 3600;

// Between two measurements of one signal: noise, a bin's edge and scintillation together.
inline constexpr double most_fading = 5;
// A sidelobe of a dish passes less than this of a source to another pointing.
inline constexpr double strongest_sidelobe = 0.05;
// A beam ends where it keeps this share of a source's power. A small array's sidelobes come near
// it.
inline constexpr double beam_edge_share = 0.5;
// Noise alone makes one faint source in a thousand look this incoherent.
inline constexpr double least_incoherent_sigmas = 3;
// Where a file gives no width. Most telescopes' beams are narrower.
inline constexpr double usual_beam_width_deg = 1;

}  // namespace multibeam::tracks
