#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/detection.h"
#include "io/results/run_record.h"

// OUT.csv.json: all of a result that is not a cell of OUT.csv.
namespace multibeam::io {

std::filesystem::path sidecar_path(const std::filesystem::path& csv);

// The file's text, in pieces, so that profiles can be written as their rows arrive.
std::string sidecar_opening(std::string_view table);
std::string sidecar_profile(std::int64_t row_number, const Detection& row, bool first);
std::string sidecar_closing(const RunRecord& record, const BestSignals& best);

struct Sidecar {
  struct Profile {
    double power = 0;  // of its row, to tell if the table was sorted or filtered since
    std::vector<std::uint8_t> points;
  };
  RunRecord record;
  BestSignals best;
  std::map<std::int64_t, Profile> profiles;  // by row number
};

// Nothing if there is no such file.
std::optional<Sidecar> read_sidecar(const std::filesystem::path& csv);

}  // namespace multibeam::io
