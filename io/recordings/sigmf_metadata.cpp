#include "io/recordings/sigmf_metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/error.h"
#include "io/input_file.h"
#include "io/json_limits.h"
#include "io/recordings/limits.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::int64_t parse_index(std::string_view text) {
  const std::int64_t index = parse_integer(text);
  if (index < 0) throw InputError{in_quotes(text) + " is negative; counts start at 0"};
  return index;
}

std::int64_t parse_count(std::string_view text) {
  const std::int64_t count = parse_index(text);
  if (count > limits::samples)
    throw InputError{in_quotes(text) + " is past the limit of 2^48; correct it"};
  return count;
}

std::string parse_text(std::string_view text) { return std::string{text}; }

// A JSON object. Its keys may lack "core:" or differ in case, and its numbers may be in quotes.
class Fields {
 public:
  Fields(const json& object, const fs::path& path) : object_{object}, path_{path} {}

  [[nodiscard]] const json* find(std::string_view key) const {
    if (!object_.is_object()) return nullptr;
    const json* found = nullptr;
    for (auto item = object_.begin(); item != object_.end(); ++item) {
      const std::string name = lower_case(trim(item.key()));
      if (item->is_null() || !name.ends_with(key)) continue;
      if (name.starts_with("core:") && name.substr(5) == key) return &*item;
      if (name == key) found = &*item;
    }
    return found;
  }

  template <class Value>
  std::optional<Value> get(std::string_view key, Value (*parse)(std::string_view)) const {
    const json* value = find(key);
    if (value == nullptr) return std::nullopt;
    try {
      if (value->is_structured()) throw InputError{"is a list or an object; give one value"};
      const std::string text = value->is_string() ? value->get<std::string>() : value->dump();
      if (trim(text).empty()) return std::nullopt;
      return parse(trim(text));
    } catch (const InputError& error) {
      refuse_file(path_, fmt::format("core:{} {}", key, error.what()));
    }
  }

  // The objects of a list, or a lone object.
  [[nodiscard]] std::vector<Fields> list(std::string_view key) const {
    std::vector<Fields> items;
    const json* value = find(key);
    if (value == nullptr) return items;
    if (!value->is_array()) return {Fields{*value, path_}};
    for (const json& item : *value) items.emplace_back(item, path_);
    return items;
  }

  [[nodiscard]] const json& value() const { return object_; }

 private:
  const json& object_;
  const fs::path& path_;
};

json parse_json(const std::string& text, const fs::path& path) {
  require_json_limits(text, path);
  try {
    return json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const json::exception& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);  // the library's own code for it
    refuse_file(
        path,
        fmt::format("is not valid JSON ({}); correct it, or copy it again if it was cut short",
                    cause.substr(0, std::min<std::size_t>(cause.find("; last read"), 200))));
  }
}

// Each is {"name": NAME, ...} or [NAME, HASH].
std::vector<std::string> streams_of(const Fields& collection, const fs::path& path) {
  std::vector<std::string> names;
  for (const Fields& stream : collection.list("streams")) {
    const json& value = stream.value();
    const json* name = value.is_array() && !value.empty() ? &value.front() : stream.find("name");
    if (name == nullptr || !name->is_string())
      refuse_file(path, "has a stream with no name; correct core:streams");
    names.push_back(name->get<std::string>());
  }
  if (names.empty() || std::ssize(names) > limits::beams) {
    refuse_file(path, fmt::format("lists {} streams; a collection must have 1 to {}", names.size(),
                                  limits::beams));
  }
  return names;
}

// Reads what can be read of a fact that the user has replaced.
template <class Value>
std::optional<Value> get_unless(bool overridden, const Fields& fields, std::string_view key,
                                Value (*parse)(std::string_view)) {
  try {
    return fields.get(key, parse);
  } catch (const InputError&) {
    if (!overridden) throw;
    return std::nullopt;
  }
}

std::vector<SigmfCapture> captures_of(const Fields& top, const RecordingOverrides& overrides) {
  std::vector<SigmfCapture> captures;
  for (const Fields& capture : top.list("captures")) {
    captures.push_back(
        {.sample_start = capture.get("sample_start", parse_index).value_or(0),
         .header_bytes = capture.get("header_bytes", parse_count).value_or(0),
         .global_index = capture.get("global_index", parse_index),
         .frequency_hz = get_unless(overrides.center_frequency_hz.has_value(), capture, "frequency",
                                    parse_frequency_hz),
         .time = get_unless(overrides.start_time.has_value(), capture, "datetime", parse_time)});
    for (const std::string_view key : {"sample_rate", "sdrangel:sample_rate"}) {
      const auto rate_hz = get_unless(true, capture, key, parse_frequency_hz);
      if (rate_hz > 0 && !overrides.sample_rate_hz) captures.back().sample_rate_hz = rate_hz;
    }
  }
  if (captures.empty()) captures.emplace_back();
  if (!std::ranges::is_sorted(captures, {}, &SigmfCapture::sample_start)) {
    std::ranges::sort(captures, {}, &SigmfCapture::sample_start);
  }
  return captures;
}

// Annotations only tell whether the data were cut short, so a faulty one is passed over.
std::int64_t end_of_annotations(const Fields& top, std::int64_t offset) {
  std::int64_t end = 0;
  for (const Fields& annotation : top.list("annotations")) {
    const std::int64_t start =
        get_unless(true, annotation, "sample_start", parse_index).value_or(0) - offset;
    const std::int64_t count =
        get_unless(true, annotation, "sample_count", parse_count).value_or(0);
    end = std::max(end, std::min(start, limits::samples) + count);
  }
  return end;
}

}  // namespace

SigmfMetadata parse_sigmf_metadata(const std::string& text, const fs::path& path,
                                   const RecordingOverrides& overrides) {
  const json document = parse_json(text, path);
  const Fields top{document, path};
  if (const json* collection = top.find("collection"))
    return {.streams = streams_of({*collection, path}, path)};
  const json* global_object = top.find("global");
  if (global_object == nullptr)
    refuse_file(path, "has no \"global\" object, so it is not SigMF metadata; check the name");
  const Fields global{*global_object, path};

  SigmfMetadata metadata;
  metadata.user_gave_datatype = overrides.datatype.has_value();
  metadata.user_gave_start = overrides.start_time.has_value();
  metadata.datatype =
      overrides.datatype ? *overrides.datatype : global.get("datatype", parse_text).value_or("");
  if (metadata.datatype.empty()) refuse_file(path, "has no core:datatype; give it with `datatype`");
  metadata.sample_rate_hz = overrides.sample_rate_hz
                                ? *overrides.sample_rate_hz
                                : global.get("sample_rate", parse_frequency_hz).value_or(0);
  metadata.channels = global.get("num_channels", parse_count).value_or(1);
  metadata.dataset = global.get("dataset", parse_text).value_or("");
  metadata.metadata_only =
      metadata.dataset.empty() &&
      lower_case(global.get("metadata_only", parse_text).value_or("")) == "true";
  metadata.trailing_bytes = global.get("trailing_bytes", parse_count).value_or(0);
  metadata.sha512 = lower_case(global.get("sha512", parse_text).value_or(""));
  metadata.captures = captures_of(top, overrides);

  // Writers differ on whether a split recording's indices count from its offset.
  std::int64_t offset = global.get("offset", parse_index).value_or(0);
  if (metadata.captures.front().sample_start < offset) offset = 0;
  for (SigmfCapture& capture : metadata.captures) {
    capture.sample_start = std::min(capture.sample_start - offset, limits::samples);
  }
  metadata.offset = offset;
  metadata.annotated_samples = end_of_annotations(top, offset);
  return metadata;
}

}  // namespace multibeam::io
