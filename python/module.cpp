// multibeam._core: the library as it is. The package beside it gives it a Python shape.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "io/error.h"
#include "io/mask_file.h"
#include "io/protected_files.h"
#include "io/recordings/override_keys.h"
#include "io/results/candidates.h"
#include "io/settings/settings_text.h"
#include "io/text.h"
#include "io/time.h"
#include "python/cutouts.h"
#include "python/tables.h"
#include "src/api/array_recording.h"
#include "src/cutout/part.h"
#include "src/report/report.h"
#include "src/search/search.h"
#include "src/sift/sift.h"
#include "src/upgrade/results.h"
#include "src/version.h"

namespace multibeam::python {
namespace {

namespace nb = nanobind;
namespace fs = std::filesystem;
using Range = std::pair<double, double>;

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

// Leaves `field` alone if the option is absent or None.
template <class Field>
void take(const nb::dict& options, const char* key, Field& field) {
  if (!options.contains(key) || options[key].is_none()) return;
  if (!nb::try_cast(options[key], field)) {
    throw nb::type_error(
        (std::string{key} + " cannot be " + nb::repr(options[key]).c_str()).c_str());
  }
}

template <class Value>
std::optional<Value> taken(const nb::dict& options, const char* key) {
  std::optional<Value> value;
  take(options, key, value);
  return value;
}

std::optional<search::Range> range_in(const nb::dict& options, const char* key) {
  const std::optional<Range> range = taken<Range>(options, key);
  if (!range) return std::nullopt;
  if (range->first < range->second) return search::Range{range->first, range->second};
  throw io::InputError{std::string{key} + " must be (low, high), with the lower first"};
}

std::int64_t size_in(const nb::dict& options, const char* key) {
  const auto text = taken<std::string>(options, key);
  return text ? io::parse_size_bytes(*text) : 0;
}

void take(const nb::dict& options, const char* key, std::optional<io::UtcTime>& field) {
  if (const auto text = taken<std::string>(options, key)) field = io::parse_time(*text);
}

void take(const nb::dict& options, const char* key, std::optional<fs::path>& field) {
  fs::path path;
  take(options, key, path);
  if (!path.empty()) field = nb::cast<fs::path>(nb::cast(path).attr("expanduser")());
}

io::RecordingOverrides overrides_in(const nb::dict& options) {
  io::RecordingOverrides overrides;
  for (const io::OverrideKey& key : io::override_keys) {
    const std::string name{key.name};
    std::visit([&](auto field) { take(options, name.c_str(), overrides.*field); }, key.field);
  }
  return overrides;
}

std::vector<std::string_view> override_names() {
  std::vector<std::string_view> names;
  names.reserve(std::size(io::override_keys));
  for (const io::OverrideKey& key : io::override_keys) names.push_back(key.name);
  return names;
}

// The buffer protocol, unlike DLPack, has room for any stride. The caller keeps the array alive.
search::Input array_input(const nb::dict& options, const io::RecordingOverrides& overrides) {
  Py_buffer view;
  if (PyObject_GetBuffer(options["array"].ptr(), &view, PyBUF_STRIDES) != 0)
    throw nb::python_error{};
  api::SampleArray array{.data = view.buf,
                         .shape = {view.shape, view.shape + view.ndim},
                         .stride_bytes = {view.strides, view.strides + view.ndim},
                         .double_precision = view.itemsize == sizeof(std::complex<double>)};
  PyBuffer_Release(&view);
  take(options, "array_name", array.name);
  take(options, "channel_frequencies_hz", array.center_frequency_hz);
  return {array.name, api::open_array(array, overrides)};
}

// The caller keeps the array alive.
search::Input power_input(const nb::dict& options, const io::RecordingOverrides& overrides) {
  const auto power =
      nb::cast<nb::ndarray<const float, nb::ndim<2>, nb::c_contig>>(options["power"], false);
  io::FilterbankInfo info{.format = "array",
                          .channels = static_cast<std::int64_t>(power.shape(1)),
                          .rows = static_cast<std::int64_t>(power.shape(0)),
                          .start_time = overrides.start_time,
                          .ra_deg = overrides.ra_deg,
                          .dec_deg = overrides.dec_deg};
  take(options, "array_name", info.path);
  take(options, "first_channel_hz", info.first_channel_hz);
  take(options, "resolution_hz", info.channel_step_hz);
  take(options, "integration_s", info.row_s);
  take(options, "channels_per_coarse", info.channels_per_coarse);
  if (overrides.site) io::parse_site(info.site = *overrides.site);
  return {info.path, nullptr, io::filterbank_of(info, {power.data(), power.size()})};
}

search::Request request_in(const nb::dict& options) {
  search::Request request{.overrides = overrides_in(options)};
  if (options.contains("array")) request.inputs.push_back(array_input(options, request.overrides));
  if (options.contains("power")) request.inputs.push_back(power_input(options, request.overrides));
  for (const fs::path& path : nb::cast<std::vector<fs::path>>(options["paths"])) {
    request.inputs.push_back({path});
  }
  take(options, "preset", request.preset);
  take(options, "budget_s", request.budget_s);
  if (const auto file = taken<fs::path>(options, "settings_file")) request.settings.add_file(*file);
  for (const std::string& assignment : nb::cast<std::vector<std::string>>(options["settings"])) {
    request.settings.add(assignment);
  }
  request.selection.frequency_hz = range_in(options, "frequency_hz");
  request.selection.time_s = range_in(options, "time_s");
  take(options, "beams", request.selection.beams);
  take(options, "device", request.resources.device);
  take(options, "threads", request.resources.threads);
  take(options, "streams", request.resources.streams);
  request.resources.memory_bytes = size_in(options, "memory");
  request.resources.gpu_memory_bytes = size_in(options, "gpu_memory");
  take(options, "scratch", request.resources.scratch);
  take(options, "keep", request.keep);
  take(options, "output", request.output);
  take(options, "overwrite", request.overwrite);
  take(options, "resume", request.resume);
  return request;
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
  const auto telling = [](const nb::callable& listener) {
    return [&listener](std::string_view message) {
      const nb::gil_scoped_acquire gil;
      listener(io::printable(message));
    };
  };
  const search::Observer observer{.note = telling(note),
                                  .warning = telling(warn),
                                  .progress =
                                      [&](const search::Progress& now) {
                                        check_for_interrupt();
                                        const nb::gil_scoped_acquire gil;
                                        progress(now.share, now.blocks_done, now.blocks,
                                                 now.seconds_left);
                                      },
                                  .found =
                                      [&](std::span<const io::Detection> rows) {
                                        for (const io::Detection& row : rows) packer.add(row);
                                      }};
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
  std::vector<io::FrequencyRange> mask;
  mask.reserve(masked_hz.size());
  for (const auto& [from, to] : masked_hz) mask.push_back({std::min(from, to), std::max(from, to)});
  for (const fs::path& path : mask_files) {
    for (const io::FrequencyRange& range : io::read_mask_file(path)) mask.push_back(range);
  }
  sift::Options options{io::FrequencyMask{mask}, check_for_interrupt};
  if (const auto site = taken<std::string>(given, "site")) options.site = io::parse_site(*site);
  take(given, "sefd_jy", options.calibration.sefd_jy);
  take(given, "distance_pc", options.calibration.distance_pc);
  take(given, "recording_folders", options.recording_folders);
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
                const std::vector<fs::path>& recording_folders, const nb::callable& warn) {
  const report::Outcome outcome = without_gil([&] {
    return report::write_report(
        {candidates, output, overwrite, top, recording_folders, check_for_interrupt});
  });
  for (const std::string& warning : outcome.warnings) warn(io::printable(warning));
}

// The rows were made from `sources`, and from recordings that may be in `folders`.
void write_table(const nb::list& tables, const fs::path& path, bool overwrite,
                 const std::vector<fs::path>& sources, const std::vector<fs::path>& folders) {
  Unpacker rows{tables};
  io::ProtectedFiles read{sources};
  read.add(rows.record(), folders);
  without_gil([&] {
    const auto writer = io::create_table(path, rows.layout(), rows.record(), overwrite);
    for (io::Candidate row; rows.read(row); row = {}) writer->add(row);
    writer->finish(rows.record(), rows.best());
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

class Reader {
 public:
  Reader(const fs::path& path, const nb::dict& options) {
    const io::RecordingOverrides overrides = overrides_in(options);
    recording_ = without_gil([&] {
      return cutout::as_recording(source::open_source(path, overrides, source::Retunes::kept));
    });
  }

  [[nodiscard]] std::string facts_json() const {
    return io::to_json_text({.inputs = {{.info = recording_->info()}}});
  }

  void read(int beam, int polarization, int channel, std::int64_t first,
            const nb::ndarray<io::Sample, nb::ndim<1>, nb::c_contig>& out) {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock{reading_};
    recording_->read({beam, polarization, channel}, first, {out.data(), out.size()});
  }

 private:
  std::shared_ptr<io::Recording> recording_;
  std::mutex reading_;
};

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
  module.def("read_table", read_table);
  module.def("write_table", write_table);
  nb::class_<Reader>(module, "Reader")
      .def(nb::init<const fs::path&, const nb::dict&>())
      .def("facts_json", &Reader::facts_json)
      .def("read", &Reader::read);
}

}  // namespace
}  // namespace multibeam::python

NB_MODULE(_core, module) { multibeam::python::bind(module); }  // NOLINT(performance-*)
