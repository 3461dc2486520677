#include <algorithm>

#include "io/error.h"
#include "io/results/candidates.h"
#include "io/text.h"

namespace multibeam::io {

std::string Flags::text() const {
  std::string names;
  for (std::size_t index = 0; index < flag_names.size(); ++index) {
    if (!contains(static_cast<Flag>(index))) continue;
    if (!names.empty()) names += ',';
    names += flag_names.at(index);
  }
  return names;
}

Flags Flags::from_text(std::string_view text) {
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
