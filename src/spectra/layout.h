#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/results/run_record.h"
#include "io/spectra/filterbank.h"
#include "src/run/request.h"

namespace multibeam::spectra {

// One task's share of a filterbank.
struct Part {
  io::Slab own;   // it answers for the tracks that are in here at the middle time
  io::Slab read;  // with room for those, and for any that cross them
};

// All that a worker's memory and tables depend on.
struct SlabShape {
  int rows = 0;
  int most_channels = 0;
  double steepest_slope = 0;  // channels a row
  int top_level = 0;
  bool operator==(const SlabShape&) const = default;
};

// How a filterbank is cut up: into spans of rows, usually one, and each of those into slabs of
// channels. The cuts depend only on the file, the settings and the selected time.
class Layout {
 public:
  // Throws io::InputError.
  Layout(io::FilterbankInfo info, const io::Settings& settings, const run::Selection& selection);

  [[nodiscard]] const io::FilterbankInfo& info() const { return info_; }
  [[nodiscard]] double steepest_slope() const { return steepest_slope_; }
  [[nodiscard]] double drift_hz_s(double slope) const {
    return slope * info_.channel_step_hz / info_.row_s;
  }
  [[nodiscard]] double widest_channels() const { return widest_channels_; }
  [[nodiscard]] SlabShape shape_for(std::int64_t rows) const;
  [[nodiscard]] int most_rows() const { return static_cast<int>((rows_ + spans_ - 1) / spans_); }
  [[nodiscard]] io::Slab selected_rows() const { return {0, info_.channels, first_row_, rows_}; }

  [[nodiscard]] std::int64_t parts() const { return spans_ * slabs_; }
  [[nodiscard]] Part part(std::int64_t index) const;
  [[nodiscard]] bool starts_span(std::int64_t index) const { return index % slabs_ == 0; }
  [[nodiscard]] io::Region region_of(const io::Slab& slab) const;

  // Where the search is not quite what was asked.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  void select_rows(const run::Selection& selection);
  void fit_slopes(const io::Settings& settings);
  void cut_rows(const io::Settings& settings);
  void fit_widths(const io::Settings& settings);
  void cut_channels();
  void select_channels(const run::Selection& selection);
  [[nodiscard]] std::int64_t margin_for(std::int64_t rows, int top_level) const;

  io::FilterbankInfo info_;
  double steepest_slope_ = 0;
  double widest_channels_ = 0;  // of a line that gets a row
  int top_level_ = 0;
  std::int64_t margin_channels_ = 0;
  std::int64_t first_row_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t spans_ = 1;
  std::int64_t slab_channels_ = 0;
  std::int64_t first_slab_ = 0;
  std::int64_t slabs_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace multibeam::spectra
