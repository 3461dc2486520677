#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "io/frequency_mask.h"
#include "src/sift/signals.h"

// Which scans and beams could have shown a signal, and what it would count for if others were ON.
namespace multibeam::sift {

// Of the scans that cover one signal. A labelling calls as many of them ON as truly are.
struct Labellings {
  int off_scans = 0;     // that cover it
  bool is_right = true;  // it is in ON scans alone
  // How many false candidates it stands for, among all that a wrong labelling passes. And among
  // those of them that an OFF scan shows, which cannot be from the sky.
  double weight = 0, off_weight = 0;
  double resolution = 0;  // the weight that one such signal would have, if all labellings counted

  [[nodiscard]] bool may_pass() const { return is_right || weight > 0; }
};

class Coverage {
 public:
  explicit Coverage(const Pointings& pointings);

  // Those that searched its frequency, and lie near enough in time to follow its drift.
  [[nodiscard]] Rows scans_covering(const Trace& row) const;
  // `shown` are the scans that show it, in rising order. One thread at a time.
  [[nodiscard]] Labellings labellings_of(const Trace& row, const Rows& shown) const;
  // How many beams of its scan searched its frequency. Antennas that point alike are one.
  [[nodiscard]] int beams_covering(const Trace& row) const;

  // A line for each of the first few ON scans whose band no OFF scan covers.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  const Pointings& pointings_;
  std::vector<io::FrequencyMask> bands_;  // by input
  std::vector<int> beams_;
  double longest_scan_s_ = 0;
  using Pattern = std::tuple<std::vector<bool>, int, int>;  // which are ON; scans and runs shown
  mutable std::map<Pattern, double> shares_on_;
};

}  // namespace multibeam::sift
