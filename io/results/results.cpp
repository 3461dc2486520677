#include "io/results/results.h"

namespace multibeam::io {
namespace {

class FileWriter final : public ResultWriter {
 public:
  explicit FileWriter(std::unique_ptr<TableWriter> table) : table_{std::move(table)} {}

  void add(std::span<const Detection> rows) override {
    for (const Detection& row : rows) table_->add(row);
  }
  void finish(const RunRecord& record, const BestSignals& best) override {
    table_->finish(record, best);
  }

 private:
  std::unique_ptr<TableWriter> table_;
};

}  // namespace

std::unique_ptr<ResultWriter> create_result(const std::filesystem::path& path,
                                            const RunRecord& record, bool overwrite) {
  return std::make_unique<FileWriter>(create_table(path, detection_layout(), record, overwrite));
}

Result read_result(TableReader& reader) {
  Result result{.record = reader.record(), .best = reader.best()};
  for (Detection row; reader.read(row); row = {}) result.detections.push_back(std::move(row));
  return result;
}

Result read_result(const std::filesystem::path& path) { return read_result(*open_table(path)); }

void write_result(const std::filesystem::path& path, const Result& result, bool overwrite) {
  const std::unique_ptr<ResultWriter> writer = create_result(path, result.record, overwrite);
  writer->add(result.detections);
  writer->finish(result.record, result.best);
}

}  // namespace multibeam::io
