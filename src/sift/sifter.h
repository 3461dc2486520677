#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/frequency_mask.h"
#include "io/results/candidates.h"
#include "io/site.h"
#include "src/cutout/input_files.h"
#include "src/sift/limits.h"

namespace multibeam::sift {

struct Options {
  io::FrequencyMask mask;
  // Called often, on the calling thread. What it throws stops the work. Optional.
  std::function<void()> poll;
  std::optional<io::Site> site;  // in place of what the inputs say
  Calibrations calibrations;
  bool look_again = false;  // at the recordings, which are also sought in these folders
  std::vector<std::filesystem::path> recording_folders;
  cutout::InputFiles::Arrays arrays;
  cutout::InputFiles::Open open_input;  // if it is set, in the place of their files
  nlohmann::json* look_notes =
      nullptr;  // if set, they are used and brought up to date; see notes.h
  // If it is set, it is given each significant line that only OFF scans show.
  std::function<void(const io::Candidate&)> take_off_line;
};

// Turns detections into ranked, flagged candidates. The outcome does not depend on the order of the
// rows. It takes about 250 bytes of memory for each.
class Sifter {
 public:
  // Inputs that the record marks as off_source are OFF scans: what only they show is no candidate.
  explicit Sifter(io::RunRecord record, Options options = {});
  Sifter(const Sifter&) = delete;
  Sifter& operator=(const Sifter&) = delete;
  ~Sifter();

  // Throws InputError for a row that no search could have given.
  void add(std::span<const io::Detection> rows);

  // Hands over the candidates by rank, a bounded number at a time. Call it once.
  void finish(const std::function<void(std::span<const io::Candidate>)>& take);

  // What limits the outcome, for the user to know. It is complete after finish().
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

// All at once, for rows that fit in memory.
std::vector<io::Candidate> sift_rows(const io::RunRecord& record,
                                     std::span<const io::Detection> rows, Options options = {});

}  // namespace multibeam::sift
