#include "io/results/results.h"

#include "io/results/table.h"

namespace multibeam::io {
namespace {

constexpr std::size_t rows_in_batch = 4096;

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

class FileReader final : public ResultReader {
 public:
  explicit FileReader(std::unique_ptr<TableReader> table) : table_{std::move(table)} {}

  [[nodiscard]] const RunRecord& record() const override { return table_->facts().record; }
  [[nodiscard]] const BestSignals& best() const override { return table_->facts().best; }

  std::vector<Detection> next() override {
    std::vector<Detection> rows;
    rows.reserve(rows_in_batch);
    while (rows.size() < rows_in_batch) {
      if (table_->read(rows.emplace_back())) continue;
      rows.pop_back();
      break;
    }
    return rows;
  }

 private:
  std::unique_ptr<TableReader> table_;
};

}  // namespace

std::unique_ptr<ResultWriter> create_result(const std::filesystem::path& path,
                                            const RunRecord& record, bool overwrite) {
  return std::make_unique<FileWriter>(create_table(path, detection_layout(), record, overwrite));
}

std::unique_ptr<ResultReader> open_result(const std::filesystem::path& path) {
  return std::make_unique<FileReader>(open_table(path, detection_layout()));
}

Result read_result(ResultReader& reader) {
  Result result{.record = reader.record(), .best = reader.best()};
  for (std::vector<Detection> rows; !(rows = reader.next()).empty();) {
    result.detections.insert(result.detections.end(), std::make_move_iterator(rows.begin()),
                             std::make_move_iterator(rows.end()));
  }
  return result;
}

Result read_result(const std::filesystem::path& path) { return read_result(*open_result(path)); }

void write_result(const std::filesystem::path& path, const Result& result, bool overwrite) {
  const std::unique_ptr<ResultWriter> writer = create_result(path, result.record, overwrite);
  writer->add(result.detections);
  writer->finish(result.record, result.best);
}

}  // namespace multibeam::io
