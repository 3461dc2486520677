#include "io/recordings/digital_rf_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "io/error.h"
#include "io/input_file.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator entries{folder, error};
  if (error)
    refuse_file(folder, fmt::format("cannot be listed ({}); check its permissions",
                                    lower_case(error.message())));
  return {begin(entries), end(entries)};
}

class TuningReader {
 public:
  TuningReader(RationalRate metadata_rate, RationalRate rate, bool allow_outside_links)
      : metadata_rate_{metadata_rate}, rate_{rate}, allow_outside_links_{allow_outside_links} {}

  // Each record is a group named after its index.
  void read(const fs::path& path) {
    const auto file = hdf5::File::open(path, allow_outside_links_);
    for (const std::string& name : file.members()) {
      const auto index = to_integer(name);
      const auto record = index && *index >= 0 ? file.find_group(name) : std::nullopt;
      const auto centers = record ? record->find_dataset("center_frequencies") : std::nullopt;
      if (!index || !record || !centers) continue;
      by_index[rate_.index_at(*index, metadata_rate_)] = centers->numbers();
      names_a_station = names_a_station || record->has("callsign") || record->has("grid_square") ||
                        record->has("lat");
    }
  }

  std::map<std::int64_t, std::vector<double>> by_index;
  bool names_a_station = false;

 private:
  RationalRate metadata_rate_;
  RationalRate rate_;
  bool allow_outside_links_;
};

// No unit is stored. Grape stations, which sign their records, write MHz, and others write Hz.
void convert_station_megahertz(std::vector<Tuning>& tunings, RecordingInfo& info) {
  for (const Tuning& tuning : tunings) {
    if (!std::ranges::all_of(tuning.center_hz,
                             [](double value) { return value > 0 && value < 1000; }))
      return;
  }
  for (Tuning& tuning : tunings) {
    for (double& center : tuning.center_hz) center = std::round(center * 1e9) / 1e3;
  }
  info.warnings.emplace_back(
      "its centre frequencies have no unit, and are read as MHz, as Grape stations write them");
}

}  // namespace

RationalRate RationalRate::of(const hdf5::Object& properties) {
  constexpr std::int64_t largest = std::int64_t{1} << 62;
  RationalRate rate{0, 1};
  for (const std::string stem : {"sample_rate", "samples_per_second"}) {
    if (rate.numerator != 0) break;
    rate = {properties.integer_attribute(stem + "_numerator").value_or(0),
            properties.integer_attribute(stem + "_denominator").value_or(1)};
  }
  if (rate.numerator == 0)
    rate.numerator = properties.integer_attribute("samples_per_second").value_or(0);
  if (rate.numerator < 1 || rate.denominator < 1 || rate.numerator > largest ||
      rate.denominator > largest) {
    refuse_file(properties.handle().origin().path,
                "has no usable Digital RF sample rate; restore it from a copy");
  }
  return rate;
}

std::optional<UtcTime> RationalRate::time_of(std::int64_t index) const {
  const __int128 ticks = static_cast<__int128>(index) * denominator;
  const __int128 whole_s = ticks / numerator;
  return time_from_unix(static_cast<double>(whole_s),
                        static_cast<double>(ticks % numerator) / static_cast<double>(numerator));
}

std::int64_t RationalRate::index_at(std::int64_t count, RationalRate other) const {
  constexpr __int128 last = std::int64_t{1} << 62;
  __int128 scaled = 0;
  if (__builtin_mul_overflow(static_cast<__int128>(count) * other.denominator, numerator, &scaled))
    return last;
  const __int128 divisor = static_cast<__int128>(other.numerator) * denominator;
  return static_cast<std::int64_t>(
      std::min(scaled / divisor + (scaled % divisor > 0 ? 1 : 0), last));
}

std::vector<DatedFile> dated_files(const fs::path& folder, std::string_view prefix) {
  std::vector<DatedFile> files;
  for (const fs::path& period : entries_of(folder)) {
    std::error_code error;
    if (!fs::is_directory(period, error)) continue;
    for (const fs::path& path : entries_of(period)) {
      const std::string stem = path.stem().string();
      if (path.extension() != ".h5" || !stem.starts_with(prefix) || stem.find('@') != prefix.size())
        continue;
      const double seconds = to_number(stem.substr(prefix.size() + 1)).value_or(-1);
      if (seconds >= 0 && seconds < 1e12) files.push_back({std::llround(seconds * 1000), path});
    }
  }
  std::ranges::sort(files, {}, &DatedFile::unix_ms);
  return files;
}

std::vector<Tuning> read_tunings(const fs::path& channel, RationalRate rate,
                                 std::int64_t first_index, std::int64_t end_index,
                                 const RecordingOverrides& overrides, RecordingInfo& info) {
  const fs::path folder = channel / "metadata";
  std::error_code error;
  if (!fs::exists(folder / "dmd_properties.h5", error)) return {};
  const auto properties = hdf5::File::open(folder / "dmd_properties.h5");
  TuningReader reader{RationalRate::of(properties), rate, overrides.allow_outside_links};

  // The record that holds at the start may be in any older file, so go back until one is found.
  const std::vector<DatedFile> files =
      dated_files(folder, properties.text_attribute("file_name").value_or("metadata"));
  for (auto file = files.rbegin(); file != files.rend(); ++file) {
    const bool is_later = rate.index_at(file->unix_ms, millisecond_clock) >= end_index;
    if (is_later && file + 1 != files.rend()) continue;
    reader.read(file->path);
    if (!reader.by_index.empty() && reader.by_index.begin()->first <= first_index) break;
  }

  std::vector<Tuning> tunings;
  for (auto& [index, center_hz] : reader.by_index) {
    if (index <= first_index) tunings.clear();
    if (tunings.empty() || (index < end_index && center_hz != tunings.back().center_hz)) {
      tunings.push_back({index, std::move(center_hz)});
    }
  }
  if (reader.names_a_station) convert_station_megahertz(tunings, info);
  return tunings;
}

}  // namespace multibeam::io
