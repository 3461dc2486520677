#include "io/results/results.h"

#include "io/protected_files.h"
#include "io/results/candidates.h"

namespace multibeam::io {
namespace {

// Hands each row to `take`, and returns the best signals. A Candidate serves either layout.
BestSignals read_rows(TableReader& reader, Completion complete, const auto& take) {
  for (Candidate row; reader.read(row); row = {}) {
    if (complete != nullptr) complete(row, reader.record());
    take(row);
  }
  BestSignals best = reader.best();
  for (std::optional<Detection>& row : best) {
    if (row && complete != nullptr) complete(*row, reader.record());
  }
  return best;
}

}  // namespace

std::unique_ptr<TableWriter> create_result(const std::filesystem::path& path,
                                           const RunRecord& record, bool overwrite) {
  return create_table(path, detection_layout(), record, overwrite);
}

Result read_result(TableReader& reader, Completion complete) {
  Result result{.record = reader.record()};
  result.best = read_rows(reader, complete,
                          [&](Detection& row) { result.detections.push_back(std::move(row)); });
  return result;
}

Result read_result(const std::filesystem::path& path, Completion complete) {
  return read_result(*open_table(path), complete);
}

void write_result(const std::filesystem::path& path, const Result& result, bool overwrite) {
  const std::unique_ptr<TableWriter> writer = create_result(path, result.record, overwrite);
  writer->add(result.detections);
  writer->finish(result.record, result.best);
}

std::vector<std::string> convert_results(const std::vector<std::filesystem::path>& inputs,
                                         const std::filesystem::path& output, bool overwrite,
                                         Completion complete) {
  const ProtectedFiles read{inputs};
  std::vector<std::string> warnings;
  const bool of_candidates = inputs.size() == 1 && holds_candidates(inputs.front());
  const auto reader =
      of_candidates ? open_candidates(inputs.front()) : open_results(inputs, warnings);
  const auto writer = create_table(output, of_candidates ? candidate_layout() : detection_layout(),
                                   reader->record(), overwrite);
  const BestSignals best =
      read_rows(*reader, complete, [&](const Detection& row) { writer->add(row); });
  writer->finish(reader->record(), best);
  return warnings;
}

}  // namespace multibeam::io
