#include "io/results/results.h"

#include "io/results/candidates.h"

namespace multibeam::io {

std::unique_ptr<TableWriter> create_result(const std::filesystem::path& path,
                                           const RunRecord& record, bool overwrite) {
  return create_table(path, detection_layout(), record, overwrite);
}

Result read_result(TableReader& reader) {
  Result result{.record = reader.record(), .best = reader.best()};
  for (Detection row; reader.read(row); row = {}) result.detections.push_back(std::move(row));
  return result;
}

Result read_result(const std::filesystem::path& path) { return read_result(*open_table(path)); }

void write_result(const std::filesystem::path& path, const Result& result, bool overwrite) {
  const std::unique_ptr<TableWriter> writer = create_result(path, result.record, overwrite);
  writer->add(result.detections);
  writer->finish(result.record, result.best);
}

void copy_table(TableReader& reader, TableWriter& writer) {
  for (Candidate row; reader.read(row); row = {}) writer.add(row);  // it serves either layout
  writer.finish(reader.record(), reader.best());
}

}  // namespace multibeam::io
