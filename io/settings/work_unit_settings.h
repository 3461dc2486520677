#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/settings/settings.h"

namespace multibeam::io {

// The text of a tag within one section of a work unit's header, if it is there.
using TagLookup = std::function<std::optional<std::string>(std::string_view tag)>;

// The search that a work unit asks for, from its <analysis_cfg> and each <chirp_parameter_t>.
// `origin` names the file in errors.
Settings work_unit_settings(const TagLookup& analysis_cfg,
                            const std::vector<TagLookup>& chirp_parameters,
                            const std::string& origin);

}  // namespace multibeam::io
