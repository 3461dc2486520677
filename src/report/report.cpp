#include "src/report/report.h"

#include <algorithm>
#include <map>

#include "io/output_file.h"
#include "io/protected_files.h"
#include "io/text.h"
#include "src/report/cards.h"
#include "src/report/json.h"
#include "src/report/overview.h"
#include "src/report/page.h"
#include "src/sift/limits.h"

namespace multibeam::report {
namespace {

constexpr std::string_view report_markup =
#include "embedded/src/report/report.html.inc"
    ;
constexpr std::string_view report_script =
#include "embedded/src/report/report.js.inc"
    ;

constexpr std::size_t most_listed_clean = 4000;
constexpr std::size_t most_listed_flagged = 2000;
constexpr std::size_t most_pictured_flagged = 4;

Contents read_contents(const std::filesystem::path& path) {
  const std::unique_ptr<io::TableReader> reader = io::open_candidates(path);
  Contents contents{.title = path.filename().string(), .record = reader->facts().record};
  using Ranked = std::multimap<std::int64_t, io::Candidate>;
  Ranked listed_clean, listed_flagged;
  sift::FlaggedBand flagged{contents.record};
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
    if (!clean) ++contents.caught.at(row.flags.first());
    flagged.add(row);
  }
  contents.flagged_share = flagged.share();
  listed_clean.merge(listed_flagged);
  for (auto& [rank, row] : listed_clean) contents.candidates.push_back(std::move(row));
  return contents;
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

}  // namespace

Outcome write_report(const Request& request) {
  require_page_name(request.output);
  Contents contents = read_contents(request.candidates);
  std::vector<std::filesystem::path> folders = request.recording_folders;
  folders.push_back(request.candidates.parent_path());
  io::ProtectedFiles read{{request.candidates}};
  read.add(contents.record, folders);
  io::OutputFile file{request.output, request.overwrite};

  cutout::InputFiles files{contents.record, folders, "pictures", request.arrays};
  contents.bands = survey_bands(contents, files, request.poll);
  choose_cards(contents, request.top);
  const int from_stamps = draw_cards(contents, files, folders, request.poll);
  contents.warnings = files.warnings();
  const auto is_pipe = [](const io::InputRecord& input) {
    return input.info.format == io::pipe_format;
  };
  if (from_stamps > 0) {
    contents.warnings.push_back("stamps stand in for " + io::counted(from_stamps, "candidate"));
  } else if (std::ranges::any_of(contents.record.inputs, is_pipe)) {
    contents.warnings.emplace_back(
        "to draw from a pipe's stamps, name their folder with `recording_folders`");
  }

  file.write(page_text({report_markup, report_script}, json_of(contents)));
  file.commit();
  const auto pictured = std::ranges::count_if(
      contents.cards, [](const Card& card) { return card.waterfall.has_value(); });
  return {contents.candidates.size(), static_cast<std::size_t>(pictured), contents.warnings};
}

}  // namespace multibeam::report
