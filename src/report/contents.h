#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/results/candidates.h"
#include "src/cutout/spectrogram.h"

// Everything that a report shows, before it becomes a page.
namespace multibeam::report {

using cutout::Interval;
using cutout::Spectrogram;
using cutout::SpectrogramRequest;
using cutout::Zoom;

// Evenly spaced values, each in the middle of its share of `x`.
struct Curve {
  Interval x;
  std::vector<float> y;
};

// One beam of one scan, along a candidate's track with the drift removed.
struct Panel {
  int input = 0;
  int beam = 0;
  bool own = false;                      // where the candidate's strongest detection is
  double track_hz = io::not_applicable;  // on the sky, at the middle time
  double drift_hz_s = 0;                 // of the track there
  std::optional<Spectrogram> waterfall;
  std::optional<Spectrogram> as_recorded;  // from Card::middle_hz, if there are several scans
  Curve spectrum;
  std::string why_missing;
};

struct Card {
  std::size_t candidate = 0;  // position in Contents::candidates
  // As recorded, with frequencies counted from the candidate's.
  std::optional<Spectrogram> waterfall;
  std::optional<Spectrogram> wide;  // the same, far enough to show its neighbours
  std::vector<Panel> panels;
  double middle_hz = 0;  // of the track through all the panels
  // Power against phase for a pulse, delay for an autocorrelation, and time for the other kinds.
  Curve profile;
  Curve fit;  // of a Gaussian
  // Of an array: the excess power along the track, over the noise of each.
  std::vector<double> in_beams, in_antennas;
};

// Channels that join up, at one tuning.
struct Band {
  int input = 0;
  int beam = 0;
  Interval frequency_hz;  // on the sky
  std::optional<Spectrogram> waterfall;
};

struct Contents {
  std::string title;
  io::RunRecord record;
  std::int64_t total = 0;  // of the file, which may hold more than the page
  std::int64_t clean = 0;
  std::int64_t significant = 0;
  std::int64_t detections = 0;
  // How many candidates go to each flag, if one with several goes to the first.
  std::array<std::int64_t, io::flag_names.size()> caught{};
  double flagged_share = 0;  // of the band, under flagged candidates that noise would not give
  std::vector<io::Candidate> candidates;
  std::vector<Band> bands;
  std::vector<Card> cards;
  std::vector<std::string> warnings;
};

}  // namespace multibeam::report
