#include "io/protected_files.h"

#include <sys/stat.h>

#include <utility>

#include "io/error.h"
#include "io/input_file.h"
#include "io/recordings/recording_files.h"
#include "io/results/csv_sidecar.h"
#include "io/results/results.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view mask_note_opening = "sifted with the mask ";

thread_local ProtectedFiles* innermost_protected = nullptr;

}  // namespace

ProtectedFiles::ProtectedFiles(const std::vector<fs::path>& paths)
    : outer_{std::exchange(innermost_protected, this)} {
  for (const fs::path& path : paths) add(path);
}

ProtectedFiles::~ProtectedFiles() { innermost_protected = outer_; }

void ProtectedFiles::add(const fs::path& path, const RecordingOverrides& overrides) {
  waiting_.push_back({path, overrides});
}

void ProtectedFiles::add(const RunRecord& record, const std::vector<fs::path>& folders) {
  const auto add_named = [&](const fs::path& path, const RecordingOverrides& overrides) {
    if (path.empty()) return;
    waiting_.push_back({path, overrides, false});
    if (!path.has_filename()) return;
    for (const fs::path& folder : folders)
      waiting_.push_back({folder / path.filename(), overrides, false});
  };
  for (const InputRecord& input : record.inputs) {
    add_named(input.info.path, input.overrides);
    if (input.overrides.beam_recipe) add_named(*input.overrides.beam_recipe, {});
  }
  for (const fs::path& mask : record.masks) add_named(mask, {});
  // Stored results of earlier releases name theirs only in a note.
  for (const std::string& note : record.notes) {
    if (note.starts_with(mask_note_opening)) add_named(note.substr(mask_note_opening.size()), {});
  }
}

void ProtectedFiles::look_up(const Entry& entry) {
  std::vector<fs::path> recordings{entry.path};
  std::error_code ignored;
  const bool is_folder = fs::is_directory(entry.path, ignored);
  try {
    if (is_folder) recordings = list_recordings(recordings, entry.overrides);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it holds none
  }
  for (const fs::path& recording : recordings) {
    std::vector<fs::path> files = files_of_recording(recording, entry.overrides);
    const bool may_be_result = entry.may_be_result && !is_folder;
    if (may_be_result) files.push_back(sidecar_path(recording));
    for (const fs::path& file : files) {
      if (struct stat status{}; ::stat(file.c_str(), &status) == 0) {
        files_.insert({status.st_dev, status.st_ino, may_be_result});
      }
    }
  }
}

void ProtectedFiles::require_apart(const fs::path& output) {
  struct stat status {};
  if (::stat(output.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  for (ProtectedFiles* each = innermost_protected; each != nullptr; each = each->outer_) {
    for (const Entry& entry : std::exchange(each->waiting_, {})) each->look_up(entry);
    if (each->files_.contains({status.st_dev, status.st_ino, true}) ||
        (each->files_.contains({status.st_dev, status.st_ino, false}) && !is_result(output))) {
      refuse_file(output, "is also an input; choose another name for the output");
    }
  }
}

}  // namespace multibeam::io
