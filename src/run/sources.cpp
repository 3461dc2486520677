#include "src/run/sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>

#include "io/error.h"
#include "io/recordings/parts.h"
#include "io/recordings/stamp_origin.h"
#include "io/results/results.h"
#include "io/seticore/messages.h"

namespace multibeam::run {
namespace {

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::size_t stamps_in(const std::filesystem::path& path) try {
  return io::seticore::is_stamps_file(path) ? io::seticore::MessageFile{path}.size() : 0;
} catch (const io::InputError&) {
  return 0;  // opening it says why
}

// Files that a recorder rolled over make one source, and each stamp of a file makes its own.
std::vector<Source> joined_sources(const std::vector<Input>& inputs,
                                   const io::RecordingOverrides& overrides) {
  std::vector<Source> sources;
  std::vector<std::filesystem::path> files;
  for (const Input& input : inputs) {
    if (input.is_open()) {
      sources.push_back({.input = input, .overrides = overrides});
    } else {
      files.push_back(input.path);
    }
  }
  for (io::RecordingParts& parts : io::group_parts(files, overrides)) {
    const std::size_t stamps = overrides.dataset ? 0 : stamps_in(parts.first);
    for (std::size_t stamp = 0; stamp < std::max<std::size_t>(stamps, 1); ++stamp) {
      sources.push_back({.input = {parts.first}, .overrides = overrides});
      sources.back().overrides.later_parts = parts.later;
      if (stamps > 1) sources.back().overrides.dataset = std::to_string(stamp);
    }
  }
  return sources;
}

// Links stay as they were named, but for those before a "..", which only the disk can resolve.
std::filesystem::path plain_absolute(const std::filesystem::path& path) {
  std::filesystem::path plain;
  for (const std::filesystem::path& part : std::filesystem::absolute(path)) {
    std::error_code error;
    if (part == "..") plain = weakly_canonical(plain, error);
    if (part != ".") plain /= part;
  }
  return plain.lexically_normal();
}

// The first and last beam that an index, a range of indices or a name stands for.
std::pair<int, int> beams_named(const std::string& word, const std::vector<io::Beam>& beams) {
  const std::size_t dash = word.find('-');
  const auto first = whole_number(word.substr(0, dash));
  const auto last = dash == std::string::npos ? first : whole_number(word.substr(dash + 1));
  if (first && last && *first <= *last && *last < std::ssize(beams)) return {*first, *last};
  const auto named = std::ranges::find(beams, word, &io::Beam::name);
  if (named == beams.end() || word.empty()) {
    throw io::InputError{fmt::format("it has no beam '{}'; `beams` takes names, or 0 to {}", word,
                                     beams.size() - 1)};
  }
  const auto index = static_cast<int>(named - beams.begin());
  return {index, index};
}

}  // namespace

std::vector<Input> expand_folders(const Request& request) {
  const std::vector<Input>& inputs = request.inputs;
  if (inputs.empty()) throw io::InputError{"name a recording to search"};
  std::vector<Input> expanded;
  std::vector<std::filesystem::path> paths;
  for (const Input& input : inputs) {
    if (input.is_open()) {
      expanded.push_back(input);
    } else {
      paths.push_back(input.path);
    }
  }
  const std::set named(paths.begin(), paths.end());
  // A run that took its own stamps for inputs could not be resumed.
  const auto is_kept = [&](const std::filesystem::path& path) {
    std::error_code ignored;
    return equivalent(path.parent_path(), request.keep, ignored) && io::origin_of_stamp(path);
  };
  for (const std::filesystem::path& path : io::list_recordings(paths, request.overrides)) {
    if (named.contains(path) || !(io::is_result(path) || is_kept(path))) expanded.push_back({path});
  }
  if (expanded.empty()) {
    throw io::InputError{paths.front().string() + ": holds results, but no recordings to search"};
  }
  return expanded;
}

std::vector<int> selected_beams(const Selection& selection, const std::vector<io::Beam>& beams) {
  std::vector<bool> chosen(beams.size(), selection.beams.empty());
  for (const std::string& word : selection.beams) {
    const auto [first, last] = beams_named(word, beams);
    std::fill(chosen.begin() + first, chosen.begin() + last + 1, true);
  }
  std::vector<int> indices;
  for (int beam = 0; beam < std::ssize(beams); ++beam) {
    if (chosen[beam]) indices.push_back(beam);
  }
  return indices;
}

source::SourcePointer samples_of(const Source& source) {
  if (source.samples) return source.samples;
  const Input& input = source.input;
  return input.recording ? source::open_source(input.recording, source.overrides)
                         : source::open_source(input.path, source.overrides);
}

std::vector<Source> open_sources(const Request& request, const Observer& observer,
                                 const std::function<void(Source&, bool)>& describe) {
  const io::Settings settings = request.settled_settings();
  std::vector<Source> sources = joined_sources(expand_folders(request), request.overrides);
  for (Source& source : sources) {
    const Input input = source.input;
    source.preset = request.preset_name();
    source.settings = settings;
    try {
      describe(source, sources.size() == 1);
    } catch (const io::InputError& error) {
      source.failure = error.what();
      source.record = {.info = {.path = input.path}, .not_searched = {{{}, source.failure, true}}};
    }
    if (auto& recipe = source.overrides.beam_recipe) recipe = plain_absolute(*recipe);
    source.record.overrides = source.overrides;
    std::filesystem::path& path = source.record.info.path;
    if (!input.is_open()) path = plain_absolute(path);
    if (const std::size_t later = source.overrides.later_parts.size(); later > 0) {
      source.record.notes.push_back(fmt::format("it goes on in {} later file{}, searched with it",
                                                later, later == 1 ? "" : "s"));
      observer.note(input.path.string() + ": " + source.record.notes.back());
    }
    observer.progress({});
  }
  if (std::ranges::none_of(sources, &std::string::empty, &Source::failure)) {
    throw io::InputError{sources.front().failure};
  }
  return sources;
}

}  // namespace multibeam::run
