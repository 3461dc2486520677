#include "src/cli/spelling.h"

#include <algorithm>

namespace multibeam::cli {

std::string flag_for(std::string_view name) {
  if (name == "overwrite") return "--force";
  if (name == "output") return "-o";
  if (name == "recording_folders") return "--recordings";
  for (const std::string_view unit :
       {"_hz_s2", "_hz_s", "_deg_s", "_hz", "_deg", "_s", "_bytes", "_jy", "_pc", "_file"}) {
    if (name.ends_with(unit)) name.remove_suffix(unit.size());
  }
  std::string flag = std::string{"--"}.append(name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string in_flags(std::string_view message) {
  std::string text;
  for (std::size_t open = 0; (open = message.find('`')) != std::string_view::npos;) {
    const std::size_t close = message.find('`', open + 1);
    if (close == std::string_view::npos) break;
    text += message.substr(0, open);
    const std::string_view quoted = message.substr(open + 1, close - open - 1);
    const std::string_view name = quoted.substr(0, quoted.find('='));
    const bool starts_word = text.empty() || text.back() == ' ' || text.back() == '(';
    if (!starts_word || name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string_view::npos) {
      text += '`';
      message.remove_prefix(open + 1);
      continue;
    }
    text += flag_for(name);
    if (name != quoted && !quoted.ends_with("=true")) {
      text.append(" ").append(quoted.substr(name.size() + 1));
    }
    message.remove_prefix(close + 1);
  }
  return text.append(message);
}

}  // namespace multibeam::cli
