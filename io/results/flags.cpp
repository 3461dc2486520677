#include <algorithm>

#include "io/error.h"
#include "io/results/candidates.h"
#include "io/text.h"

namespace multibeam::io {

Flags flags_from_text(std::string_view text) {
  Flags flags;
  for (const std::string_view name : split(text, ',')) {
    if (name.empty()) continue;
    const auto* const known = std::ranges::find(flag_names, name);
    if (known == flag_names.end()) throw InputError{in_quotes(name) + " is not a flag"};
    flags.insert(static_cast<Flag>(known - flag_names.begin()));
  }
  return flags;
}

}  // namespace multibeam::io
