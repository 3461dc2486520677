#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "io/csv.h"
#include "io/error.h"
#include "io/input_file.h"
#include "io/output_file.h"
#include "io/results/csv_cell.h"
#include "io/results/csv_sidecar.h"
#include "io/results/formats.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

void append_cell(std::string& line, const Column& column, const Detection& row) {
  if (column.type == Column::Type::text) {
    line += csv_cell(column.text(row));
    return;
  }
  const double value = column.number(row);
  if (std::isnan(value)) return;
  // These are the fewest digits that read back as the same number.
  std::array<char, 32> digits{};
  char* const first = digits.data();
  const std::to_chars_result written =
      column.type == Column::Type::float64
          ? std::to_chars(first, first + digits.size(), value)
          : std::to_chars(first, first + digits.size(), static_cast<std::int64_t>(value));
  line.append(first, written.ptr);
}

// A sidecar belongs to its table, so one that is left from a deleted table may be replaced.
bool has_sidecar(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(sidecar_path(path))) return false;
  const std::string start = InputFile{sidecar_path(path)}.read_up_to(0, 100);
  return start.starts_with("{\n \"format_version\"") &&
         start.find("\"profiles\"") != std::string::npos;
}

class CsvWriter final : public TableWriter {
 public:
  CsvWriter(const std::filesystem::path& path, const TableLayout& layout, bool overwrite)
      : layout_{layout},
        table_{path, overwrite},
        sidecar_{sidecar_path(path), overwrite || has_sidecar(path)} {
    for (const Column& column : layout.columns) line_.append(column.name) += ',';
    write_line();
    sidecar_.write(sidecar_opening(layout.name));
  }

  void add(const Detection& row) override {
    for (const Column& column : layout_.columns) {
      append_cell(line_, column, row);
      line_ += ',';
    }
    write_line();
    if (!row.profile.empty()) sidecar_.write(sidecar_profile(rows_, row, profiles_++ == 0));
    ++rows_;
  }

  void finish(const RunRecord& record, const BestSignals& best) override {
    sidecar_.write(sidecar_closing(record, best));
    table_.flush();  // so that a full disk is met before either older file is replaced
    sidecar_.commit();
    table_.commit();
  }

 private:
  void write_line() {
    line_.back() = '\n';
    table_.write(line_);
    line_.clear();
  }

  const TableLayout& layout_;
  OutputFile table_;
  OutputFile sidecar_;
  std::string line_;
  std::int64_t rows_ = 0;
  std::int64_t profiles_ = 0;
};

bool is_header(const CsvReader& /*csv*/, const std::vector<std::string>& cells) {
  return std::ranges::count(cells, "kind", lower_case) > 0;
}

// Columns go by name, so a table may come back from pandas or a spreadsheet with others added.
class CsvTableReader final : public TableReader {
 public:
  CsvTableReader(const std::filesystem::path& path, const TableLayout& layout)
      : csv_{path, is_header} {
    find_header();
    for (const Column& column : layout.columns) {
      const auto cell = std::ranges::find(cells_, column.name);
      if (cell != cells_.end()) {
        places_.emplace_back(&column, cell - cells_.begin());
      } else if (column.required) {
        csv_.fail(fmt::format("the column {} is missing; put it back", column.name));
      }
    }
    width_ = cells_.size();
    while (cells_[width_ - 1].empty()) --width_;
    facts_.format = "csv";
    facts_.name = std::ranges::count(cells_, "false_alarms") > 0 ? "candidates" : "detections";
    std::optional<Sidecar> sidecar = read_sidecar(path);
    if (!sidecar) return;
    facts_.record = std::move(sidecar->record);
    facts_.best = std::move(sidecar->best);
    profiles_ = std::move(sidecar->profiles);
  }

  [[nodiscard]] const TableFacts& facts() const override { return facts_; }

  bool read(Detection& row) override {
    if (!csv_.next(cells_)) return false;
    while (cells_.size() > width_ && cells_.back().empty()) cells_.pop_back();
    if (cells_.size() != width_) {
      csv_.fail(fmt::format("the row has {} cells and the header {}; the file may be cut short",
                            cells_.size(), width_));
    }
    row.origin = Origin::unstated;  // unless the file has the column
    for (const auto& [column, place] : places_) {
      try {
        set_cell(*column, cells_[place], row);
      } catch (const InputError& error) {
        csv_.fail(fmt::format("in the column {}, {}; mend that cell", column->name, error.what()));
      }
    }
    const auto profile = profiles_.find(rows_++);
    if (profile != profiles_.end() && std::ssize(profile->second.points) == row.profile_bins &&
        std::abs(profile->second.power - row.power) <= 1e-6 * std::abs(row.power)) {
      row.profile = std::move(profile->second.points);
    }
    return true;
  }

 private:
  void find_header() {
    do {
      if (!csv_.next(cells_)) csv_.fail("no row names the columns; put the header back");
      for (std::string& cell : cells_) cell = lower_case(cell);
    } while (!is_header(csv_, cells_));
  }

  void set_cell(const Column& column, const std::string& cell, Detection& row) const {
    if (column.type == Column::Type::text) {
      if (column.name_in == nullptr && column.name != "reason")
        return column.set_text(row, lower_case(cell));
      return column.set_text(row, cell.substr(cell[0] == '\'' && looks_like_formula(cell) ? 1 : 0));
    }
    if (cell.empty()) return column.set_number(row, not_applicable);
    if (const std::optional<double> value = csv_.number(cell))
      return column.set_number(row, *value);
    const std::string word = lower_case(cell);
    if (word == "nan" || word == "na") return column.set_number(row, not_applicable);
    if (word == "inf" || word == "-inf") return column.set_number(row, std::stod(word));
    throw InputError{fmt::format("{} is not a number", in_quotes(cell))};
  }

  CsvReader csv_;
  TableFacts facts_;
  std::vector<std::pair<const Column*, std::size_t>> places_;
  std::map<std::int64_t, Sidecar::Profile> profiles_;
  std::vector<std::string> cells_;
  std::size_t width_ = 0;
  std::int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<TableWriter> create_csv_table(const std::filesystem::path& path,
                                              const TableLayout& layout,
                                              const RunRecord& /*record*/, bool overwrite) {
  return std::make_unique<CsvWriter>(path, layout, overwrite);
}

std::unique_ptr<TableReader> open_csv_table(const std::filesystem::path& path,
                                            const TableLayout& layout,
                                            const Folders& /*recording_folders*/) {
  return std::make_unique<CsvTableReader>(path, layout);
}

bool is_csv_table(const std::filesystem::path& /*path*/, std::string_view start) {
  const std::string text = lower_case(decode_text(start));
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  return !text.starts_with('{') && !has({"\0", 1}) && has("kind") && has("drift_hz_s") &&
         has("start_frequency_hz");
}

}  // namespace multibeam::io
