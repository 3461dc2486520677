#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/hdf5/file.h"
#include "io/recording.h"

// The parts of a Digital RF channel around its samples.
namespace multibeam::io {

// An exact sample rate. Global index k is at Unix time k / rate.
struct RationalRate {
  std::int64_t numerator = 1;
  std::int64_t denominator = 1;

  // From the attributes of a properties file, or of an rf_data dataset.
  static RationalRate of(const hdf5::Object& properties);

  [[nodiscard]] double hz() const {
    return static_cast<double>(numerator) / static_cast<double>(denominator);
  }
  [[nodiscard]] std::optional<UtcTime> time_of(std::int64_t index) const;
  // Of the first sample at or after `count` ticks of the clock `other`.
  [[nodiscard]] std::int64_t index_at(std::int64_t count, RationalRate other) const;
};

inline constexpr RationalRate millisecond_clock{1000, 1};

struct DatedFile {
  std::int64_t unix_ms = 0;
  std::filesystem::path path;
};

// The files named PREFIX@SECONDS.h5 in the folders of `folder`, oldest first.
std::vector<DatedFile> dated_files(const std::filesystem::path& folder, std::string_view prefix);

// Holds from a global index until the next one's.
struct Tuning {
  std::int64_t index = 0;
  std::vector<double> center_hz;
};

// The tunings of the samples from `first_index` to `end_index`, from the channel's metadata folder;
// none if it has none. Adds to `info.warnings`.
std::vector<Tuning> read_tunings(const std::filesystem::path& channel, RationalRate rate,
                                 std::int64_t first_index, std::int64_t end_index,
                                 const RecordingOverrides& overrides, RecordingInfo& info);

}  // namespace multibeam::io
