#pragma once

#include <string>
#include <variant>
#include <vector>

// What a benchmark found, and the three ways of showing it.
namespace multibeam::bench {

// A number that is not finite shows as "-" in a table, and as null in JSON.
using Cell = std::variant<double, std::string>;

struct Column {
  std::string key;      // in JSON; it carries the unit
  std::string heading;  // in the table; '\n' breaks the line
  int decimals = 0;
};

// A figure about the whole run.
struct Fact {
  Column column;
  Cell value;
};

struct Series {
  std::string name;
  std::vector<std::pair<double, double>> points;  // x, y
  bool joined = true;                             // by a line
};

struct Plot {
  std::string title;
  std::string x_label, y_label;
  bool log_x = false;
  std::vector<Series> series;
  std::vector<std::string> x_names;  // if given, x counts these from 0
};

struct Report {
  std::string benchmark;  // its name on the command line
  std::string title;
  std::string device;
  std::string method;  // such as "median of 9 after a warm-up"
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  std::vector<Fact> facts;
  std::vector<Plot> plots;  // drawn one above another
  bool passed = true;       // false if a result was wrong

  // Two numeric columns, by key.
  [[nodiscard]] Series series(std::string name, const std::string& x_key,
                              const std::string& y_key) const;
};

std::string to_text(const Report& report);
std::string to_json(const Report& report);
std::string to_svg(const Report& report);

}  // namespace multibeam::bench
