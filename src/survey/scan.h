#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/results/run_record.h"
#include "src/scans/targets.h"

// The files of a survey, as their headers describe them.
namespace multibeam::survey {

using scans::Position;

// 16 hexadecimal digits.
std::string digest_of(std::string_view text);

// A recording, or another program's table of hits.
struct Scan {
  std::filesystem::path path;
  std::string stamp;  // changes whenever the file does
  io::InputRecord input;

  [[nodiscard]] bool is_table() const { return input.info.format == io::hit_table_format; }
  [[nodiscard]] bool is_array() const { return input.info.antennas > 0; }  // with a recipe
  [[nodiscard]] Position position() const;
  [[nodiscard]] double start_s() const;  // NaN if it is not known
  [[nodiscard]] double length_s() const { return io::time_span_s(input.info); }
  [[nodiscard]] double low_hz() const;
  [[nodiscard]] double high_hz() const;
  // Shared by the scans that could be in one cadence, if their bands agree.
  [[nodiscard]] std::string layout() const;
  // Shared by all copies of it, whole or cut short.
  [[nodiscard]] std::string identity() const;
  // Names its detections. It stays when the file moves to another folder.
  [[nodiscard]] std::string key() const;
};

struct Found {
  std::vector<Scan> scans;
  std::vector<std::string> faults;  // a line on each file that cannot be read
};

// Among files and folders, leaving out the folder `own`. Recipes among them go to their arrays.
// Files that `known` describes, by their paths, are opened again only if they have changed. Throws
// io::InputError for a path that is not there.
Found find_scans(const std::vector<std::filesystem::path>& paths, const std::filesystem::path& own,
                 const io::RecordingOverrides& given,
                 const std::map<std::filesystem::path, Scan>& known);

}  // namespace multibeam::survey
