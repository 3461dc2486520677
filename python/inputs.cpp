#include "python/inputs.h"

#include <nanobind/ndarray.h>

#include <mutex>

#include "io/site.h"
#include "src/api/array_recording.h"
#include "src/cutout/part.h"

namespace multibeam::python {
namespace {

namespace fs = std::filesystem;

// The buffer protocol, unlike DLPack, has room for any stride.
run::Input array_input(const nb::dict& options, const io::RecordingOverrides& overrides) {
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

run::Input power_input(const nb::dict& options, const io::RecordingOverrides& overrides) {
  const auto power =
      nb::cast<nb::ndarray<const float, nb::ndim<2>, nb::c_contig>>(options["power"], false);
  io::FilterbankInfo info{.format = io::array_format,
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
  take(options, "source_name", info.source_name);
  if (overrides.site) io::parse_site(info.site = *overrides.site);
  return {info.path, nullptr, io::filterbank_of(info, {power.data(), power.size()})};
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

class PowerReader {
 public:
  PowerReader(const fs::path& path, const nb::dict& options) {
    const io::RecordingOverrides overrides = overrides_in(options);
    filterbank_ = without_gil([&] { return io::open_filterbank(path, overrides); });
  }

  [[nodiscard]] std::string facts_json() const {
    return io::to_json_text({.inputs = {io::input_record_of(filterbank_->info(), {})}});
  }

  void read(std::int64_t first_row, std::int64_t first_channel,
            const nb::ndarray<float, nb::ndim<2>, nb::c_contig>& out) const {
    const auto channels = static_cast<std::int64_t>(out.shape(1));
    const io::Slab slab{first_channel, channels, first_row,
                        static_cast<std::int64_t>(out.shape(0))};
    without_gil([&] { filterbank_->read(slab, {out.data(), out.size()}, channels); });
  }

 private:
  std::shared_ptr<const io::Filterbank> filterbank_;
};

}  // namespace

run::Input input_of(const nb::dict& facts) {
  return (facts.contains("power") ? power_input : array_input)(facts, overrides_in(facts));
}

cutout::InputFiles::Arrays arrays_of(const nb::list& facts) {
  cutout::InputFiles::Arrays arrays;
  for (const nb::handle each : facts) {
    const auto known = nb::cast<nb::dict>(each);
    const run::Input input = input_of(known);
    arrays[input.path] = {
        input.recording ? source::open_source(input.recording, overrides_in(known)) : nullptr,
        input.filterbank};
  }
  return arrays;
}

void bind_readers(nb::module_& module) {
  module.def("is_filterbank", io::is_filterbank);
  nb::class_<Reader>(module, "Reader")
      .def(nb::init<const fs::path&, const nb::dict&>())
      .def("facts_json", &Reader::facts_json)
      .def("read", &Reader::read);
  nb::class_<PowerReader>(module, "PowerReader")
      .def(nb::init<const fs::path&, const nb::dict&>())
      .def("facts_json", &PowerReader::facts_json)
      .def("read", &PowerReader::read);
}

}  // namespace multibeam::python
