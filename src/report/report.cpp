#include "src/report/report.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "io/input_file.h"
#include "io/output_file.h"
#include "io/text.h"
#include "src/cutout/power_patch.h"
#include "src/report/overview.h"
#include "src/report/profiles.h"
#include "src/report/views.h"

namespace multibeam::report {
namespace {

constexpr std::size_t most_listed_clean = 4000;
constexpr std::size_t most_listed_flagged = 2000;
constexpr std::size_t most_pictured_flagged = 4;

Contents read_contents(const std::filesystem::path& path) {
  const std::unique_ptr<io::TableReader> reader = io::open_candidates(path);
  Contents contents{.title = path.filename().string(), .record = reader->facts().record};
  for (io::Candidate row; reader->read(row); row = {}) {
    const bool clean = row.flags.empty();
    const auto earlier =
        static_cast<std::size_t>(clean ? contents.clean : contents.total - contents.clean);
    if (earlier < (clean ? most_listed_clean : most_listed_flagged))
      contents.candidates.push_back(row);
    ++contents.total;
    contents.clean += clean ? 1 : 0;
    contents.significant += row.stands_out() ? 1 : 0;
    contents.detections += row.detections;
  }
  std::ranges::sort(contents.candidates, {}, &io::Candidate::rank);
  return contents;
}

bool can_be_drawn(const io::Candidate& row, const io::RunRecord& record) {
  if (row.input < 0 || row.input >= std::ssize(record.inputs)) return false;
  const bool periodic = row.kind == io::Kind::pulse || row.kind == io::Kind::triplet;
  const double rate_hz = record.inputs[row.input].info.sample_rate_hz;
  const bool of_power = record.inputs[row.input].filterbank.has_value();
  const double finest_hz = rate_hz * (of_power ? 0x1p-37 : 0x1p-25);
  return (!of_power || row.kind == io::Kind::carrier) &&
         std::isfinite(row.time_s + row.frequency_hz + row.drift_hz_s + row.duration_s) &&
         row.bandwidth_hz >= finest_hz && row.bandwidth_hz <= rate_hz &&
         (!periodic || row.period_s > 0) && (row.kind != io::Kind::autocorr || row.delay_s >= 0);
}

// The best by rank, and the strongest interference, which shows what the flags have caught.
void choose_portraits(Contents& contents, std::size_t top) {
  std::size_t flagged = 0;
  for (std::size_t position = 0; position < contents.candidates.size(); ++position) {
    const io::Candidate& candidate = contents.candidates[position];
    flagged += candidate.flags.empty() ? 0 : 1;
    const bool example =
        !candidate.flags.empty() && flagged <= std::min(top, most_pictured_flagged);
    if ((position < top || example) && can_be_drawn(candidate, contents.record)) {
      contents.portraits.push_back({.candidate = position});
    }
  }
}

struct Sitting {
  Portrait* portrait;
  std::size_t panel;
  View view;
};

void draw(const Sitting& sitting, const SpectrogramRequest& request, const Contents& contents,
          const std::function<Spectrogram(const SpectrogramRequest&)>& cut, const Zoom& zoom,
          std::vector<int>& lit) {
  Portrait& portrait = *sitting.portrait;
  Panel& panel = portrait.panels[sitting.panel];
  const io::Candidate& candidate = contents.candidates[portrait.candidate];
  const io::InputRecord& input = contents.record.inputs[candidate.input];
  const Spectrogram followed = cut(request);
  if (panel.own) {
    lit = lit_rows(candidate, input, followed);
    portrait.waterfall = shrunk(cut(as_recorded(request)), 160, 100);
    draw_profile(candidate, input, followed, zoom, portrait);
  }
  panel.waterfall = shrunk(followed, followed.columns, 100);
  panel.spectrum =
      mean_spectrum(followed, panel.input == candidate.input ? lit : std::vector<int>{});
}

// All views of one stream are made from one reading of it.
void draw_portraits(Contents& contents, Shelf& shelf, const std::function<void()>& poll) {
  // A candidate's own view comes first, since it says which spectra the others should show.
  std::map<std::tuple<bool, int, int, int, double>, std::vector<Sitting>> streams;
  for (Portrait& portrait : contents.portraits) {
    for (View& view : views_of(contents.candidates[portrait.candidate], contents.record)) {
      portrait.panels.push_back(view.panel);
      if (!view.request) continue;
      portrait.panels.back().why_missing = "recording not found";
      streams[{!view.panel.own, view.panel.input, view.panel.beam, view.channel,
               view.tuning_offset_hz}]
          .push_back({&portrait, portrait.panels.size() - 1, std::move(view)});
    }
  }
  std::map<const Portrait*, std::vector<int>> lit;
  for (const auto& [key, sittings] : streams) {
    const auto& [other, input, beam, channel, tuning_offset_hz] = key;
    const Shelf::Opened& opened = shelf.open(input);
    if (opened.filterbank) {
      const double zero_hz = contents.record.inputs[input].info.center_frequency_hz[channel];
      const auto cut = [&](SpectrogramRequest request) {
        request.track.frequency_hz += zero_hz;
        return cutout::spectrogram(*opened.filterbank, request, poll);
      };
      for (const Sitting& sitting : sittings) {
        if (!sitting.view.request) continue;
        draw(sitting, *sitting.view.request, contents, cut, {}, lit[sitting.portrait]);
      }
    }
    io::Recording* recording = opened.recording.get();
    if (recording == nullptr) continue;
    std::vector<std::vector<Zoom>> zooms(sittings.size());
    for (int polarization = 0; polarization < recording->info().polarizations; ++polarization) {
      std::vector<std::size_t> wanted;
      std::vector<ZoomRequest> requests;
      for (std::size_t each = 0; each < sittings.size(); ++each) {
        const View& view = sittings[each].view;
        if (!view.request || std::ranges::count(view.polarizations, polarization) == 0) continue;
        wanted.push_back(each);
        requests.push_back(zoom_for(*view.request, view.panel.own));
      }
      std::vector<Zoom> made = cutout::zoom_in(
          {recording, {beam, polarization, channel}, tuning_offset_hz}, requests, poll);
      for (std::size_t i = 0; i < made.size(); ++i) zooms[wanted[i]].push_back(std::move(made[i]));
    }
    for (std::size_t each = 0; each < sittings.size(); ++each) {
      const Sitting& sitting = sittings[each];
      if (!sitting.view.request) continue;
      const auto cut = [&](const SpectrogramRequest& request) {
        return spectrogram(zooms[each], request);
      };
      draw(sitting, *sitting.view.request, contents, cut, zooms[each].front(),
           lit[sitting.portrait]);
    }
  }
}

}  // namespace

Outcome write_report(const Request& request) {
  const std::string extension = io::lower_case(request.output.extension().string());
  if (extension != ".html" && extension != ".htm") {
    io::refuse_file(request.output, "a report is a web page; give it a name that ends in .html");
  }
  io::require_distinct(request.candidates, request.output);
  Contents contents = read_contents(request.candidates);
  io::OutputFile file{request.output, request.overwrite};

  std::vector<std::filesystem::path> folders = request.recording_folders;
  folders.push_back(request.candidates.parent_path());
  Shelf shelf{contents.record, folders};
  contents.bands = survey_bands(contents, shelf, request.poll);
  choose_portraits(contents, request.top);
  draw_portraits(contents, shelf, request.poll);
  contents.warnings = shelf.warnings();

  file.write(page_text(contents));
  file.commit();
  const auto pictured = std::ranges::count_if(
      contents.portraits, [](const Portrait& portrait) { return portrait.waterfall.has_value(); });
  return {contents.candidates.size(), static_cast<std::size_t>(pictured), contents.warnings};
}

}  // namespace multibeam::report
