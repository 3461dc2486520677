// How release 6ea7dfe told one run from another. Nothing here may change.

#include <fmt/format.h>

#include <algorithm>
#include <boost/crc.hpp>

#include "io/text.h"
#include "src/run/identity.h"
#include "src/run/range_text.h"
#include "src/upgrade/journal2_texts.h"

namespace multibeam::run {
namespace {

namespace fs = std::filesystem;

// What changed, a tab, and the digest of how it stands.
std::string line(const std::string& subject, const std::string& state) {
  boost::crc_32_type sum;
  sum.process_bytes(state.data(), state.size());
  return fmt::format("{}\t{:08x}\n", io::printable(subject), sum.checksum());
}

std::vector<fs::path> files_of(const fs::path& recording) {
  std::vector<fs::path> files;
  std::error_code error;
  if (fs::is_directory(recording, error)) {
    // Samples lie in subfolders. The top one may also hold this run's own output.
    for (fs::recursive_directory_iterator entry{recording, error}, end; !error && entry != end;
         entry.increment(error)) {
      if (entry.depth() > 0 && entry->path().filename().string().starts_with("rf@")) {
        files.push_back(entry->path());
      }
    }
    std::ranges::sort(files);
    return files;
  }
  files.push_back(recording);
  for (const char* extension : {".sigmf-meta", ".sigmf-data"}) {
    const fs::path partner = fs::path{recording}.replace_extension(extension);
    if (partner != recording && fs::exists(partner, error)) files.push_back(partner);
  }
  std::ranges::sort(files);
  return files;
}

std::string stamps_of(const Input& input) {
  if (input.path.empty()) return {};
  std::string stamps;
  for (const fs::path& file : files_of(input.path)) {
    std::error_code missing;
    const auto changed =
        std::chrono::floor<std::chrono::milliseconds>(fs::last_write_time(file, missing));
    stamps +=
        fmt::format("{} {};", fs::file_size(file, missing), changed.time_since_epoch().count());
  }
  return stamps;
}

}  // namespace

std::string journal2_identity_of(const Search& search, const Request& request) {
  const std::vector<Source>& sources = search.sources();
  std::string identity = line("the number of inputs", std::to_string(sources.size()));
  std::string settings;
  std::string selection =
      text_of(request.selection.frequency_hz) + text_of(request.selection.time_s);
  for (const Source& source : sources) {
    const std::string name = source.record.info.path.filename().string();
    identity += line("the input " + name, stamps_of(source.input));
    identity += line("the way to read " + name,
                     upgrade::journal2_text(source.record.info, request.overrides));
    settings += upgrade::journal2_text(source.settings) + (source.preset.empty() ? "own" : "");
    for (const int beam : source.beams) selection += fmt::format("{},", beam);
  }
  identity += line("the settings", settings);
  identity += line("the selection", selection);
  identity += line("the shard", fmt::format("{}/{}", request.shard.index, request.shard.count));
  return identity + line("the cut into blocks", std::to_string(search.tasks()));
}

}  // namespace multibeam::run
