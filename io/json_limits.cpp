#include "io/json_limits.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "io/input_file.h"
#include "io/text.h"

namespace multibeam::io {

void require_json_limits(std::string_view text, const std::filesystem::path& origin) {
  using Json = nlohmann::json;
  const auto refuse = [&](const std::string& limit) {
    refuse_file(origin, fmt::format("its JSON is over {}; check that it is the right file", limit));
  };
  if (text.size() > longest_json_bytes) refuse(size_text(longest_json_bytes));
  const auto keep = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > deepest_json) refuse(fmt::format("{} levels deep", deepest_json));
    return false;
  };
  std::ignore = Json::parse(text, keep, /*allow_exceptions=*/false, /*ignore_comments=*/true);
}

}  // namespace multibeam::io
