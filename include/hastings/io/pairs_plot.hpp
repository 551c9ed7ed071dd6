// Quantities against each other: scatters below the diagonal, and correlations above it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "hastings/diagnostics/summary.hpp"
#include "hastings/io/plots.hpp"

namespace hastings::detail {

inline constexpr std::size_t most_pairs = 6;

/// What the plot needs of one quantity, so that only one's draws are expanded at a time.
struct Margin {
  Margin(const Eigen::MatrixXd& x, const SummaryRow& row)
      : name(row.name), density(x, row), sample((std::min)(x.size(), Index{40'000})) {
    const Index count = std::ssize(sample);
    for (Index i = 0; i < count; ++i) sample[i] = density.axis().position(x(i * x.size() / count));
    for (const double value : sample) centre += value / static_cast<double>(count);
  }

  std::string name;
  Density density;
  std::vector<double> sample;  ///< Evenly spaced draws, as positions on the axis.
  double centre = 0;
};

inline double correlation(const Margin& a, const Margin& b) {
  double aa = 0;
  double ab = 0;
  double bb = 0;
  for (std::size_t i = 0; i < a.sample.size(); ++i) {
    const double x = a.sample[i] - a.centre;
    const double y = b.sample[i] - b.centre;
    aa += x * x;
    ab += x * y;
    bb += y * y;
  }
  return ab / std::sqrt(aa) / std::sqrt(bb);
}

/// The first two, then any pairs that are strongly correlated, and then the next in order.
template <class Margins>
Margins telling_margins(const Margins& all) {
  if (all.size() <= most_pairs) return all;
  std::vector<Index> is_chosen(all.size());
  is_chosen[0] = is_chosen[1] = 1;
  std::size_t count = 2;
  for (int round = 0; round < 2; ++round) {
    double strongest = 0.5;
    std::size_t pair[2] = {0, 1};
    for (std::size_t i = 2; i < all.size(); ++i) {
      for (std::size_t k = 0; k < i; ++k) {
        const double strength =
            is_chosen[i] + is_chosen[k] < 2 ? std::abs(correlation(all[i], all[k])) : 0;
        if (!(strength > strongest)) continue;
        strongest = strength;
        pair[0] = i;
        pair[1] = k;
      }
    }
    for (const std::size_t i : pair) {
      count += is_chosen[i] == 0 ? 1 : 0;
      is_chosen[i] = 1;
    }
  }
  Margins chosen;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (is_chosen[i] != 0 || count++ < most_pairs) chosen.push_back(all[i]);
  }
  return chosen;
}

/// Dots in several translucent layers, so that a crowd is darker. Whole numbers are jittered.
inline std::string scatter_svg(const Frame& frame, const Margin& across, const Margin& up) {
  constexpr std::size_t layers = 6;
  const std::size_t size = across.sample.size();
  const std::size_t dots = (std::min)(size, std::size_t{1500});
  std::string svg;
  for (std::size_t layer = 0; layer < layers; ++layer) {
    Path path(frame);
    for (std::size_t i = layer; i < dots; i += layers) {
      const auto place = [&](const Margin& margin, double irrational) {
        const PlotAxis& axis = margin.density.axis();
        const double jitter = std::fmod(static_cast<double>(i) * irrational, 1) - 0.5;
        return margin.sample[i * size / dots] + (axis.is_whole ? 0.6 * jitter / axis.bins : 0);
      };
      const double x = place(across, 0.7548776662);
      const double y = place(up, 0.5698402910);
      if (x == Frame::inside(x) && y == Frame::inside(y)) path.dot(x, y);
    }
    svg += path.svg("dots");
  }
  return svg;
}

inline std::string correlation_svg(const Frame& frame, double r) {
  return markup("<g opacity='{}'>{}</g>",
                {fixed_text(0.5 * Frame::inside(std::abs(r)), 2),
                 Path(frame).box(0, 1, 0, 1).svg(r < 0 ? "ranks c1" : "ranks c0")}) +
         label_svg(frame.x(0.5), frame.y(0.5) + 12, rounded_text(r, -2), "large");
}

template <class Margins>
std::string pairs_html(const Margins& margins) {
  const auto count = static_cast<int>(margins.size());
  const int pitch = count <= 4 ? 440 : 2040 / count;
  std::string svg;
  for (int row = 0; row < count; ++row) {
    for (int column = 0; column < count; ++column) {
      const Frame frame{140.0 + column * pitch, 10.0 + row * pitch, pitch - 24.0, pitch - 24.0};
      const Margin& across = margins[column];
      const Margin& up = margins[row];
      svg += Path(frame).box(0, 1, 0, 1).line(0, 0).svg("cell");
      svg += row == column  ? up.density.svg(frame)
             : row > column ? scatter_svg(frame, across, up)
                            : correlation_svg(frame, correlation(across, up));
      if (row == column) {
        svg += label_svg(frame.x(0.5), frame.top + 32, html_text(up.name, 22), "name halo");
      }
      if (column == 0 && row > 0) {
        svg += axis_svg(frame, Side::left, up.density.axis(), 5);
        svg += markup("<g transform='rotate(-90)'>{}</g>",
                      {label_svg(-frame.y(0.5), 24, html_text(up.name, 22), "name")});
      }
      if (row == count - 1) {
        svg += axis_svg(frame, Side::bottom, across.density.axis(), 5);
        svg += label_svg(frame.x(0.5), frame.y(0) + 68, html_text(across.name, 22), "name");
      }
    }
  }
  const int width = 160 + count * pitch;
  return markup("<div style='max-width:{}px'>{}</div>",
                {width / 2, figure_svg(width, count * pitch + 70, "pairs", svg)});
}

}  // namespace hastings::detail
