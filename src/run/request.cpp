#include "src/run/request.h"

#include "io/settings/presets.h"

namespace multibeam::run {

std::string Request::preset_name() const {
  return preset.value_or(std::string{io::default_preset});
}

io::Settings Request::settled_settings(const std::optional<io::Settings>& own) const {
  const io::Settings start = own ? *own : io::preset(preset_name());
  return settings.over(io::GivenSettings{}.add_text(choice, "the budget's choice").over(start));
}

}  // namespace multibeam::run
