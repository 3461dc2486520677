#include "python/tables.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include "io/results/candidates.h"

namespace multibeam::python {
namespace {

namespace nb = nanobind;

void append_packed(const io::TableLayout& layout, const io::Detection& row, auto& bytes) {
  const std::size_t start = bytes.size();
  bytes.resize(start + io::packed_bytes(layout.columns));
  io::pack_row(layout.columns, row, &bytes[start]);
}

// By content, a row finds its profile again after the table was sorted or filtered.
std::string profile_key(const io::Detection& row) {
  std::string key;
  append_packed(io::detection_layout(), row, key);
  return key;
}

nb::object to_numpy(std::vector<char> bytes) {
  bytes.reserve(1);  // NumPy needs an address even for no rows
  auto* const owned = new std::vector<char>(std::move(bytes));
  const nb::capsule owner{owned,
                          [](void* all) noexcept { delete static_cast<std::vector<char>*>(all); }};
  return nb::ndarray<nb::numpy, std::uint8_t>{owned->data(), {owned->size()}, owner}.cast();
}

std::span<const char> bytes_of(nb::handle array) {
  const auto view = nb::cast<nb::ndarray<const std::uint8_t, nb::c_contig>>(array, false);
  return {reinterpret_cast<const char*>(view.data()), view.size()};
}

}  // namespace

void Packer::add(const io::Detection& row) {
  append_packed(layout_, row, rows_);
  if (!row.profile.empty()) profiles_[profile_key(row)] = row.profile;
}

void Packer::add_all(io::TableReader& reader) {
  constexpr std::size_t rows_between_checks = 4096;
  std::size_t rows = 0;
  for (io::Candidate row; reader.read(row); row = {}) {
    add(row);
    if (++rows % rows_between_checks == 0) check_for_interrupt();
  }
}

nb::tuple Packer::finish(const io::RunRecord& record, const io::BestSignals& best) {
  Packer best_rows{io::detection_layout()};
  for (const std::optional<io::Detection>& row : best) {
    if (row) best_rows.add(*row);
  }
  profiles_.merge(best_rows.profiles_);
  nb::dict profiles;
  for (const auto& [key, points] : profiles_) {
    profiles[nb::bytes{key.data(), key.size()}] = nb::bytes{points.data(), points.size()};
  }
  return nb::make_tuple(std::string{layout_.name}, to_numpy(std::move(rows_)),
                        io::to_json_text(record), to_numpy(std::move(best_rows.rows_)), profiles);
}

Unpacker::Unpacker(const nb::list& tables) {
  for (const nb::handle table : tables) {
    layout_ = &io::layout_named(nb::cast<std::string>(table[0]));
    const io::RunRecord record = io::run_record_from_json(nb::cast<std::string>(table[2]), "table");
    for (const auto& [key, points] : nb::cast<nb::dict>(table[4])) {
      const auto row = nb::cast<nb::bytes>(key);
      const auto values = nb::cast<nb::bytes>(points);
      profiles_[{row.c_str(), row.size()}].assign(values.c_str(), values.c_str() + values.size());
    }
    parts_.push_back({bytes_of(table[1]), static_cast<std::int32_t>(facts_.record.inputs.size())});
    if (parts_.size() > 1) {
      facts_.record.inputs.insert(facts_.record.inputs.end(), record.inputs.begin(),
                                  record.inputs.end());
      continue;
    }
    facts_.record = record;
    const std::vector<io::Column>& columns = io::detection_layout().columns;
    const std::size_t row_bytes = io::packed_bytes(columns);
    for (auto rows = bytes_of(table[3]); rows.size() >= row_bytes; rows = rows.subspan(row_bytes)) {
      io::Detection row;
      io::unpack_row(columns, rows.data(), row);
      restore_profile(row);
      facts_.best.at(io::index_of(row.kind)) = row;
    }
  }
}

bool Unpacker::read(io::Detection& row) {
  const std::size_t row_bytes = io::packed_bytes(layout_->columns);
  while (current_ < parts_.size() && parts_[current_].rows.size() < row_bytes) ++current_;
  if (current_ == parts_.size()) return false;
  Part& part = parts_[current_];
  io::unpack_row(layout_->columns, part.rows.data(), row);
  part.rows = part.rows.subspan(row_bytes);
  restore_profile(row);
  row.input += part.first_input;
  return true;
}

void Unpacker::restore_profile(io::Detection& row) const {
  if (row.profile_bins == 0) return;
  const auto found = profiles_.find(profile_key(row));
  if (found != profiles_.end()) row.profile = found->second;
}

void check_for_interrupt() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error{};
}

}  // namespace multibeam::python
