#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "io/recording.h"

namespace multibeam::io {

bool is_named_as_recipe(const std::filesystem::path& path);

// Beam recipes, to be found by the observations that they are for.
class RecipeShelf {
 public:
  // A .bfr5 file, or all that lie in and under a folder. Anything else is passed over.
  void add(const std::filesystem::path& path);
  [[nodiscard]] bool empty() const { return by_name_.empty(); }

  // The one that is named after the recording's OBSID, or else that holds it. Throws InputError if
  // there is none.
  std::filesystem::path recipe_for(const RecordingInfo& info);

 private:
  std::map<std::string, std::filesystem::path> by_name_;
  std::vector<std::filesystem::path> unread_;
};

}  // namespace multibeam::io
