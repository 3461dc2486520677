#include "io/results/candidates.h"

#include "io/input_file.h"
#include "io/results/results.h"
#include "io/results/table.h"

namespace multibeam::io {
namespace {

Column flags_column() {
  const auto get = [](const Detection& row) {
    return static_cast<const Candidate&>(row).flags.text();
  };
  const auto set = [](Detection& row, std::string_view names) {
    static_cast<Candidate&>(row).flags = Flags::from_text(names);
  };
  return {.name = "flags", .type = Column::Type::text, .bytes = 56, .text = get, .set_text = set};
}

TableLayout make_layout() {
  TableLayout layout{"candidates", {number_column<Candidate, &Candidate::rank>("rank", true)}};
  const std::vector<Column>& shared = detection_layout().columns;
  layout.columns.insert(layout.columns.end(), shared.begin(), shared.end());
  layout.columns.insert(
      layout.columns.end(),
      {number_column<Candidate, &Candidate::beams>("beams"),
       number_column<Candidate, &Candidate::detections>("detections"),
       number_column<Candidate, &Candidate::false_alarms>("false_alarms"),
       number_column<Candidate, &Candidate::significance>("significance"), flags_column()});
  return layout;
}

}  // namespace

const TableLayout& candidate_layout() {
  static const TableLayout layout = make_layout();
  return layout;
}

bool holds_candidates(const std::filesystem::path& path) {
  return is_result(path) &&
         open_table(path, detection_layout())->facts().name == candidate_layout().name;
}

std::unique_ptr<TableReader> open_candidates(const std::filesystem::path& path) {
  if (open_table(path, detection_layout())->facts().name != candidate_layout().name) {
    refuse_file(path, "holds detections, not candidates; pass it through `multibeam sift` first");
  }
  return open_table(path, candidate_layout());
}

CandidateList read_candidates(const std::filesystem::path& path) {
  const std::unique_ptr<TableReader> reader = open_candidates(path);
  CandidateList list{.record = reader->facts().record};
  for (Candidate row; reader->read(row); row = {}) list.candidates.push_back(row);
  return list;
}

}  // namespace multibeam::io
