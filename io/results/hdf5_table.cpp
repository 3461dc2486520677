#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

#include "io/error.h"
#include "io/hdf5/table.h"
#include "io/input_file.h"
#include "io/results/formats.h"

// A table that pandas can take has one value to a cell, so the profiles of /NAME are a table of
// their own, /profiles/NAME, with a row for each point.
namespace multibeam::io {
namespace {

constexpr std::size_t rows_at_once = 2048;

struct ProfilePoint {
  std::int64_t row = 0;
  std::int32_t value = 0;
};

hdf5::RowLayout profile_layout() {
  return {sizeof(ProfilePoint),
          {{"row", hdf5::Column::Type::int64, offsetof(ProfilePoint, row)},
           {"value", hdf5::Column::Type::int32, offsetof(ProfilePoint, value)}}};
}

hdf5::RowLayout packed_layout(const std::vector<Column>& columns) {
  using Type = hdf5::Column::Type;
  hdf5::RowLayout layout;
  for (const Column& column : columns) {
    Type type = Type::float64;
    if (column.type == Column::Type::int32) type = Type::int32;
    if (column.type == Column::Type::int64) type = Type::int64;
    if (column.type == Column::Type::text) type = Type::text;
    layout.columns.push_back({std::string{column.name}, type, layout.row_bytes, column.bytes});
    layout.row_bytes += column.bytes;
  }
  return layout;
}

// Every cell has its column's width, so a column of names is cut down to what this run needs.
std::vector<Column> fitted_to(const RunRecord& record, std::vector<Column> columns) {
  for (Column& column : columns) {
    if (column.name_in == nullptr || record.inputs.empty()) continue;
    std::size_t longest = 1;
    for (const InputRecord& input : record.inputs) {
      longest = std::max(longest, column.name_in(input).size());
    }
    column.bytes = std::min(column.bytes, longest);
  }
  return columns;
}

class RowWriter {
 public:
  RowWriter(hdf5::File& file, const std::string& name, const std::vector<Column>& columns)
      : columns_{columns},
        row_bytes_{packed_bytes(columns)},
        table_{file, name, packed_layout(columns)},
        profiles_{file, "profiles/" + name, profile_layout()},
        packed_(rows_at_once * row_bytes_) {}

  void add(const Detection& row) {
    pack_row(columns_, row, &packed_[waiting_ * row_bytes_]);
    for (const std::uint8_t value : row.profile) points_.push_back({rows_, value});
    ++rows_;
    if (++waiting_ == rows_at_once) flush();
  }

  void flush() {
    table_.append(packed_.data(), waiting_);
    profiles_.append(points_.data(), points_.size());
    waiting_ = 0;
    points_.clear();
  }

 private:
  std::vector<Column> columns_;
  std::size_t row_bytes_;
  hdf5::TableWriter table_;
  hdf5::TableWriter profiles_;
  std::vector<char> packed_;
  std::vector<ProfilePoint> points_;
  std::size_t waiting_ = 0;
  std::int64_t rows_ = 0;
};

class Hdf5Writer final : public TableWriter {
 public:
  Hdf5Writer(const std::filesystem::path& path, const TableLayout& layout, const RunRecord& record,
             bool overwrite)
      : output_{path, overwrite}, file_{hdf5::File::create(output_)} {
    file_.set_integer("format_version", result_format_version);
    file_.create_group("profiles");
    rows_ = std::make_unique<RowWriter>(file_, std::string{layout.name},
                                        fitted_to(record, layout.columns));
  }

  void add(const Detection& row) override { rows_->add(row); }

  void finish(const RunRecord& record, const BestSignals& best) override {
    rows_->flush();
    rows_ = std::make_unique<RowWriter>(file_, "best", detection_layout().columns);
    for (const std::optional<Detection>& row : best) {
      if (row) rows_->add(*row);
    }
    rows_->flush();
    rows_.reset();
    file_.set_text("program_version", record.program_version);
    file_.write_text("run", to_json_text(record));
    file_.close();
    output_.commit();
  }

 private:
  OutputFile output_;
  hdf5::File file_;
  std::unique_ptr<RowWriter> rows_;
};

// Gives a table's rows one at a time, from a buffer.
class Cursor {
 public:
  Cursor(hdf5::Dataset dataset, const hdf5::RowLayout& layout)
      : table_{std::move(dataset), layout}, row_bytes_{layout.row_bytes} {}

  // Null at the end.
  const char* current() {
    if (row_ == table_.rows()) return nullptr;
    if (row_ == buffered_to_) {
      const auto count = std::min<std::int64_t>(rows_at_once, table_.rows() - row_);
      buffer_.resize(count * row_bytes_);
      table_.read(row_, count, buffer_.data());
      buffered_to_ += count;
    }
    return &buffer_[row_ % rows_at_once * row_bytes_];
  }
  void advance() { ++row_; }
  [[nodiscard]] const hdf5::TableReader& table() const { return table_; }
  [[nodiscard]] std::int64_t row() const { return row_; }

 private:
  hdf5::TableReader table_;
  std::size_t row_bytes_;
  std::vector<char> buffer_;
  std::int64_t row_ = 0;
  std::int64_t buffered_to_ = 0;
};

std::vector<Column> columns_in(const hdf5::File& file, const std::string& name,
                               const hdf5::TableReader& table, const std::vector<Column>& wanted) {
  std::vector<Column> present;
  for (const Column& column : wanted) {
    if (table.has_column(std::string{column.name})) {
      present.push_back(column);
    } else if (column.required) {
      refuse_damaged_result(file.handle().origin().path,
                            fmt::format("/{} has no column {}", name, column.name));
    }
  }
  return present;
}

class RowReader {
 public:
  RowReader(const hdf5::File& file, const std::string& name, const std::vector<Column>& columns)
      : path_{file.handle().origin().path},
        rows_{file.dataset(name), packed_layout(columns)},
        columns_{columns_in(file, name, rows_.table(), columns)} {
    if (columns_.size() < columns.size())
      rows_ = Cursor{file.dataset(name), packed_layout(columns_)};
    if (auto points = file.find_dataset("profiles/" + name)) {
      points_.emplace(std::move(*points), profile_layout());
    }
  }

  bool read(Detection& row) {
    const char* const packed = rows_.current();
    if (packed == nullptr) return false;
    row.origin = Origin::unstated;  // unless the file has the column
    try {
      unpack_row(columns_, packed, row);
    } catch (const InputError& error) {
      refuse_damaged_result(path_, fmt::format("in row {}, {}", rows_.row() + 1, error.what()));
    }
    if (points_ && row.profile_bins > 0) read_profile(*points_, row);
    rows_.advance();
    return true;
  }

 private:
  void read_profile(Cursor& points, Detection& row) const {
    for (const char* packed = nullptr; (packed = points.current()) != nullptr; points.advance()) {
      ProfilePoint point;
      std::copy_n(packed, sizeof point, reinterpret_cast<char*>(&point));
      if (point.row > rows_.row()) break;
      if (point.row == rows_.row()) row.profile.push_back(static_cast<std::uint8_t>(point.value));
    }
    if (std::ssize(row.profile) != row.profile_bins) row.profile.clear();
  }

  std::filesystem::path path_;
  Cursor rows_;
  std::vector<Column> columns_;
  std::optional<Cursor> points_;
};

TableFacts facts_of(const hdf5::File& file, const std::filesystem::path& path) {
  check_format_version(path, file.number_attribute("format_version").value_or(1));
  TableFacts facts{.format = "hdf5", .name = file.has("detections") ? "detections" : "candidates"};
  if (const auto run = file.find_dataset("run")) {
    const std::vector<std::string> texts = run->texts();
    facts.record = run_record_from_json(texts.empty() ? "" : texts.front(), path.string());
  }
  if (!file.has("best")) return facts;
  RowReader best{file, "best", detection_layout().columns};
  for (Detection row; best.read(row); row = {}) facts.best.at(index_of(row.kind)) = row;
  return facts;
}

class Hdf5Reader final : public TableReader {
 public:
  Hdf5Reader(const std::filesystem::path& path, const TableLayout& layout)
      : file_{hdf5::File::open(path)},
        facts_{facts_of(file_, path)},
        rows_{file_, facts_.name, layout.columns} {}

  [[nodiscard]] const TableFacts& facts() const override { return facts_; }
  bool read(Detection& row) override { return rows_.read(row); }

 private:
  hdf5::File file_;
  TableFacts facts_;
  RowReader rows_;
};

}  // namespace

std::unique_ptr<TableWriter> create_hdf5_table(const std::filesystem::path& path,
                                               const TableLayout& layout, const RunRecord& record,
                                               bool overwrite) {
  return std::make_unique<Hdf5Writer>(path, layout, record, overwrite);
}

std::unique_ptr<TableReader> open_hdf5_table(const std::filesystem::path& path,
                                             const TableLayout& layout,
                                             const Folders& /*recording_folders*/) {
  return std::make_unique<Hdf5Reader>(path, layout);
}

bool is_hdf5_table(const std::filesystem::path& path, std::string_view /*start*/) {
  if (!hdf5::is_hdf5(path)) return false;
  const hdf5::File file = hdf5::File::open(path);
  return file.has("detections") || file.has("candidates");
}

}  // namespace multibeam::io
