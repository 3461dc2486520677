#include "src/report/report.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "io/error.h"
#include "io/input_file.h"
#include "io/kind_table.h"
#include "io/output_file.h"
#include "io/protected_files.h"
#include "io/text.h"
#include "src/cutout/antennas.h"
#include "src/report/context.h"
#include "src/report/overview.h"
#include "src/report/profiles.h"
#include "src/report/stamp_shelf.h"
#include "src/report/views.h"
#include "src/sift/limits.h"

namespace multibeam::report {
namespace {

constexpr std::size_t most_listed_clean = 4000;
constexpr std::size_t most_listed_flagged = 2000;
constexpr std::size_t most_pictured_flagged = 4;

std::size_t first_flag(io::Flags flags) {
  std::size_t index = 0;
  while (!flags.contains(static_cast<io::Flag>(index))) ++index;
  return index;
}

// What the strongest detection covers, or as much of it as the average moment does.
io::FrequencyRange range_of(const io::Candidate& row, const io::InputRecord& input) {
  const double duration_s = io::strongest_duration_s(row, input);
  const double width_hz = row.bandwidth_hz + std::abs(row.drift_hz_s) * duration_s;
  const double share = std::min(duration_s / io::block_duration_s(input), 1.0);
  const double half_hz = width_hz * share > 0 ? width_hz * share / 2 : 0;
  return {row.frequency_hz - half_hz, row.frequency_hz + half_hz};
}

Contents read_contents(const std::filesystem::path& path) {
  const std::unique_ptr<io::TableReader> reader = io::open_candidates(path);
  Contents contents{.title = path.filename().string(), .record = reader->facts().record};
  using Ranked = std::multimap<std::int64_t, io::Candidate>;
  Ranked listed_clean, listed_flagged;
  std::vector<io::FrequencyRange> flagged;
  for (io::Candidate row; reader->read(row); row = {}) {
    const bool clean = row.flags.empty();
    // A spreadsheet may have put the rows in another order.
    Ranked& listed = clean ? listed_clean : listed_flagged;
    listed.emplace(row.rank, row);
    if (listed.size() > (clean ? most_listed_clean : most_listed_flagged))
      listed.erase(std::prev(listed.end()));
    ++contents.total;
    contents.clean += clean ? 1 : 0;
    contents.significant += row.stands_out() ? 1 : 0;
    contents.detections += row.detections;
    if (clean) continue;
    ++contents.caught.at(first_flag(row.flags));
    if (row.significance > 0 && io::traits_of(row.kind).has_frequency &&
        !contents.record.inputs.empty()) {
      flagged.push_back(range_of(row, contents.record.inputs[row.input]));
    }
  }
  contents.flagged_share =
      sift::share_in(io::FrequencyMask{std::move(flagged)}, sift::searched_band(contents.record));
  listed_clean.merge(listed_flagged);
  for (auto& [rank, row] : listed_clean) contents.candidates.push_back(std::move(row));
  return contents;
}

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

// The best by rank, and the strongest interference, which shows what the flags have caught.
void choose_cards(Contents& contents, std::size_t top) {
  std::size_t flagged = 0;
  for (std::size_t position = 0; position < contents.candidates.size(); ++position) {
    const io::Candidate& candidate = contents.candidates[position];
    flagged += candidate.flags.empty() ? 0 : 1;
    const bool example =
        !candidate.flags.empty() && flagged <= std::min(top, most_pictured_flagged);
    if ((position < top || example) && can_be_drawn(candidate, contents.record)) {
      contents.cards.push_back({.candidate = position});
    }
  }
}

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

void draw_cards(Contents& contents, cutout::InputFiles& files, const std::function<void()>& poll) {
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
  draw_cards(alone, files, poll);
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
  draw_cards(contents, files, poll);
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

Outcome write_report(const Request& request) {
  const std::string extension = io::lower_case(request.output.extension().string());
  if (extension != ".html" && extension != ".htm") {
    io::refuse_file(request.output, "a report is a web page; give it a name that ends in .html");
  }
  Contents contents = read_contents(request.candidates);
  std::vector<std::filesystem::path> folders = request.recording_folders;
  folders.push_back(request.candidates.parent_path());
  io::ProtectedFiles read{{request.candidates}};
  read.add(contents.record, folders);
  io::OutputFile file{request.output, request.overwrite};

  cutout::InputFiles files{contents.record, folders, "pictures", request.arrays};
  contents.bands = survey_bands(contents, files, request.poll);
  choose_cards(contents, request.top);
  const int from_stamps = draw_all(contents, files, folders, request.poll);
  draw_context(contents, files, request.poll);
  measure_arrays(contents, files, request.poll);
  contents.warnings = files.warnings();
  const auto is_pipe = [](const io::InputRecord& input) { return input.info.format == "pipe"; };
  if (from_stamps > 0) {
    contents.warnings.push_back("stamps stand in for " + io::counted(from_stamps, "candidate"));
  } else if (std::ranges::any_of(contents.record.inputs, is_pipe)) {
    contents.warnings.emplace_back(
        "to draw from a pipe's stamps, name their folder with `recording_folders`");
  }

  file.write(page_text(contents));
  file.commit();
  const auto pictured = std::ranges::count_if(
      contents.cards, [](const Card& card) { return card.waterfall.has_value(); });
  return {contents.candidates.size(), static_cast<std::size_t>(pictured), contents.warnings};
}

}  // namespace multibeam::report
