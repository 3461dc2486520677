#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "io/detection.h"
#include "io/settings/settings.h"

// What each kind of detection is like. Code that handles rows of any kind asks here, and names
// none.
namespace multibeam::io {

// What a row's time_s and duration_s stand for.
enum class Extent : std::uint8_t {
  spectrum,  // one spectrum
  moments,   // a few spectra, and the time between them
  crossing,  // a source's passage through the beam, which peaks at time_s
  sum        // all the time that was added up; the signal may fill any part of it
};

// The distribution that noise gives a row's power. src/statistics/tails.h has each.
enum class Tail : std::uint8_t { share_of_spectrum, echo, bump, share_of_window, triplet, sum };

struct KindTraits {
  Extent extent = Extent::spectrum;
  Tail tail = Tail::sum;
  bool has_frequency = true;  // otherwise it fills the band, and delay_s places it
  bool is_tone = false;       // its power is that of a narrow line, so it has a flux
  bool is_periodic = false;
  // The power above the noise, in units of the noise.
  double (*excess)(const Detection&) = [](const Detection& row) { return row.power - 1; };
  // What orders the rows of this kind.
  double (*strength)(const Detection&) = [](const Detection& row) { return row.power; };
  // The row over the threshold that it had to pass. Null where the threshold is not stored.
  double (*margin)(const Detection&, const Settings&) = nullptr;
};

// In the order of Kind.
inline constexpr std::array<KindTraits, all_kinds.size()> kind_table{
    KindTraits{.extent = Extent::spectrum,
               .tail = Tail::share_of_spectrum,
               .is_tone = true,
               .margin = [](const Detection& spike,
                            const Settings& limits) { return spike.power / limits.spike_thresh; }},
    KindTraits{
        .extent = Extent::spectrum,
        .tail = Tail::echo,
        .has_frequency = false,
        .margin = [](const Detection& echo,
                     const Settings& limits) { return echo.power / limits.autocorr_thresh; }},
    KindTraits{.extent = Extent::crossing,
               .tail = Tail::bump,
               .excess =
                   [](const Detection& fit) {
                     return fit.power / (fit.mean_power > 0 ? fit.mean_power : 1);
                   },
               // Of a Gaussian's many fits, the highest peak is seldom the one at the right time.
               .strength = [](const Detection& fit) { return fit.null_chisqr / fit.chisqr; },
               .margin =
                   [](const Detection& fit, const Settings& limits) {
                     return std::min({fit.power / fit.mean_power / limits.gauss_peak_power_thresh,
                                      limits.gauss_chi_sq_thresh / fit.chisqr,
                                      fit.null_chisqr / limits.gauss_null_chi_sq_thresh});
                   }},
    KindTraits{
        .extent = Extent::sum,
        .tail = Tail::share_of_window,
        .is_periodic = true,
        .excess = [](const Detection& fold) { return fold.power; },
        .strength = [](const Detection& fold) { return fold.snr / fold.thresh; },
        .margin = [](const Detection& fold, const Settings&) { return fold.snr / fold.thresh; }},
    KindTraits{.extent = Extent::moments, .tail = Tail::triplet, .is_periodic = true},
    KindTraits{.extent = Extent::sum, .tail = Tail::sum, .is_tone = true}};

constexpr const KindTraits& traits_of(Kind kind) { return kind_table[index_of(kind)]; }

// A tone that was added up along its track.
constexpr bool is_summed_tone(Kind kind) {
  return traits_of(kind).is_tone && traits_of(kind).extent == Extent::sum;
}

inline double excess_of(const Detection& row) { return traits_of(row.kind).excess(row); }

// Comparable within a kind. 0 for a row that lacks what it takes.
inline double strength_of(const Detection& row) {
  const double strength = traits_of(row.kind).strength(row);
  return std::isnan(strength) ? 0 : strength;
}

// How many pulses a periodic row holds.
inline double pulses_in(const Detection& row) {
  return row.snr > 0 && row.power > 0 ? std::pow(row.snr / row.power, 2) : 3;
}

}  // namespace multibeam::io
