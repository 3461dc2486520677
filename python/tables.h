#pragma once

#include <nanobind/nanobind.h>

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/results/results.h"
#include "io/results/table.h"

// Rows cross into Python packed as in HDF5. A "table" here is the tuple that _table.py takes apart:
// (layout's name, rows, the run's JSON, best rows, profiles by their packed rows).
namespace multibeam::python {

// Gathers rows. Only finish() needs the GIL.
class Packer {
 public:
  explicit Packer(const io::TableLayout& layout) : layout_{layout} {}

  void add(const io::Detection& row);
  void add_all(io::TableReader& reader);
  nanobind::tuple finish(const io::RunRecord& record, const io::BestSignals& best);

 private:
  const io::TableLayout& layout_;
  std::vector<char> rows_;
  std::map<std::string, std::vector<std::uint8_t>> profiles_;
};

// Tables as one result, each with inputs of its own. Reading needs no GIL, but the tables must
// outlive the reader.
class Unpacker final : public io::TableReader {
 public:
  explicit Unpacker(const nanobind::list& tables);

  [[nodiscard]] const io::TableFacts& facts() const override { return facts_; }
  [[nodiscard]] const io::TableLayout& layout() const { return *layout_; }
  // `row` must be of the layout's type. False at the end.
  bool read(io::Detection& row) override;

 private:
  struct Part {
    std::span<const char> rows;  // those not yet read
    std::int32_t first_input = 0;
  };

  void restore_profile(io::Detection& row) const;

  const io::TableLayout* layout_ = &io::detection_layout();
  io::TableFacts facts_;
  std::map<std::string, std::vector<std::uint8_t>> profiles_;
  std::vector<Part> parts_;
  std::size_t current_ = 0;
};

// Lets Ctrl-C through, as an exception. Call it without the GIL.
void check_for_interrupt();

}  // namespace multibeam::python
