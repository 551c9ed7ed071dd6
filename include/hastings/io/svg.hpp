// A frame with axes to draw in. Lengths are in half pixels, so that whole numbers are fine enough.
#pragma once

#include <cmath>
#include <string>

#include "hastings/io/markup.hpp"
#include "hastings/io/plot_data.hpp"

namespace hastings::detail {

/// A rectangle, whose points are given from (0, 0) at its lower left to (1, 1).
struct Frame {
  double left;
  double top;
  double width;
  double height;

  /// Whatever lies outside, NaN included, is drawn on the edge.
  static double inside(double position) { return std::fmin(std::fmax(position, 0), 1); }
  [[nodiscard]] double x(double across) const { return left + width * inside(across); }
  [[nodiscard]] double y(double up) const { return top + height * (1 - inside(up)); }
};

/// Lines in a frame, written as differences, which are short.
class Path {
 public:
  explicit Path(const Frame& frame) : frame_(frame) {}

  Path& move(double across, double up) { return add("m", across, up); }
  Path& line(double across, double up) {
    return add(text_.empty() ? "m" : "", across, up);  // pairs that follow a move are lines
  }
  Path& dot(double across, double up) {
    move(across, up).text_ += "h0";
    return *this;
  }
  Path& box(double left, double right, double bottom, double top) {
    return move(left, bottom).line(left, top).line(right, top).line(right, bottom);
  }

  [[nodiscard]] std::string svg(const std::string& style) const {
    return markup("<path class='{}' d='{}'/>", {style, text_});
  }

 private:
  Path& add(const char* command, double across, double up) {
    const long x = std::lround(frame_.x(across));
    const long y = std::lround(frame_.y(up));
    text_ += *command == '\0' && x >= x_ ? " " : command;
    append(text_, x - x_);
    if (y >= y_) text_ += ' ';
    append(text_, y - y_);
    x_ = x;
    y_ = y;
    return *this;
  }

  Frame frame_;
  std::string text_;
  long x_ = 0;
  long y_ = 0;
};

/// Text is centred on its place, unless its style is "start" or "end".
inline std::string label_svg(double x, double y, const std::string& html, const char* style = "") {
  const std::string attribute = *style == '\0' ? "" : markup(" class='{}'", {style});
  return markup("<text x='{}' y='{}'{}>{}</text>", {x, y, attribute, html});
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
inline double round_step(double least) {
  const double unit = std::pow(10.0, leading_place(std::fmax(least, 1e-307)));
  return unit * (least <= unit ? 1 : least <= 2 * unit ? 2 : least <= 5 * unit ? 5 : 10);
}

inline std::string tick_text(double value, int place) {
  if (value == 0) return "0";
  return place >= 0 && std::abs(value) < 1e7 ? fixed_text(value, 0) : rounded_text(value, place);
}

enum class Side { bottom, left };

/// One side of a frame, with labels at round values, no more than `most` steps apart.
inline std::string axis_svg(const Frame& frame, Side side, const PlotAxis& axis, double most) {
  const double step = round_step(std::fmax(axis.half_width() / most * 2, axis.is_whole ? 1 : 0));
  const int place = leading_place(step * 1.5);
  const double first = std::ceil(axis.low / step);
  // Labels such as 1000000.002 would overlap, so they count from a rounder value nearby.
  const bool has_offset = std::abs(first) > 2e4;
  const double offset = has_offset ? 10 * std::round((first + most / 3) / 10) : 0;  // in steps
  const bool is_left = side == Side::left;
  std::string ticks = markup(is_left ? "M{} {}v-{}" : "M{} {}h{}",
                             {frame.left, frame.y(0), is_left ? frame.height : frame.width});
  std::string labels;
  for (int i = 0; i <= most && (first + i) * step <= axis.high; ++i) {
    const double value = (first - offset + i) * step;
    const std::string text = message(has_offset && value > 0 ? "+" : "", tick_text(value, place));
    const double at = axis.position((first + i) * step);
    ticks += is_left ? markup("M{} {}h-7", {frame.left, frame.y(at)})
                     : markup("M{} {}v7", {frame.x(at), frame.y(0)});
    labels += is_left ? label_svg(frame.left - 12, frame.y(at) + 7, text, "end")
                      : label_svg(frame.x(at), frame.y(0) + 30, text);
  }
  if (has_offset) {
    const std::string text = "0 is " + rounded_text(offset * step, place);
    labels += is_left ? label_svg(frame.left + 8, frame.top + 20, text, "start halo")
                      : label_svg(frame.x(1) - 4, frame.y(0) - 10, text, "end halo");
  }
  return markup("<path class='axis' d='{}'/>{}", {ticks, labels});
}

inline std::string figure_svg(int width, int height, const char* name, const std::string& body) {
  return markup("<svg viewBox='0 0 {} {}' role='img' aria-label='{}'>{}</svg>",
                {width, height, name, body});
}

}  // namespace hastings::detail
