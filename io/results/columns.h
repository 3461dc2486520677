#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "io/detection.h"

// The one list of a row's columns, which every format, the journal and Python go by.
namespace multibeam::io {

struct InputRecord;

// How one field of a row is stored. A row is a Detection, or a struct that derives from it.
struct Column {
  enum class Type : std::uint8_t { int32, int64, float64, text };

  std::string_view name;
  Type type = Type::float64;
  std::size_t bytes = 0;  // of a cell; text is padded to this
  // A number column has the first pair and a text column the second. A setter throws InputError for
  // a value that the field cannot take.
  double (*number)(const Detection&) = nullptr;
  void (*set_number)(Detection&, double) = nullptr;
  std::string (*text)(const Detection&) = nullptr;
  void (*set_text)(Detection&, std::string_view) = nullptr;
  bool required = false;  // a file may leave out the others
  // Set for a name that the row's input gives it. That is the user's text, and may hold anything.
  std::string (*name_in)(const InputRecord&) = nullptr;
};

struct TableLayout {
  std::string_view name;  // "detections" or "candidates"
  std::vector<Column> columns;
};

// New columns go at the end: a journal names its columns by their number.
const TableLayout& detection_layout();

// Throws InputError unless `value` is a whole number that fits in `bytes`.
std::int64_t whole_number(double value, std::size_t bytes);

// The column of a double, std::int32_t or std::int64_t member of Row.
template <class Row, auto member>
Column number_column(std::string_view name, bool required = false) {
  using Field = std::remove_cvref_t<decltype(Row{}.*member)>;
  constexpr bool whole = std::is_integral_v<Field>;
  constexpr Column::Type whole_type =
      sizeof(Field) == 4 ? Column::Type::int32 : Column::Type::int64;
  const auto get = [](const Detection& row) {
    return static_cast<double>(static_cast<const Row&>(row).*member);
  };
  const auto set = [](Detection& row, double value) {
    if constexpr (whole) {
      static_cast<Row&>(row).*member = static_cast<Field>(whole_number(value, sizeof(Field)));
    } else {
      static_cast<Row&>(row).*member = value;
    }
  };
  return {.name = name,
          .type = whole ? whole_type : Column::Type::float64,
          .bytes = sizeof(Field),
          .number = get,
          .set_number = set,
          .required = required};
}

// Rows as bytes: the cells side by side, with no padding. HDF5 and NumPy both take this form.
std::size_t packed_bytes(std::span<const Column> columns);
void pack_row(std::span<const Column> columns, const Detection& row, char* packed);
void unpack_row(std::span<const Column> columns, const char* packed, Detection& row);

}  // namespace multibeam::io
