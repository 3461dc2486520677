#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "io/text.h"
#include "src/bench/report.h"

namespace multibeam::bench {
namespace {

constexpr double page_width = 820;
constexpr double header_height = 56;
constexpr double panel_height = 340;
constexpr double left = 72, right = 620, top = 34, bottom = 286;  // of the axes, in a panel

// Okabe and Ito's colours, which stay apart for colour-blind readers.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                             "#e69f00", "#56b4e9", "#000000"};

std::string escaped(const std::string& text) {
  std::string result;
  for (const char letter : io::printable(text)) {
    if (letter == '&' || letter == '<' || letter == '>') {
      result += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      result += letter;
    }
  }
  return result;
}

std::string label(double x, double y, const std::string& text, const char* attributes = "") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, attributes, escaped(text));
}

std::string grid_line(double x1, double y1, double x2, double y2) {
  return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='#ddd'/>\n", x1, y1, x2, y2);
}

struct Axis {
  double low = 0, high = 1;
  bool logarithmic = false;
  std::vector<std::pair<double, std::string>> ticks;

  [[nodiscard]] double share(double value) const {
    return logarithmic ? std::log(value / low) / std::log(high / low)
                       : (value - low) / (high - low);
  }
};

Axis linear_axis(double low, double high) {
  if (!(high > low)) high = low + 1;
  const double rough = (high - low) / 6;
  double step = std::pow(10, std::floor(std::log10(rough)));
  step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : rough > step ? 2 : 1;
  const auto first = std::llround(std::floor(low / step));
  const auto last = std::llround(std::ceil(high / step));
  Axis axis{.low = first * step, .high = last * step};
  for (auto tick = first; tick <= last; ++tick) {
    axis.ticks.emplace_back(tick * step, fmt::format("{:g}", tick * step));
  }
  return axis;
}

// Sizes here are powers of two, so the ticks are too.
Axis logarithmic_axis(double low, double high) {
  const auto first = static_cast<int>(std::floor(std::log2(low)));
  const int last = std::max(static_cast<int>(std::ceil(std::log2(high) - 0.05)), first + 1);
  Axis axis{std::exp2(first), std::max(std::exp2(last), high), true};
  for (int power = first; power <= last; power += (last - first) / 9 + 1) {
    const double value = std::exp2(power);
    axis.ticks.emplace_back(value, power >= 20   ? fmt::format("{:g}Mi", value / 0x1p20)
                                   : power >= 10 ? fmt::format("{:g}Ki", value / 0x1p10)
                                                 : fmt::format("{:g}", value));
  }
  return axis;
}

Axis named_axis(const std::vector<std::string>& names) {
  Axis axis{.low = -0.5, .high = static_cast<double>(names.size()) - 0.5};
  for (const std::string& name : names) axis.ticks.emplace_back(axis.ticks.size(), name);
  return axis;
}

bool can_draw(const Plot& plot, double x, double y) {
  return std::isfinite(x) && std::isfinite(y) && (!plot.log_x || x > 0);
}

// The y axis always shows zero.
std::pair<Axis, Axis> axes_of(const Plot& plot) {
  double x_low = std::numeric_limits<double>::infinity();
  double x_high = -x_low;
  double y_low = 0;
  double y_high = 0;
  for (const Series& series : plot.series) {
    for (const auto& [x, y] : series.points) {
      if (!can_draw(plot, x, y)) continue;
      x_low = std::min(x_low, x);
      x_high = std::max(x_high, x);
      y_low = std::min(y_low, y);
      y_high = std::max(y_high, y);
    }
  }
  if (x_low > x_high) x_low = x_high = 1;
  return {!plot.x_names.empty() ? named_axis(plot.x_names)
          : plot.log_x          ? logarithmic_axis(x_low, x_high)
                                : linear_axis(x_low, x_high),
          linear_axis(y_low, y_high)};
}

std::string draw_panel(const Plot& plot) {
  const std::pair<Axis, Axis> axes = axes_of(plot);
  const auto across = [&](double x) { return std::lerp(left, right, axes.first.share(x)); };
  const auto down = [&](double y) { return std::lerp(bottom, top, axes.second.share(y)); };
  std::string svg = label(left, top - 12, plot.title, "font-weight='bold'");
  for (const auto& [x, text] : axes.first.ticks) {
    svg += grid_line(across(x), top, across(x), bottom);
    svg += label(across(x), bottom + 18, text, "text-anchor='middle'");
  }
  for (const auto& [y, text] : axes.second.ticks) {
    svg += grid_line(left, down(y), right, down(y));
    svg += label(left - 8, down(y) + 4, text, "text-anchor='end'");
  }
  svg += label((left + right) / 2, bottom + 40, plot.x_label, "text-anchor='middle'");
  svg +=
      label(-(top + bottom) / 2, 20, plot.y_label, "text-anchor='middle' transform='rotate(-90)'");

  for (std::size_t index = 0; index < plot.series.size(); ++index) {
    const Series& series = plot.series[index];
    const char* colour = colours[index % colours.size()];
    const auto dot = [&](double x, double y) {
      return fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='{}' fill='{}'/>\n", x, y,
                         series.joined ? 3 : 5, colour);
    };
    std::string line;
    for (const auto& [x, y] : series.points) {
      if (!can_draw(plot, x, y)) continue;
      line += fmt::format("{:.1f},{:.1f} ", across(x), down(y));
      svg += dot(across(x), down(y));
    }
    if (series.joined) {
      svg += fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='2'/>\n", line,
                         colour);
    }
    const double legend_y = top + 10 + 20 * static_cast<double>(index);
    svg += dot(right + 20, legend_y - 4) + label(right + 32, legend_y, series.name);
  }
  return svg;
}

}  // namespace

std::string to_svg(const Report& report) {
  const auto panel_top = [](std::size_t index) {
    return header_height + panel_height * static_cast<double>(index);
  };
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='13'>\n<title>{2}</title>\n"
      "<rect width='100%' height='100%' fill='white'/>\n",
      page_width, panel_top(report.plots.size()), escaped(report.title));
  svg += label(left, 24, report.title, "font-size='16' font-weight='bold'");
  svg += label(left, 44, report.device + "; " + report.method, "fill='#555'");
  for (std::size_t index = 0; index < report.plots.size(); ++index) {
    svg += fmt::format("<g transform='translate(0 {})'>\n{}</g>\n", panel_top(index),
                       draw_panel(report.plots[index]));
  }
  return svg + "</svg>\n";
}

}  // namespace multibeam::bench
