#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

// The frame, the style and the scripts that all pages share.
namespace multibeam::report {

struct Page {
  std::string_view markup;  // what follows the heading
  std::string_view script;  // which draws `data` there
  bool has_server = false;  // otherwise it may fetch nothing
};

// One self-contained HTML page.
std::string page_text(const Page& page, const nlohmann::json& data);

// Throws io::InputError unless it ends in .html.
void require_page_name(const std::filesystem::path& path);

}  // namespace multibeam::report
