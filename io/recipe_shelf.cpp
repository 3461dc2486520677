#include "io/recipe_shelf.h"

#include <algorithm>
#include <set>
#include <utility>

#include "io/error.h"
#include "io/hdf5/file.h"
#include "io/input_file.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

std::string as_file_name(std::string observation_id) {
  std::ranges::replace(observation_id, ':', '-');
  return observation_id;
}

std::vector<std::string> observation_ids_in(const std::filesystem::path& recipe) try {
  const hdf5::File file = hdf5::File::open(recipe, false);
  const auto dataset = file.find_dataset("obsinfo/obsid");
  return dataset ? dataset->texts() : std::vector<std::string>{};
} catch (const InputError&) {
  return {};  // another recording's damaged recipe must not stop this one
}

}  // namespace

bool is_named_as_recipe(const std::filesystem::path& path) {
  return lower_case(path.extension().string()) == ".bfr5";
}

void RecipeShelf::add(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::set<fs::path> files{path};
  if (fs::is_directory(path)) {
    const fs::recursive_directory_iterator all{path, fs::directory_options::skip_permission_denied};
    files = {begin(all), end(all)};
  }
  for (const fs::path& file : files) {
    if (!is_named_as_recipe(file)) continue;
    by_name_.emplace(as_file_name(file.stem().string()), file);
    unread_.push_back(file);
  }
}

std::filesystem::path RecipeShelf::recipe_for(const RecordingInfo& info) {
  if (info.observation_id.empty()) {
    refuse_file(info.path,
                "has no OBSID by which to find its recipe; name that file with `beam_recipe`");
  }
  const std::string name = as_file_name(info.observation_id);
  if (!by_name_.contains(name)) {
    for (const std::filesystem::path& file : std::exchange(unread_, {})) {
      for (const std::string& id : observation_ids_in(file))
        by_name_.emplace(as_file_name(id), file);
    }
  }
  const auto found = by_name_.find(name);
  if (found == by_name_.end())
    refuse_file(info.path, "its recipe is missing; add " + printable(name) + ".bfr5 to the others");
  return found->second;
}

}  // namespace multibeam::io
