#include "src/report/page.h"

#include <nlohmann/json.hpp>

#include "io/input_file.h"
#include "io/text.h"

namespace multibeam::report {
namespace {

using nlohmann::json;

constexpr std::string_view frame =
#include "embedded/src/report/page.html.inc"
    ;
constexpr std::string_view style =
#include "embedded/src/report/page.css.inc"
    ;
constexpr std::string_view shared_scripts =
#include "embedded/src/report/array.js.inc"
#include "embedded/src/report/card.js.inc"
#include "embedded/src/report/context.js.inc"
#include "embedded/src/report/page.js.inc"
#include "embedded/src/report/plot.js.inc"
#include "embedded/src/report/save.js.inc"
#include "embedded/src/report/table.js.inc"
    ;

// With no "<" in it, no name can end the element that holds the data.
std::string script_safe(const json& data) {
  std::string safe;
  for (const char letter : data.dump(-1, ' ', false, json::error_handler_t::replace)) {
    if (letter == '<') {
      safe += "\\u003c";
    } else {
      safe += letter;
    }
  }
  return safe;
}

}  // namespace

std::string page_text(const Page& page, const json& data) {
  std::string text{frame};
  const auto fill = [&](std::string_view mark, std::string_view part) {
    text.replace(text.find(mark), mark.size(), part);
  };
  fill("/* policy */", page.has_server ? "; connect-src 'self'" : "");
  fill("/* style */", style);
  fill("<!-- markup -->", page.markup);
  fill("/* scripts */", std::string{shared_scripts}.append(page.script));
  // Last, so that nothing in it is taken for a mark.
  fill("/* data */", script_safe(data));
  return text;
}

void require_page_name(const std::filesystem::path& path) {
  const std::string extension = io::lower_case(path.extension().string());
  if (extension != ".html" && extension != ".htm")
    io::refuse_file(path, "a report is a web page; give it a name that ends in .html");
}

}  // namespace multibeam::report
