#include "src/bench/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/text.h"

namespace multibeam::bench {
namespace {

constexpr int json_format_version = 1;

std::string text_of(const Cell& cell, const Column& column) {
  if (const auto* text = std::get_if<std::string>(&cell)) return io::printable(*text);
  const double number = std::get<double>(cell);
  if (!std::isfinite(number)) return "-";
  return column.decimals < 0 ? fmt::format("{:.2e}", number)
                             : fmt::format("{:.{}f}", number, column.decimals);
}

nlohmann::ordered_json json_of(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  const double number = std::get<double>(cell);
  if (number == std::trunc(number) && std::abs(number) < 1e15) return std::llround(number);
  return number;
}

// Headings sit on the table, so a short one leaves its upper lines empty.
std::vector<std::string> column_lines(const Report& report, std::size_t index,
                                      std::size_t heading_lines) {
  const Column& column = report.columns[index];
  const std::vector<std::string_view> heading = io::split(column.heading, '\n');
  std::vector<std::string> lines(heading_lines - heading.size());
  lines.insert(lines.end(), heading.begin(), heading.end());
  for (const auto& row : report.rows) lines.push_back(text_of(row.at(index), column));
  return lines;
}

}  // namespace

Series Report::series(std::string name, const std::string& x_key, const std::string& y_key) const {
  const auto number = [&](const std::vector<Cell>& row, const std::string& key) {
    return std::get<double>(
        row.at(std::ranges::find(columns, key, &Column::key) - columns.begin()));
  };
  Series result{.name = std::move(name)};
  for (const auto& row : rows) result.points.emplace_back(number(row, x_key), number(row, y_key));
  return result;
}

std::string to_text(const Report& report) {
  std::size_t heading_lines = 1;
  for (const Column& column : report.columns) {
    heading_lines = std::max(heading_lines, io::split(column.heading, '\n').size());
  }
  std::vector<std::string> lines(heading_lines + report.rows.size());
  for (std::size_t index = 0; index < report.columns.size(); ++index) {
    const std::vector<std::string> cells = column_lines(report, index, heading_lines);
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    const bool is_text =
        !report.rows.empty() && std::holds_alternative<std::string>(report.rows.front()[index]);
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line] += is_text ? fmt::format("{:<{}}  ", cells[line], width)
                             : fmt::format("{:>{}}  ", cells[line], width);
    }
  }
  std::string text = fmt::format("{}\n{}; {}\n\n", io::printable(report.title),
                                 io::printable(report.device), report.method);
  for (const std::string& line : lines) {
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  if (!report.facts.empty()) text += '\n';
  for (const Fact& fact : report.facts) {
    text += fmt::format("{}: {}\n", fact.column.heading, text_of(fact.value, fact.column));
  }
  return text;
}

std::string to_json(const Report& report) {
  nlohmann::ordered_json json{{"format_version", json_format_version},
                              {"benchmark", report.benchmark},
                              {"title", report.title},
                              {"device", report.device},
                              {"method", report.method},
                              {"passed", report.passed}};
  for (const Fact& fact : report.facts) json[fact.column.key] = json_of(fact.value);
  auto& rows = json["rows"] = nlohmann::ordered_json::array();
  for (const auto& row : report.rows) {
    auto& object = rows.emplace_back();
    for (std::size_t index = 0; index < report.columns.size(); ++index) {
      object[report.columns[index].key] = json_of(row.at(index));
    }
  }
  return json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace multibeam::bench
