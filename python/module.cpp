// multibeam._core: the library as it is. The package beside it gives it a Python shape.
#include <nanobind/stl/string_view.h>

#include "io/error.h"
#include "io/mask_file.h"
#include "io/protected_files.h"
#include "io/recordings/override_keys.h"
#include "io/results/candidates.h"
#include "io/text.h"
#include "python/cutouts.h"
#include "python/inputs.h"
#include "python/requests.h"
#include "python/survey.h"
#include "python/tables.h"
#include "src/cutout/tables.h"
#include "src/search/search.h"
#include "src/sift/sift.h"
#include "src/survey/report.h"
#include "src/upgrade/results.h"
#include "src/version.h"

namespace multibeam::python {
namespace {

namespace fs = std::filesystem;
using Range = std::pair<double, double>;

std::vector<std::string_view> override_names() {
  std::vector<std::string_view> names;
  names.reserve(std::size(io::override_keys));
  for (const io::OverrideKey& key : io::override_keys) names.push_back(key.name);
  return names;
}

nb::tuple read_table(const std::vector<fs::path>& paths, const io::Folders& recording_folders,
                     const nb::callable& warn) {
  std::vector<std::string> warnings;
  const auto reader =
      without_gil([&] { return upgrade::open_results(paths, warnings, recording_folders); });
  for (const std::string& warning : warnings) warn(io::printable(warning));
  Packer packer{io::layout_named(reader->facts().name)};
  without_gil([&] { packer.add_all(*reader); });
  return packer.finish(reader->record(), reader->best());
}

nb::tuple run_search(const nb::dict& options, const nb::callable& note, const nb::callable& warn,
                     const nb::callable& progress) {
  const search::Request request = request_in(options);
  const io::ProtectedFiles read{{taken<fs::path>(options, "settings_file").value_or("")}};
  Packer packer{io::detection_layout()};
  search::Observer observer = observer_of(note, warn, progress);
  observer.found = [&](std::span<const io::Detection> rows) {
    for (const io::Detection& row : rows) packer.add(row);
  };
  const search::Outcome outcome = without_gil([&] { return search::run(request, observer); });
  if (outcome.already_done) return read_table({request.output}, {}, warn);
  return packer.finish(outcome.record, outcome.best);
}

nb::tuple run_sift(const nb::list& on_tables, const nb::list& off_tables,
                   const std::vector<fs::path>& mask_files, const std::vector<Range>& masked_hz,
                   const nb::dict& given, const nb::callable& warn) {
  Unpacker on{on_tables};
  Unpacker off{off_tables};
  if (&on.layout() != &io::detection_layout() || &off.layout() != &io::detection_layout()) {
    throw io::InputError{"these are candidates already; sift what search() returned"};
  }
  io::TableReader* const off_scans = nb::len(off_tables) > 0 ? &off : nullptr;
  std::vector<io::FrequencyRange> mask = mask_of(masked_hz).ranges();
  for (const fs::path& path : mask_files) {
    for (const io::FrequencyRange& range : io::read_mask_file(path)) mask.push_back(range);
  }
  sift::Options options{io::FrequencyMask{mask}, check_for_interrupt};
  if (const auto site = taken<std::string>(given, "site")) options.site = io::parse_site(*site);
  options.calibrations = calibrations_in(given);
  take(given, "recording_folders", options.recording_folders);
  options.arrays = arrays_of(nb::cast<nb::list>(given["arrays"]));
  std::optional<sift::Cadence> cadence;
  if (const auto target = taken<std::string>(given, "on")) cadence = {*target};
  std::vector<std::string> warnings;
  Packer packer{io::candidate_layout()};
  const io::RunRecord record = without_gil([&] {
    io::CandidateList list = sift::sift_results(on, off_scans, cadence, options, warnings);
    for (const io::Candidate& row : list.candidates) packer.add(row);
    for (const fs::path& path : mask_files) list.record.masks.push_back(absolute(path));
    return std::move(list.record);
  });
  for (const std::string& warning : warnings) warn(io::printable(warning));
  return packer.finish(record, on.best());
}

void run_report(const fs::path& candidates, const fs::path& output, bool overwrite, std::size_t top,
                const std::vector<fs::path>& recording_folders, const nb::list& arrays,
                const nb::callable& warn) {
  const report::Request request{
      candidates,          output,           overwrite, top, recording_folders,
      check_for_interrupt, arrays_of(arrays)};
  const report::Outcome outcome = without_gil([&] { return survey::write_report(request); });
  for (const std::string& warning : outcome.warnings) warn(io::printable(warning));
}

// The rows were made from `sources`, and from recordings that may be in `folders`.
void write_table(const nb::list& tables, const fs::path& path, bool overwrite,
                 const std::vector<fs::path>& sources, const std::vector<fs::path>& folders) {
  Unpacker rows{tables};
  io::ProtectedFiles read{sources};
  read.add(rows.record(), folders);
  without_gil([&] {
    io::copy_table(rows,
                   *cutout::create_table(path, rows.layout(), rows.record(), overwrite, {folders}));
  });
}

// Names and NumPy's codes for their types.
std::vector<std::pair<std::string, std::string>> columns_of(std::string_view layout) {
  std::vector<std::pair<std::string, std::string>> columns;
  for (const io::Column& column : io::layout_named(layout).columns) {
    const char* code = column.type == io::Column::Type::float64 ? "f" : "i";
    if (column.type == io::Column::Type::text) code = "S";
    columns.emplace_back(column.name, code + std::to_string(column.bytes));
  }
  return columns;
}

// nanobind's own translation fails on a message that quotes a name which is not UTF-8.
template <class Error>
void add_error(nb::module_& module, const std::string& name, PyObject* base) {
  PyObject* const type = PyErr_NewException(("multibeam." + name).c_str(), base, nullptr);
  if (type == nullptr) throw nb::python_error{};
  module.attr(name.c_str()) = nb::handle{type};
  const auto translate = [](const std::exception_ptr& thrown, void* python_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      PyErr_SetString(static_cast<PyObject*>(python_type), io::printable(error.what()).c_str());
    }
  };
  nb::register_exception_translator(translate, type);
}

void bind(nb::module_& module) {
  add_error<io::InputError>(module, "InputError", PyExc_ValueError);
  add_error<io::MachineError>(module, "MachineError", PyExc_RuntimeError);
  module.def("version", program_version);
  module.def("override_names", override_names);
  module.def("columns", columns_of);
  module.def("search", run_search);
  module.def("sift", run_sift);
  module.def("report", run_report);
  bind_cutouts(module);
  bind_readers(module);
  bind_survey(module);
  module.def("read_table", read_table);
  module.def("write_table", write_table);
}

}  // namespace
}  // namespace multibeam::python

NB_MODULE(_core, module) { multibeam::python::bind(module); }  // NOLINT(performance-*)
