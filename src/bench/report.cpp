#include "src/bench/report.h"

#include <fmt/format.h>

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

const Cell& cell_in(const std::vector<Cell>& row, const Report& report, const std::string& key) {
  return row.at(std::ranges::find(report.columns, key, &Column::key) - report.columns.begin());
}

std::pair<double, double> point_in(const std::vector<Cell>& row, const Report& report,
                                   const std::string& x_key, const std::string& y_key) {
  return {std::get<double>(cell_in(row, report, x_key)),
          std::get<double>(cell_in(row, report, y_key))};
}

}  // namespace

Series Report::series(std::string name, const std::string& x_key, const std::string& y_key) const {
  Series result{.name = std::move(name)};
  for (const auto& row : rows) result.points.push_back(point_in(row, *this, x_key, y_key));
  return result;
}

std::vector<Series> Report::series_by(const std::string& by_key, const char* name_format,
                                      const std::string& x_key, const std::string& y_key) const {
  const auto name_of = [&](const auto& value) {
    return fmt::format(fmt::runtime(name_format), value);
  };
  std::vector<Series> all;
  for (const auto& row : rows) {
    const std::string name = std::visit(name_of, cell_in(row, *this, by_key));
    auto own = std::ranges::find(all, name, &Series::name);
    if (own == all.end()) own = all.insert(own, Series{name});
    own->points.push_back(point_in(row, *this, x_key, y_key));
  }
  return all;
}

void Report::compare(const std::vector<TimedWork>& works, const std::vector<Figure>& figures,
                     const std::string& set, const std::string& key_prefix) {
  if (plots.empty()) {
    columns = {{"work", "work"}};
    plots = {{.y_label = std::string{io::split(figures[0].column.heading, '\n').back()}}};
    for (const TimedWork& work : works) {
      rows.push_back({work.name});
      plots[0].x_names.push_back(work.name);
    }
  }
  const auto add_column = [&](const Column& column, const auto& value_of) {
    columns.push_back({key_prefix + column.key, column.heading, column.decimals});
    for (std::size_t row = 0; row < works.size(); ++row)
      rows[row].emplace_back(value_of(works[row].timing));
  };
  for (const Figure& figure : figures) {
    add_column(figure.column, [&](const Timing& timing) { return figure.of(timing.median_s); });
    if (&figure != figures.data()) continue;
    Series& times = plots[0].series.emplace_back(Series{.name = set, .joined = false});
    for (const auto& row : rows)
      times.points.emplace_back(times.points.size(), std::get<double>(row.back()));
    add_column({"spread_percent", "spread\n%", 1},
               [](const Timing& timing) { return 100 * timing.spread; });
  }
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
