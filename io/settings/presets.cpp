#include "io/settings/presets.h"

#include <fmt/format.h>

#include "io/error.h"
#include "io/settings/settings_text.h"
#include "io/settings/toml_value.h"

namespace multibeam::io {

std::string_view preset_text(std::string_view name) {
  constexpr std::string_view quick =
#include "embedded/data/presets/quick.toml.inc"
      ;
  constexpr std::string_view full =
#include "embedded/data/presets/full.toml.inc"
      ;
  constexpr std::string_view deep =
#include "embedded/data/presets/deep.toml.inc"
      ;
  if (name == "quick") return quick;
  if (name == "full") return full;
  if (name == "deep") return deep;
  throw InputError{fmt::format("there is no preset '{}'; {}", name,
                               suggestion_for(name, {"quick", "full", "deep"}))};
}

Settings preset(std::string_view name) {
  // The others name only what they change.
  return GivenSettings{}
      .add_text(preset_text("quick"), "preset quick")
      .add_text(preset_text(name), fmt::format("preset {}", name))
      .values;
}

}  // namespace multibeam::io
