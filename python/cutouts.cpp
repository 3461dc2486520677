#include "python/cutouts.h"

#include <nanobind/ndarray.h>

#include "io/error.h"
#include "io/text.h"
#include "python/inputs.h"
#include "python/tables.h"
#include "src/cutout/input_files.h"
#include "src/cutout/stamps.h"
#include "src/report/cards.h"

namespace multibeam::python {
namespace {

namespace fs = std::filesystem;
using Folders = std::vector<fs::path>;

template <class Value>
nb::object array_of(std::vector<Value> values, std::initializer_list<std::size_t> shape) {
  auto* const owned = new std::vector<Value>(std::move(values));
  const nb::capsule owner{owned,
                          [](void* all) noexcept { delete static_cast<std::vector<Value>*>(all); }};
  return nb::ndarray<nb::numpy, Value>{owned->data(), shape, owner}.cast();
}

io::Candidate first_row(Unpacker& rows) {
  io::Candidate row;
  if (!rows.read(row) || row.input < 0 || row.input >= std::ssize(rows.record().inputs)) {
    throw io::InputError{"the row is from no input of its run"};
  }
  return row;
}

nb::tuple voltages(const nb::list& table, const Folders& folders, const nb::list& arrays) {
  Unpacker rows{table};
  const io::Candidate row = first_row(rows);
  const io::InputRecord& input = rows.record().inputs[row.input];
  if (input.filterbank) throw io::InputError{"a filterbank holds no voltages; use waterfall()"};
  cutout::CutRequest request = cutout::surroundings(row, input);
  request.channel = row.channel;
  std::vector<io::Sample> samples;
  io::RecordingInfo info;
  double start_s = 0;
  std::size_t count = 0;
  cutout::InputFiles files{rows.record(), folders, "voltages", arrays_of(arrays)};
  {
    const nb::gil_scoped_release released;
    const source::SourcePointer whole = files.open(row.input).source;
    if (!whole) throw io::InputError{files.warnings().front()};
    const cutout::Part part{whole, request};
    info = part.info();
    start_s = part.start_s();
    count = std::llround(io::time_span_s(info) * info.sample_rate_hz);
    samples.resize(info.beams.size() * info.polarizations * count);
    // Gaps, missing samples and other tunings stay zero.
    const auto place = [&](std::size_t /*part*/, io::StreamIndex stream, std::int64_t first,
                           std::span<const io::Sample> some) {
      const io::Segment& segment =
          std::ranges::upper_bound(info.segments, first, {}, &io::Segment::sample_start)[-1];
      const std::size_t at =
          std::llround(segment.time_s * info.sample_rate_hz) + first - segment.sample_start;
      check_for_interrupt();
      if (segment.frequency_offset_hz != 0 || at >= count) return;
      std::ranges::replace_copy_if(
          some.first(std::min(some.size(), count - at)),
          &samples[(stream.beam * info.polarizations + stream.polarization) * count + at],
          [](io::Sample each) { return !std::isfinite(each.real() + each.imag()); }, 0);
    };
    cutout::read_parts({&part, 1}, files.slicer(), place);
  }
  return nb::make_tuple(
      array_of(std::move(samples),
               {info.beams.size(), static_cast<std::size_t>(info.polarizations), count}),
      info.sample_rate_hz, info.center_frequency_hz[0], start_s);
}

// Its frequencies count from `zero_hz`.
nb::tuple picture_of(cutout::Spectrogram power, double zero_hz) {
  return nb::make_tuple(
      array_of(std::move(power.power),
               {static_cast<std::size_t>(power.rows), static_cast<std::size_t>(power.columns)}),
      nb::make_tuple(power.time_s.low, power.time_s.high),
      nb::make_tuple(zero_hz + power.frequency_hz.low, zero_hz + power.frequency_hz.high));
}

// The row's own, and those of its scans by their inputs.
nb::tuple waterfalls(const nb::list& table, const Folders& folders, const nb::list& arrays,
                     bool with_scans) {
  Unpacker rows{table};
  const io::Candidate row = first_row(rows);
  cutout::InputFiles files{rows.record(), folders, "pictures", arrays_of(arrays)};
  const report::Card card = without_gil(
      [&] { return report::card_of(row, files, folders, check_for_interrupt, with_scans); });
  nb::dict scans;
  for (const report::Panel& panel : card.panels) {
    if (panel.as_recorded)
      scans[nb::int_{panel.input}] = picture_of(*panel.as_recorded, card.middle_hz);
  }
  return nb::make_tuple(picture_of(card.waterfall.value(), row.frequency_hz), scans);
}

void stamps(const fs::path& candidates, const fs::path& folder, bool overwrite, std::size_t top,
            const Folders& folders, const nb::list& arrays, const nb::callable& warn) {
  const cutout::StampsRequest request{candidates, folder,  overwrite,
                                      top,        folders, arrays_of(arrays)};
  const cutout::StampsOutcome outcome = without_gil([&] { return cutout::write_stamps(request); });
  for (const std::string& warning : outcome.warnings) warn(io::printable(warning));
}

}  // namespace

void bind_cutouts(nb::module_& module) {
  module.def("voltages", voltages);
  module.def("waterfalls", waterfalls);
  module.def("stamps", stamps);
}

}  // namespace multibeam::python
