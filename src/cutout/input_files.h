#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/results/run_record.h"
#include "src/frontend/slicer.h"

namespace multibeam::cutout {

// Opens the recordings that a run searched, one at a time, as they were opened then.
class InputFiles {
 public:
  // One of the two, or neither if the input cannot be had.
  struct Opened {
    source::SourcePointer source;
    std::shared_ptr<const io::Filterbank> filterbank;
  };
  using Open = std::function<Opened(int input)>;
  // Arrays in memory, by the names that they were searched under.
  using Arrays = std::map<std::filesystem::path, Opened>;

  // A recording that is no longer at its path is sought in each of `folders`. `product` is what
  // a warning says that it goes without, such as "pictures".
  InputFiles(const io::RunRecord& record, std::vector<std::filesystem::path> folders,
             std::string product, Arrays arrays = {}, frontend::Hardware hardware = {});
  // With something else in the place of the files.
  InputFiles(const io::RunRecord& record, Open stand_in)
      : record_{record}, stand_in_{std::move(stand_in)} {}

  // It lasts until another input is opened.
  const Opened& open(int input);

  [[nodiscard]] const io::RunRecord& record() const { return record_; }
  [[nodiscard]] frontend::Slicer& slicer() { return slicer_; }

  // One line for each recording that could not be had.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  const io::RunRecord& record_;
  std::vector<std::filesystem::path> folders_;
  std::string product_;
  Arrays arrays_;
  Open stand_in_;
  int current_ = -1;
  Opened opened_;
  std::map<int, std::string> failures_;
  frontend::Slicer slicer_;
};

}  // namespace multibeam::cutout
