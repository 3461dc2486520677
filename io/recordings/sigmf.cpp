// SigMF: finds the metadata and the data of a pair of files, a collection or an archive.
#include <fmt/format.h>

#include <algorithm>

#include "io/error.h"
#include "io/recordings/combined.h"
#include "io/recordings/format.h"
#include "io/recordings/limits.h"
#include "io/recordings/sigmf_captures.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view meta_ending = ".sigmf-meta";
constexpr std::string_view data_ending = ".sigmf-data";
constexpr std::string_view collection_ending = ".sigmf-collection";

SigmfMetadata read_metadata(const fs::path& path, const RecordingOverrides& overrides) {
  const InputFile regular{path};  // a pipe would never end
  return parse_sigmf_metadata(read_text_file(path, limits::sigmf_metadata_bytes), path, overrides);
}

fs::path data_path_of(fs::path meta_path, const SigmfMetadata& metadata) {
  if (metadata.dataset.empty()) return meta_path.replace_extension(data_ending);
  return meta_path.parent_path() / metadata.dataset;
}

fs::path meta_path_of(const fs::path& collection, const std::string& stream) {
  return collection.parent_path() /
         (stream.ends_with(meta_ending) ? stream : stream + std::string{meta_ending});
}

void require_data(const fs::path& path, const SigmfMetadata& metadata) {
  if (metadata.streams)
    refuse_file(path, "has a collection where a recording should be; name a .sigmf-meta file");
  if (metadata.metadata_only)
    refuse_file(path, "is metadata only, with no samples; get the recording that it describes");
}

// Keeps the names that --dataset chooses, or all of them.
std::vector<std::string> chosen_among(const fs::path& path, std::vector<std::string> names,
                                      const RecordingOverrides& overrides) {
  if (!overrides.dataset || names.size() == 1) return names;
  for (const std::string& name : names) {
    if (name == *overrides.dataset || fs::path{name}.filename() == *overrides.dataset)
      return {name};
  }
  refuse_choice(path, fmt::format("has no recording {}", in_quotes(*overrides.dataset)), names);
}

std::unique_ptr<Recording> open_pair(const fs::path& path, const fs::path& meta_path,
                                     const SigmfMetadata& metadata,
                                     const RecordingOverrides& overrides) {
  require_data(meta_path, metadata);
  const fs::path data_path = data_path_of(meta_path, metadata);
  if (!metadata.dataset.empty() && !overrides.allow_outside_links)
    require_inside_folder(meta_path, data_path);
  std::error_code error;
  if (!fs::exists(data_path, error) && !error) {
    refuse_file(meta_path, fmt::format("its data file {} is missing; put it in the same folder",
                                       in_quotes(data_path.filename().string())));
  }
  InputFile file{data_path};
  const std::int64_t size = file.size();
  return open_sigmf_captures(path, metadata, {std::move(file), 0, size});
}

std::unique_ptr<Recording> open_archive(const fs::path& path, const RecordingOverrides& overrides) {
  const Archive archive{path, {meta_ending}, limits::sigmf_metadata_bytes};
  std::vector<std::string> names;
  for (const auto& [name, text] : archive.texts())
    names.push_back(name.substr(0, name.size() - meta_ending.size()));
  if (names.empty())
    refuse_file(path,
                "is an archive with no SigMF recording in it; unpack it and name the recording");
  require_dimensions(path, std::ssize(names), 1, 1);
  names = chosen_among(path, names, overrides);
  std::vector<SigmfMetadata> described;
  std::vector<std::string> data_names;
  for (const std::string& name : names) {
    const std::string meta_name = name + std::string{meta_ending};
    described.push_back(
        parse_sigmf_metadata(decode_text(archive.texts().at(meta_name)), path, overrides));
    require_data(path, described.back());
    data_names.push_back(data_path_of(meta_name, described.back()).lexically_normal().string());
  }
  std::vector<FilePart> data = archive.members(data_names);
  std::vector<NamedRecording> parts;
  parts.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    parts.push_back({fs::path{names[i]}.filename().string(),
                     open_sigmf_captures(path, described[i], std::move(data[i]))});
  }
  return combine_recordings(path, std::move(parts));
}

bool is_data_of_pair(const fs::path& path) {
  std::error_code error;
  return path.extension() == data_ending &&
         fs::exists(fs::path{path}.replace_extension(meta_ending), error);
}

bool looks_like_sigmf(const Probe& probe) {
  if (probe.is_folder) return false;
  const fs::path ending = probe.path.extension();
  if (ending == meta_ending || ending == collection_ending || is_data_of_pair(probe.path))
    return true;
  if (ending == data_ending) return !probe.has_datatype;
  if (Archive::has_signature(probe.head))
    return !probe.has_datatype || probe.path.string().find(".sigmf") != std::string::npos;
  const std::string text = decode_text(probe.head);
  return trim(text).starts_with('{') && text.find("\"core:") != std::string::npos;
}

std::unique_ptr<Recording> open_sigmf(const fs::path& path, const RecordingOverrides& overrides) {
  fs::path meta_path = path;
  if (path.extension() == data_ending) {
    if (!is_data_of_pair(path)) {
      refuse_file(path,
                  "has no .sigmf-meta file beside it; put that there, or give `datatype` and "
                  "`sample_rate_hz`");
    }
    meta_path.replace_extension(meta_ending);
  } else if (Archive::has_signature(InputFile{path}.read_up_to(0, 512))) {
    return open_archive(path, overrides);
  }
  const SigmfMetadata metadata = read_metadata(meta_path, overrides);
  if (!metadata.streams) return open_pair(path, meta_path, metadata, overrides);
  std::vector<NamedRecording> parts;
  for (const std::string& stream : chosen_among(path, *metadata.streams, overrides)) {
    meta_path = meta_path_of(path, stream);
    if (!overrides.allow_outside_links) require_inside_folder(path, meta_path);
    parts.push_back(
        {stream, open_pair(path, meta_path, read_metadata(meta_path, overrides), overrides)});
  }
  return combine_recordings(path, std::move(parts));
}

std::vector<fs::path> sigmf_companions(const fs::path& path, const RecordingOverrides& overrides) {
  if (path.extension() != meta_ending && path.extension() != collection_ending) return {};
  std::vector<fs::path> files{data_path_of(path, {})};
  SigmfMetadata metadata;
  try {
    metadata = read_metadata(path, overrides);
  } catch (const InputError&) {
    return files;  // opening it will say why
  }
  files.push_back(data_path_of(path, metadata));
  for (const std::string& stream : metadata.streams.value_or(std::vector<std::string>{})) {
    files.push_back(meta_path_of(path, stream));
    files.push_back(data_path_of(files.back(), {}));
  }
  return files;
}

}  // namespace

extern const Format sigmf_format{.recognises = looks_like_sigmf,
                                 .open = open_sigmf,
                                 .companions = sigmf_companions,
                                 .rolls_over = true};

}  // namespace multibeam::io
