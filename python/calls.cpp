#include "python/calls.h"

#include "io/error.h"
#include "io/recordings/override_keys.h"
#include "io/time.h"

namespace multibeam::python {
namespace {

namespace fs = std::filesystem;
using python::take;

void take(const nb::dict& options, const char* key, std::optional<io::UtcTime>& field) {
  if (const auto text = taken<std::string>(options, key)) field = io::parse_time(*text);
}

void take(const nb::dict& options, const char* key, std::optional<fs::path>& field) {
  fs::path path;
  take(options, key, path);
  if (!path.empty()) field = nb::cast<fs::path>(nb::cast(path).attr("expanduser")());
}

}  // namespace

std::optional<run::Range> range_in(const nb::dict& options, const char* key) {
  const auto range = taken<std::pair<double, double>>(options, key);
  if (!range) return std::nullopt;
  if (range->first < range->second) return run::Range{range->first, range->second};
  throw io::InputError{std::string{key} + " must be (low, high), with the lower first"};
}

io::RecordingOverrides overrides_in(const nb::dict& options) {
  io::RecordingOverrides overrides;
  for (const io::OverrideKey& key : io::override_keys) {
    const std::string name{key.name};
    std::visit([&](auto field) { take(options, name.c_str(), overrides.*field); }, key.field);
  }
  return overrides;
}

}  // namespace multibeam::python
