#include "src/report/context.h"

#include <algorithm>
#include <cmath>

#include "src/cutout/track_patches.h"

namespace multibeam::report {
namespace {

constexpr int context_columns = 360;
constexpr int context_rows = 48;

struct Pictures {
  std::vector<cutout::PatchRequest> requests;
  std::vector<std::optional<Spectrogram>*> places;

  void add(const Panel& panel, const io::Candidate& row, double middle_hz, double half_width_hz,
           std::optional<Spectrogram>& place) {
    const Spectrogram& followed = panel.waterfall.value();
    // In a finer bin the tone would not stay for a whole spectrum.
    const double bin_hz = std::max({followed.column_hz(), std::sqrt(std::abs(row.drift_hz_s)),
                                    2 * half_width_hz / context_columns});
    requests.push_back({panel.input,
                        panel.beam,
                        {.track = {followed.time_s.middle(), middle_hz, 0},
                         .time_s = followed.time_s,
                         .bin_hz = bin_hz,
                         .half_width_hz = half_width_hz,
                         .tapered = true}});
    places.push_back(&place);
  }
};

void add_scans(Card& card, const io::Candidate& row, Pictures& pictures) {
  std::vector<Panel*> scans;
  Interval band_hz{HUGE_VAL, -HUGE_VAL};
  for (Panel& panel : card.panels) {
    if (!panel.waterfall || (panel.input == row.input && !panel.own)) continue;
    scans.push_back(&panel);
    const double reach_hz = panel.waterfall->frequency_hz.high +
                            std::abs(panel.drift_hz_s) * panel.waterfall->time_s.width() / 2;
    band_hz = {std::min(band_hz.low, panel.track_hz - reach_hz),
               std::max(band_hz.high, panel.track_hz + reach_hz)};
  }
  if (scans.size() < 2) return;
  card.middle_hz = band_hz.middle();
  for (Panel* panel : scans)
    pictures.add(*panel, row, band_hz.middle(), band_hz.width() / 2, panel->as_recorded);
}

// Wide enough to show a satellite's comb, whose teeth are a kilohertz apart.
void add_wide_view(Card& card, const io::Candidate& row, const io::InputRecord& input,
                   Pictures& pictures) {
  constexpr double least_half_width_hz = 2500;
  const double half_width_hz =
      std::min(std::max(least_half_width_hz, 5 * card.waterfall.value().frequency_hz.high),
               input.info.sample_rate_hz / 2);
  const auto own = std::ranges::find_if(card.panels, &Panel::own);
  if (half_width_hz > 2 * card.waterfall.value().frequency_hz.high) {
    pictures.add(*own, row, row.frequency_hz, half_width_hz, card.wide);
  }
}

}  // namespace

void draw_context(Contents& contents, cutout::InputFiles& files,
                  const std::function<void()>& poll) {
  Pictures pictures;
  for (Card& card : contents.cards) {
    const io::Candidate& row = contents.candidates[card.candidate];
    if (!card.waterfall || row.kind == io::Kind::autocorr) continue;
    add_scans(card, row, pictures);
    add_wide_view(card, row, contents.record.inputs[row.input], pictures);
  }
  cut_patches(pictures.requests, files, poll, [&](std::size_t index, const cutout::Patch& patch) {
    const Spectrogram full = patch.spectrogram(pictures.requests[index].sky);
    *pictures.places[index] = shrunk(full, 2 * context_columns, context_rows);
  });
}

}  // namespace multibeam::report
