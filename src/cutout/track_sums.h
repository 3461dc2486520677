#pragma once

#include <span>
#include <vector>

#include "src/cutout/spectrogram.h"
#include "src/tracks/constants.h"

// The power along the tracks of a fine spectrogram.
namespace multibeam::cutout {

inline constexpr int lobe_columns = static_cast<int>(tracks::main_lobe_bins * columns_per_bin);
inline constexpr int beside_columns = 3 * lobe_columns;

// In columns, over a time that runs from -1 to 1.
struct Bend {
  double slope = 0;
  double sag = 0;
};

struct TrackSum {
  float excess = 0;   // over the noise, in its units
  float sigmas = 0;   // the same in deviations; 0 with no data
  float lasting = 0;  // those sigmas, but no more than its faintest third of the time would give
};

class TrackSums {
 public:
  static constexpr int parts = 3;  // of the time
  static constexpr int fewest_rows = 2 * parts;

  // Clipped, a strong line that only crosses a track adds little to it.
  enum class Pixels : bool { whole, clipped };
  TrackSums(const Spectrogram& patch, Pixels pixels);

  [[nodiscard]] bool has_noise() const { return deviation_ > 0; }
  // Of the parallel tracks from `reach` columns below the middle one to as many above.
  [[nodiscard]] std::vector<TrackSum> along(Bend bend, int reach) const;
  // The noise of a sum is that of the mean of so many powers.
  [[nodiscard]] double adds() const { return 1 / (deviation_ * deviation_); }

 private:
  int columns_, rows_;
  std::vector<float> excess_;   // over the level of its row; 0 where there is no data
  std::vector<float> weights_;  // 1 where there is
  double usual_excess_ = 0;
  double deviation_ = 0;  // of a whole track's excess
};

// What lasts along one of these parallel tracks, above whatever lies under those beside it too.
double narrow_sigmas(std::span<const TrackSum> parallel, int track);

}  // namespace multibeam::cutout
