#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/hdf5/file.h"

// One-dimensional compound datasets, as pandas and astropy read them.
namespace multibeam::io::hdf5 {

// A member of the caller's row type.
struct Column {
  enum class Type : std::uint8_t { int32, int64, float64, text, bytes };
  std::string name;
  Type type = Type::float64;
  std::size_t offset = 0;
  std::size_t length = 0;  // of a text, which is padded with zeros, or of an array of bytes
};

struct RowLayout {
  std::size_t row_bytes = 0;
  std::vector<Column> columns;
};

class TableWriter {
 public:
  TableWriter(Group& parent, const std::string& name, const RowLayout& layout);

  void append(const void* rows, std::size_t count);
  [[nodiscard]] Dataset& dataset() { return dataset_; }

 private:
  Handle row_type_;
  Dataset dataset_;
  std::int64_t rows_ = 0;
};

// Matches columns by name and converts numbers. Members that the file lacks are left as they are.
class TableReader {
 public:
  TableReader(Dataset dataset, const RowLayout& layout);

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] bool has_column(const std::string& name) const;
  void read(std::int64_t first, std::size_t count, void* rows) const;
  [[nodiscard]] const Dataset& dataset() const { return dataset_; }

 private:
  Dataset dataset_;
  RowLayout present_;
  std::int64_t rows_ = 0;
};

}  // namespace multibeam::io::hdf5
