#include "io/results/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/error.h"
#include "io/input_file.h"
#include "io/protected_files.h"
#include "io/results/formats.h"
#include "io/results/results.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

struct Format {
  std::string_view extension;
  CreateTable* create;
  RecogniseTable* recognise = nullptr;
  OpenTable* open = nullptr;
};

constexpr std::array formats{
    Format{".hits", nullptr, is_hits_table, open_hits_table},  // its writer needs the recordings
    Format{".h5", create_hdf5_table, is_hdf5_table, open_hdf5_table},
    Format{".hdf5", create_hdf5_table},
    Format{".sah", create_sah_table, is_sah_table, open_sah_table},
    Format{".dat", create_dat_table, is_dat_table, open_dat_table},
    Format{".csv", create_csv_table, is_csv_table, open_csv_table},
};

std::string start_of(const std::filesystem::path& path) {
  return InputFile{path}.read_up_to(0, 4096);
}

const Format* format_of(const std::filesystem::path& path, std::string_view start) {
  const auto* const found = std::ranges::find_if(formats, [&](const Format& format) {
    return format.recognise != nullptr && format.recognise(path, start);
  });
  return found == formats.end() ? nullptr : found;
}

// Whoever reads rows may sort by their values and look up their inputs and beams.
const char* fault_in(const Detection& row, const RunRecord& record) {
  for (const double value :
       {row.time_s, row.frequency_hz, row.start_frequency_hz, row.drift_hz_s}) {
    if (!std::isfinite(value)) return "has no time, frequency or drift";
  }
  if (std::isnan(row.power)) return "has no power";
  if (row.input < 0 || row.beam < 0 || row.channel < 0 || row.polarization < summed_polarizations) {
    return "has a negative index";
  }
  if (record.inputs.empty()) return nullptr;
  if (row.input >= std::ssize(record.inputs)) return "names an input that the run did not have";
  const RecordingInfo& info = record.inputs[row.input].info;
  const auto beyond = [](int index, const auto& all) {
    return !all.empty() && index >= std::ssize(all);
  };
  if (beyond(row.beam, info.beams) || beyond(row.channel, info.center_frequency_hz)) {
    return "names a beam or channel that its input does not have";
  }
  return nullptr;
}

class CheckedReader final : public TableReader {
 public:
  CheckedReader(std::filesystem::path path, std::unique_ptr<TableReader> reader)
      : path_{std::move(path)}, reader_{std::move(reader)} {}

  [[nodiscard]] const TableFacts& facts() const override { return reader_->facts(); }

  bool read(Detection& row) override {
    if (!reader_->read(row)) return false;
    ++rows_;
    if (const char* fault = fault_in(row, facts().record)) {
      refuse_damaged_result(path_, fmt::format("row {} {}", rows_, fault));
    }
    return true;
  }

 private:
  std::filesystem::path path_;
  std::unique_ptr<TableReader> reader_;
  std::int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<TableWriter> create_table(const std::filesystem::path& path,
                                          const TableLayout& layout, const RunRecord& record,
                                          bool overwrite) {
  const auto* const format =
      std::ranges::find(formats, lower_case(path.extension().string()), &Format::extension);
  if (format == formats.end() || format->create == nullptr) {
    throw InputError{fmt::format("{}: the extension names no format; end it in {}", path.string(),
                                 &layout == &detection_layout()
                                     ? ".h5, .csv, .dat, .hits or, for a work unit, .sah"
                                     : ".h5, .csv, .dat or .hits")};
  }
  ProtectedFiles named;
  named.add(record);
  return format->create(path, layout, record, overwrite);
}

std::unique_ptr<TableReader> open_table(const std::filesystem::path& path,
                                        const TableLayout& layout,
                                        const Folders& recording_folders) {
  const std::string start = start_of(path);
  if (const Format* format = format_of(path, start)) {
    return std::make_unique<CheckedReader>(path, format->open(path, layout, recording_folders));
  }
  const char* cause = start.empty() ? "is empty" : "holds no detections";
  throw InputError{
      fmt::format("{}: {}; name a .h5, .csv, .sah, .dat or .hits file that a search wrote",
                  path.string(), cause)};
}

bool is_result(const std::filesystem::path& path) {
  try {
    return std::filesystem::is_regular_file(path) && format_of(path, start_of(path)) != nullptr;
  } catch (const std::runtime_error&) {
    return false;  // whoever opens it next says why
  }
}

void check_format_version(const std::filesystem::path& path, double version) {
  if (version <= result_format_version) return;
  throw InputError{
      fmt::format("{}: has format_version {}, and this program reads up to {}; use a "
                  "newer multibeam",
                  path.string(), version, result_format_version)};
}

void refuse_damaged_result(const std::filesystem::path& path, std::string_view cause) {
  throw InputError{fmt::format("{}: the result is damaged ({}); copy it or search again",
                               path.string(), printable(cause))};
}

}  // namespace multibeam::io
