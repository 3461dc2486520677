#include "io/recordings/native_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/hdf5/values.h"
#include "io/recordings/native_layout.h"

namespace multibeam::io {
namespace {

// The shortest of the four layouts that holds the streams.
std::vector<std::int64_t> shape_of(const RecordingInfo& info) {
  std::vector<std::int64_t> shape{std::ssize(info.beams), info.polarizations,
                                  std::ssize(info.center_frequency_hz)};
  while (!shape.empty() && shape.back() == 1) shape.pop_back();
  shape.push_back(info.samples);
  return shape;
}

void write_attributes(hdf5::Object& samples, const RecordingInfo& info) {
  samples.set_number("sample_rate_hz", info.sample_rate_hz);
  if (info.center_frequency_hz.size() == 1) {
    samples.set_number("center_frequency_hz", info.center_frequency_hz[0]);
  } else {
    samples.set_numbers("center_frequency_hz", info.center_frequency_hz);
  }
  if (info.start_time) samples.set_text("start_time", iso_text(*info.start_time));
  if (info.beam_width_deg) samples.set_number("beam_width_deg", *info.beam_width_deg);
  samples.set_number("slew_deg_s", info.slew_deg_s);
  if (!info.source_name.empty()) samples.set_text("source_name", info.source_name);
  if (!info.site.empty()) samples.set_text("site", info.site);
  if (info.first_channel) samples.set_integer("first_channel", *info.first_channel);
  if (info.antennas > 0) samples.set_integer("antennas", info.antennas);
  if (info.narrowed) samples.set_integer("narrowed", 1);
  if (info.real_valued) samples.set_integer("real_valued", 1);
}

void write_beams(hdf5::Group group, const std::vector<Beam>& beams) {
  std::vector<std::string> names;
  std::vector<double> ra_deg;
  std::vector<double> dec_deg;
  bool has_position = false;
  for (const Beam& beam : beams) {
    names.push_back(beam.name);
    ra_deg.push_back(beam.ra_deg.value_or(NAN));
    dec_deg.push_back(beam.dec_deg.value_or(NAN));
    has_position = has_position || beam.ra_deg || beam.dec_deg;
  }
  group.write_texts("name", names);
  if (!has_position) return;
  group.write_numbers("ra_deg", ra_deg);
  group.write_numbers("dec_deg", dec_deg);
}

}  // namespace

NativeWriter::NativeWriter(const std::filesystem::path& path, const RecordingInfo& info,
                           bool overwrite)
    : output_{path, overwrite},
      file_{hdf5::File::create(output_)},
      sample_type_{hdf5::complex_type(file_.handle())},
      samples_{file_.create_dataset("samples", sample_type_.id(), shape_of(info))},
      rank_{shape_of(info).size()} {
  file_.set_integer("format_version", native_format_version);
  write_attributes(samples_, info);
  write_beams(file_.create_group("beams"), info.beams);
  if (info.segments.size() > 1 || info.segments.at(0).time_s != 0 ||
      info.segments[0].frequency_offset_hz != 0) {
    hdf5::TableWriter{file_, "segments", segment_layout()}.append(info.segments.data(),
                                                                  info.segments.size());
  }
  if (info.work_unit) file_.write_text("work_unit_header", info.work_unit->text);
  if (!info.warnings.empty()) file_.write_texts("warnings", info.warnings);
}

void NativeWriter::write(StreamIndex stream, std::int64_t first, std::span<const Sample> samples) {
  if (samples.empty()) return;
  std::vector<std::int64_t> start{stream.beam, stream.polarization, stream.channel};
  start.resize(rank_);
  start.back() = first;
  std::vector<std::int64_t> count(rank_, 1);
  count.back() = std::ssize(samples);
  samples_.write(sample_type_.id(), start, count, samples.data());
}

void NativeWriter::finish() {
  samples_.close();
  file_.close();
  output_.commit();
}

}  // namespace multibeam::io
