// Samples with no header, described by --datatype or by GQRX's file name.
#include <fmt/format.h>

#include "io/recordings/file_name.h"
#include "io/recordings/foreign.h"
#include "io/recordings/format.h"
#include "io/recordings/interleaved.h"
#include "io/recordings/type_check.h"

namespace multibeam::io {
namespace {

bool looks_like_bare_iq(const Probe& probe) {
  return !probe.is_folder && (probe.has_datatype || facts_in_name(probe.path).is_gqrx);
}

std::unique_ptr<Recording> open_bare_iq(const std::filesystem::path& path,
                                        const RecordingOverrides& overrides) {
  InputFile file{path};
  const SampleType type = parse_sample_type(overrides.datatype.value_or("cf32_le"), path);
  RecordingInfo info{.path = path,
                     .format = "bare samples",
                     .center_frequency_hz = {0},
                     .beams = {Beam{}},
                     .samples = file.size() / type.bytes()};
  // In any other name, a frequency could as well be the rate as the centre.
  if (const NameFacts facts = facts_in_name(path); facts.is_gqrx) {
    info.format = "GQRX";
    info.sample_rate_hz = facts.sample_rate_hz.value_or(0);
    info.center_frequency_hz = {facts.center_frequency_hz.value_or(0)};
    info.start_time = facts.start_time;
  }
  if (file.size() % type.bytes() != 0)
    info.warnings.push_back(ends_early_warning("inside a sample"));
  if (const auto foreign = foreign_format_of(file)) {
    refuse_file(path, fmt::format("is {}, not bare samples; {}", foreign->name, foreign->advice));
  }
  check_sample_type(file, 0, file.size(), type, overrides.datatype.has_value(), info);
  return std::make_unique<InterleavedRecording>(std::move(file), type, std::vector<Extent>(1),
                                                std::move(info));
}

}  // namespace

extern const Format bare_iq_format{
    .recognises = looks_like_bare_iq, .open = open_bare_iq, .rolls_over = true};

}  // namespace multibeam::io
