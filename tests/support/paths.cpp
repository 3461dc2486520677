#include "tests/support/paths.h"

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace multibeam::test {

namespace fs = std::filesystem;

fs::path source_dir() {
  const char* chosen = std::getenv("MULTIBEAM_SOURCE");
  return chosen != nullptr ? chosen : MULTIBEAM_SOURCE_DIR;
}

fs::path data_dir() {
  const char* chosen = std::getenv("MULTIBEAM_TEST_DATA");
  return chosen != nullptr ? fs::path{chosen} : source_dir().parent_path() / "shared";
}

fs::path program_path() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "multibeam";
}

ScratchDir::ScratchDir() {
  std::string name = (fs::temp_directory_path() / "multibeam-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error{"cannot create " + name};
  path_ = name;
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace multibeam::test
