#include "src/report/cards.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/error.h"
#include "io/kind_table.h"
#include "src/cutout/antennas.h"
#include "src/report/context.h"
#include "src/report/profiles.h"
#include "src/report/stamp_shelf.h"
#include "src/report/views.h"

namespace multibeam::report {
namespace {

struct Drawing {
  Card* card;
  std::size_t panel;
  SpectrogramRequest followed;
};

void draw(const Drawing& drawing, const cutout::Patch& patch, const Contents& contents,
          std::vector<int>& lit) {
  Card& card = *drawing.card;
  Panel& panel = card.panels[drawing.panel];
  const io::Candidate& candidate = contents.candidates[card.candidate];
  const io::InputRecord& input = contents.record.inputs[candidate.input];
  const Spectrogram followed = patch.spectrogram(drawing.followed);
  if (panel.own) {
    lit = lit_rows(candidate, input, followed);
    card.waterfall = shrunk(patch.spectrogram(as_recorded(drawing.followed)), 160, 100);
    draw_profile(candidate, input, followed, patch.zooms.empty() ? Zoom{} : patch.zooms[0], card);
  }
  panel.waterfall = shrunk(followed, followed.columns, 100);
  panel.spectrum =
      mean_spectrum(followed, panel.input == candidate.input ? lit : std::vector<int>{});
}

void draw_panels(Contents& contents, cutout::InputFiles& files, const std::function<void()>& poll) {
  // A candidate's own view comes first, since it says which spectra the others should show.
  std::array<std::vector<Drawing>, 2> drawings;
  std::array<std::vector<cutout::PatchRequest>, 2> requests;
  for (Card& card : contents.cards) {
    const io::Candidate& row = contents.candidates[card.candidate];
    for (cutout::PatchRequest& view : views_of(row, contents.record)) {
      const bool own = view.input == row.input && view.beam == row.beam;
      card.panels.push_back({view.input, view.beam, own});
      Panel& panel = card.panels.back();
      if (!channel_for(view, contents.record.inputs[view.input].info)) {
        panel.why_missing =
            view.sky.time_s.width() > 0 ? "outside the band" : "outside the recording";
        continue;
      }
      panel.why_missing = "recording not found";
      panel.track_hz = view.sky.track.at(view.sky.time_s.middle());
      panel.drift_hz_s = view.sky.track.drift_hz_s;
      drawings.at(own ? 0 : 1).push_back({&card, card.panels.size() - 1, view.sky});
      if (own) {  // it is drawn as it was recorded too
        view.sky.half_width_hz = as_recorded(view.sky).half_width_hz;
        view.sky.track.drift_hz_s = 0;
      }
      requests.at(own ? 0 : 1).push_back(view);
    }
  }
  std::vector<std::vector<int>> lit(contents.cards.size());
  for (const int round : {0, 1}) {
    cut_patches(requests.at(round), files, poll,
                [&](std::size_t index, const cutout::Patch& patch) {
                  const Drawing& drawing = drawings.at(round)[index];
                  draw(drawing, patch, contents, lit[drawing.card - contents.cards.data()]);
                });
  }
}

// Draws a card anew, from a stamp in place of its recording.
void draw_from_stamp(Card& card, const Contents& contents, const source::SourcePointer& stamp,
                     const std::function<void()>& poll) {
  const io::Candidate& row = contents.candidates[card.candidate];
  Contents alone{.record = {.inputs = {contents.record.inputs[row.input]}},
                 .candidates = {row},
                 .cards = {Card{}}};
  const io::RecordingInfo& info = alone.record.inputs[0].info = stamp->info;
  alone.candidates[0].input = 0;
  alone.candidates[0].channel = cutout::channel_of(info, row.frequency_hz, row.time_s).value_or(0);
  cutout::InputFiles files{alone.record, [&](int) { return cutout::InputFiles::Opened{stamp}; }};
  draw_panels(alone, files, poll);
  Card& drawn = alone.cards[0];
  drawn.candidate = card.candidate;
  for (Panel& panel : drawn.panels) panel.input = row.input;
  // The other scans' panels stay, in their places.
  auto own = drawn.panels.begin();
  for (Panel& panel : card.panels) {
    if (panel.input == row.input && own != drawn.panels.end()) panel = std::move(*own++);
  }
  drawn.panels = std::move(card.panels);
  card = std::move(drawn);
}

// From the recordings, or else from stamps in `folders`. Returns how many were drawn from those.
int draw_all(Contents& contents, cutout::InputFiles& files,
             const std::vector<std::filesystem::path>& folders, const std::function<void()>& poll) {
  draw_panels(contents, files, poll);
  std::optional<StampShelf> shelf;
  int from_stamps = 0;
  for (Card& card : contents.cards) {
    const io::Candidate& row = contents.candidates[card.candidate];
    const io::InputRecord& input = contents.record.inputs[row.input];
    if (card.waterfall || input.filterbank || input.overrides.beam_recipe) continue;
    if (!shelf) shelf.emplace(folders);
    const source::SourcePointer stamp = shelf->open(row, input.info);
    if (!stamp) continue;
    draw_from_stamp(card, contents, stamp, poll);
    ++from_stamps;
  }
  return from_stamps;
}

void measure_arrays(Contents& contents, cutout::InputFiles& files,
                    const std::function<void()>& poll) {
  std::vector<io::Detection> rows;
  rows.reserve(contents.cards.size());
  for (const Card& card : contents.cards) rows.push_back(contents.candidates[card.candidate]);
  auto next = contents.cards.begin();
  for (const auto& power : cutout::measure_in_array(rows, cutout::Beams::all, files, poll)) {
    Card& card = *next++;
    if (!power) continue;
    const std::vector<double>& noises = power.value().antenna_noises;
    const double noise = std::reduce(noises.begin(), noises.end());
    for (const double excess : power.value().beams) card.in_beams.push_back(excess / noise);
    std::ranges::transform(power.value().antennas, noises, std::back_inserter(card.in_antennas),
                           std::divides{});
  }
}

}  // namespace

bool can_be_drawn(const io::Candidate& row, const io::RunRecord& record) {
  if (row.input < 0 || row.input >= std::ssize(record.inputs)) return false;
  const io::KindTraits& traits = io::traits_of(row.kind);
  const double rate_hz = record.inputs[row.input].info.sample_rate_hz;
  const bool of_power = record.inputs[row.input].filterbank.has_value();
  const double finest_hz = rate_hz * (of_power ? 0x1p-37 : 0x1p-25);
  return (!of_power || io::is_summed_tone(row.kind)) &&
         std::isfinite(row.time_s + row.frequency_hz + row.drift_hz_s + row.duration_s) &&
         row.bandwidth_hz >= finest_hz && row.bandwidth_hz <= rate_hz &&
         (!traits.is_periodic || row.period_s > 0) && (traits.has_frequency || row.delay_s >= 0);
}

int draw_cards(Contents& contents, cutout::InputFiles& files,
               const std::vector<std::filesystem::path>& folders,
               const std::function<void()>& poll) {
  const int from_stamps = draw_all(contents, files, folders, poll);
  draw_context(contents, files, poll);
  measure_arrays(contents, files, poll);
  return from_stamps;
}

Card card_of(const io::Candidate& candidate, cutout::InputFiles& files,
             const std::vector<std::filesystem::path>& folders, const std::function<void()>& poll,
             bool with_context) {
  if (!can_be_drawn(candidate, files.record()))
    throw io::InputError{"this row has no track to draw"};
  Contents contents{.record = files.record(), .candidates = {candidate}, .cards = {Card{}}};
  draw_all(contents, files, folders, poll);
  if (with_context) draw_context(contents, files, poll);
  if (contents.cards[0].waterfall) return std::move(contents.cards[0]);
  const std::vector<std::string> causes = files.warnings();
  throw io::InputError{causes.empty() ? "this row lies outside its recording" : causes.front()};
}

}  // namespace multibeam::report
