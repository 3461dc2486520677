#pragma once

#include <cstddef>

// Every chosen number by which two detections are taken for one signal, or a signal is flagged for
// what is seen elsewhere. docs/sameness.md describes the model that uses them.
namespace multibeam::tracks {

// ---- Leakage ----

// Two detections of one tone may each lie half a bin off it, and be a step of drift apart.
inline constexpr double main_lobe_bins = 1.5;
// With no window, a tone's sidelobes stay under this over the squared distance in bins.
inline constexpr double sidelobe_share = 0.15;
// A tone between two bins shows only about half of the power that it leaks.
inline constexpr double scalloping_margin = 2;
// What a line that was taken out may leave in the samples: the default of strong_line_thresh.
inline constexpr double leftover_excess = 30;
// Noise adds this much to one of a line's thousands of copies about once in 10,000 blocks.
inline constexpr double luckiest_sigmas = 5.5;
// A signal that gives a detection less than this of its power was not needed to bring it about.
inline constexpr double least_share = 0.15;

// ---- Steadiness ----

// A carrier's steadiness is its median part over its mean, of this many parts.
inline constexpr int steadiness_parts = 8;
// Noise takes a faint tone under the first in 2 cases of 100, and next to never under the second.
inline constexpr float least_steady = 0.7F;
inline constexpr float least_lasting = 0.5F;

// ---- The gate ----

// A signal's own sighting falls outside so many errors once in 10,000 times.
inline constexpr double gate_errors = 4.292;
// That another line falls inside it. Of 100 signals from the sky, one may be lost this way.
inline constexpr double chance_of_false_link = 0.01;
// A brief spectrum would allow any drift. No preset searches beyond this.
inline constexpr double vaguest_drift_hz_s = 25;
// After this many of its own durations, a track's gate has grown to tens of bins.
inline constexpr double longest_gap_durations = 8;
// Beacons and radars repeat within this time.
inline constexpr double longest_pause_s = 10;
// How far a line may swing that is too faint to be traced, and so passes for a straight one.
inline constexpr double swing_bins = 16;
// A free-running oscillator at L band keeps its frequency to about this, from scan to scan.
inline constexpr double farthest_hop_hz = 2000;
// So many lines on each side show how crowded a stretch of the band is.
inline constexpr std::ptrdiff_t neighbour_lines = 16;
// A fold also finds a train at up to this multiple of its period, or of half of that.
inline constexpr int highest_harmonic = 4;
// Beyond this share of a period, an error would let most periods agree.
inline constexpr double vaguest_period_share = 0.1;

// ---- Curvature ----

// A line may sag by a bin unnoticed, which in a brief block would allow any curvature. Beyond this
// one a parabola soon fails.
inline constexpr double steepest_curvature_hz_s2 = 1e-3;
// The Earth's rotation, at 8 GHz. A second look cannot afford the trials of a wider range.
inline constexpr double sky_curvature_hz_s2 = 6e-5;
// The Earth's rotation leaves a parabola by several hertz in this time.
inline constexpr double longest_parabola_s = 3600;

// ---- Related lines and other places ----

// That a second look finds what is not there, or that unrelated lines pass for one clock's. It is
// lower than a link's, since it alone can flag a clean candidate.
inline constexpr double chance_of_false_look = 1e-4;
// Bursts that are this share of the band apart are not the sidelobes of one.
inline constexpr double broadband_share = 0.125;
// Separate signals do not come by the dozen at one drift or in one moment. Sidebands do.
inline constexpr int fewest_in_a_crowd = 24;
// Nor do so many keep even steps, or one drift in proportion to frequency.
inline constexpr int fewest_teeth = 8;
// Tones that test a search are planted in steps too, but nearer its threshold than this.
inline constexpr double strong_sigmas = 20;
// Two tones may cross by chance, but not this many others at one place.
inline constexpr int fewest_in_a_tangle = 3;
// Sidebands are this much fainter than their line, and near the threshold: brighter teeth deserve
// candidates of their own. They are sought over the audio band.
inline constexpr double strongest_sideband = 1.0 / 300;
inline constexpr double brightest_sideband = 2;
inline constexpr double farthest_sideband_bins = 8192;
// A receiver's image is at most this strong. Two equal lines are a modulated signal.
inline constexpr double strongest_image = 0.5;
// Between two measurements of one signal: noise, a bin's edge and scintillation together.
inline constexpr double most_fading = 5;
// A sidelobe of a dish passes less than this of a source to another pointing.
inline constexpr double strongest_sidelobe = 0.05;
// A beam ends where it keeps this share of a source's power. A small array's sidelobes come near
// it.
inline constexpr double beam_edge_share = 0.5;
// Noise alone makes one faint source in a thousand look this incoherent.
inline constexpr double least_incoherent_sigmas = 3;
// A candidate's surroundings: about the width of one radio service's band.
inline constexpr double surroundings_hz = 1e6;
// They would give it anyway, if a wrong choice of ON scans finds so many as good there.
inline constexpr double crowd_events = 1.5;
// Among many lines, those that run through several scans are kept until so many may be false.
inline constexpr double most_false_events = 4;
// Where a file gives no width. Most telescopes' beams are narrower.
inline constexpr double usual_beam_width_deg = 1;

}  // namespace multibeam::tracks
