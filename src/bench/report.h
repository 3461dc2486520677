#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "src/bench/timing.h"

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

struct TimedWork {
  std::string name;
  Timing timing;
};

// A column that follows from a time.
struct Figure {
  Column column;
  std::function<double(double seconds)> of = std::identity{};
};

// So much in each second.
inline Figure rate(Column column, double amount) {
  return {std::move(column), [amount](double seconds) { return amount / seconds; }};
}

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
  // One for each value in the column `by_key`, named by a format such as "{} Hz".
  [[nodiscard]] std::vector<Series> series_by(const std::string& by_key, const char* name_format,
                                              const std::string& x_key,
                                              const std::string& y_key) const;

  // Sets some pieces of work side by side, a row each. The first figure is plotted, and its spread
  // follows it. Another `set` of times for the same work adds its columns, under keys of its own.
  void compare(const std::vector<TimedWork>& works, const std::vector<Figure>& figures,
               const std::string& set = "time", const std::string& key_prefix = "");
};

std::string to_text(const Report& report);
std::string to_json(const Report& report);
std::string to_svg(const Report& report);

}  // namespace multibeam::bench
