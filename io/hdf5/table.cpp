#include "io/hdf5/table.h"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "io/input_file.h"

namespace multibeam::io::hdf5 {
namespace {

constexpr std::size_t chunk_bytes = 1 << 16;

std::size_t bytes_of(const Column& column) {
  if (column.type == Column::Type::text || column.type == Column::Type::bytes) return column.length;
  return column.type == Column::Type::int32 ? 4 : 8;
}

Handle column_type(const Handle& owner, const Column& column) {
  switch (column.type) {
    case Column::Type::int32:
      return owner.own(H5Tcopy(H5T_NATIVE_INT32), column.name);
    case Column::Type::int64:
      return owner.own(H5Tcopy(H5T_NATIVE_INT64), column.name);
    case Column::Type::float64:
      return owner.own(H5Tcopy(H5T_NATIVE_DOUBLE), column.name);
    case Column::Type::bytes: {
      const hsize_t length = column.length;
      return owner.own(H5Tarray_create2(H5T_NATIVE_UINT8, 1, &length), column.name);
    }
    case Column::Type::text:
      break;
  }
  Handle type = owner.own(H5Tcopy(H5T_C_S1), column.name);
  type.check(H5Tset_size(type.id(), column.length), column.name);
  type.check(H5Tset_strpad(type.id(), H5T_STR_NULLPAD), column.name);
  return type;
}

Handle row_type(const Handle& owner, const RowLayout& layout) {
  const auto lock = lock_library();
  Handle type = owner.own(H5Tcreate(H5T_COMPOUND, layout.row_bytes), "a table");
  for (const Column& column : layout.columns) {
    const Handle member = column_type(owner, column);
    type.check(H5Tinsert(type.id(), column.name.c_str(), column.offset, member.id()), column.name);
  }
  return type;
}

// The same columns in the same order, with no padding.
RowLayout packed(RowLayout layout) {
  layout.row_bytes = 0;
  for (Column& column : layout.columns) {
    column.offset = layout.row_bytes;
    layout.row_bytes += bytes_of(column);
  }
  return layout;
}

Dataset create_table(Group& parent, const std::string& name, const RowLayout& layout) {
  const auto chunk_rows = static_cast<std::int64_t>(chunk_bytes / layout.row_bytes + 1);
  return parent.create_dataset(name, row_type(parent.handle(), packed(layout)).id(),
                               std::array<std::int64_t, 1>{0}, std::array{chunk_rows});
}

}  // namespace

TableWriter::TableWriter(Group& parent, const std::string& name, const RowLayout& layout)
    : row_type_{row_type(parent.handle(), layout)}, dataset_{create_table(parent, name, layout)} {}

void TableWriter::append(const void* rows, std::size_t count) {
  if (count == 0) return;
  const auto lock = lock_library();
  const hsize_t total = rows_ + count;
  dataset_.handle().check(H5Dset_extent(dataset_.handle().id(), &total), dataset_.name());
  dataset_.write(row_type_.id(), std::array{rows_}, std::array{static_cast<std::int64_t>(count)},
                 rows);
  dataset_.flush();
  rows_ = static_cast<std::int64_t>(total);
}

TableReader::TableReader(Dataset dataset, const RowLayout& layout)
    : dataset_{std::move(dataset)}, present_{.row_bytes = layout.row_bytes} {
  const auto lock = lock_library();
  const Handle& handle = dataset_.handle();
  const Handle type = handle.own(H5Dget_type(handle.id()), dataset_.name());
  const std::vector<std::int64_t> shape = dataset_.shape();
  if (H5Tget_class(type.id()) != H5T_COMPOUND || shape.size() != 1) {
    refuse_file(handle.origin().path,
                dataset_.name() + " is not a table; store it as a list of rows with named columns");
  }
  rows_ = shape.front();
  for (const Column& column : layout.columns) {
    if (H5Tget_member_index(type.id(), column.name.c_str()) >= 0)
      present_.columns.push_back(column);
  }
}

bool TableReader::has_column(const std::string& name) const {
  return std::ranges::count(present_.columns, name, &Column::name) > 0;
}

void TableReader::read(std::int64_t first, std::size_t count, void* rows) const {
  if (count == 0 || present_.columns.empty()) return;
  const RowLayout dense = packed(present_);
  const auto read_into = [&](void* out) {
    dataset_.read(row_type(dataset_.handle(), dense).id(), std::array{first},
                  std::array{static_cast<std::int64_t>(count)}, out);
  };
  if (dense.row_bytes == present_.row_bytes &&
      std::ranges::is_sorted(present_.columns, {}, &Column::offset)) {
    return read_into(rows);
  }
  // Read directly, the library may overwrite what lies between the members that it knows.
  std::vector<std::byte> buffer(count * dense.row_bytes);
  read_into(buffer.data());
  const std::byte* cell = buffer.data();
  for (std::size_t row = 0; row < count; ++row) {
    for (const Column& column : present_.columns) {
      std::memcpy(static_cast<std::byte*>(rows) + row * present_.row_bytes + column.offset, cell,
                  bytes_of(column));
      cell += bytes_of(column);
    }
  }
}

}  // namespace multibeam::io::hdf5
