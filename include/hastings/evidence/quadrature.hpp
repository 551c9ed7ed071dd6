// The integral of a density along one coordinate, whatever its place, scale, tails and edges.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "hastings/evidence/section.hpp"

namespace hastings::detail {

/// A high point of a log density, and how far from it the density stays within a factor e.
struct Peak {
  double at;
  double width;
  double height;
};

/// Climbs coordinate `j` from `peak`, trying steps of many sizes at once.
template <class Real = Lanes>
Peak find_peak(Section<Real>& section, Index j, Peak peak) {
  Values xs(lane_count);
  const auto step = [&](Index k) {
    return std::ldexp(peak.width, 2 * static_cast<int>(k / 2) - 6);
  };
  for (int round = 0; round < 100; ++round) {
    for (Index k = 0; k < lane_count; ++k) xs[k] = peak.at + (k % 2 == 0 ? step(k) : -step(k));
    const Values heights = section.along(j, xs);
    const double rounding = 1e-13 * std::abs(peak.height);
    Index best = -1;
    Index widest = -1;
    for (Index k = 0; k < lane_count; ++k) {
      if (heights[k] > (best < 0 ? peak.height + 0.1 + rounding : heights[best])) best = k;
      if (heights[k] > peak.height - 1 - rounding) widest = k;
    }
    if (best >= 0) {
      peak = {xs[best], step(best) / 16, heights[best]};
    } else if (widest < 0) {
      peak.width *= 0x1p-14;
    } else if (widest >= lane_count - 2) {
      peak.width *= 0x1p14;
    } else {
      return {peak.at, step(widest), peak.height};
    }
  }
  return peak;
}

/// The log of an integral and its error. It is +infinity if a tail has no end, and NaN if doubles
/// can't tell.
struct Integral {
  double value = 0;
  double error = 0;
};

/// Adaptive Boole's rule in u, where x = peak + width sinh(u), which makes any tail short. The rule
/// has nodes at its ends, so that no edge of the support can hide between two panels.
template <class Real = Lanes>
class Quadrature {
 public:
  /// A thorough one looks closely and far, in case the density has other modes.
  Quadrature(Section<Real>& section, Index j, const Peak& peak, double tolerance, bool is_thorough)
      : section_(section), j_(j), peak_(peak), tolerance_(tolerance), is_thorough_(is_thorough) {}

  [[nodiscard]] Integral integral() {
    const double from = end_of_side(-1);
    const double to = end_of_side(1);
    if (!(sum_ < infinity)) return {sum_, not_a_number};
    const auto count = static_cast<Index>(std::ceil((to - from) * (is_thorough_ ? 16 : 1)));
    const double spacing = (to - from) / static_cast<double>(4 * count);
    Values us(4 * count + 1);
    for (Index k = 0; k <= 4 * count; ++k) us[k] = from + spacing * static_cast<double>(k);
    const Values g = densities(us);
    std::vector<Panel> panels;
    for (Index k = 0; k < 4 * count; k += 4) {
      panels.push_back({us[k], spacing, {g[k], g[k + 1], g[k + 2], g[k + 3], g[k + 4]}});
    }
    for (int depth = 0; !panels.empty(); ++depth) {
      std::erase_if(panels, [&](const Panel& panel) { return add_if_unknown(panel); });
      for (const Panel& panel : panels) error_ += depth == 40 ? pole_margin * panel.error() : 0;
      panels = refine(panels, depth == 40 || std::ssize(panels) > 200 + 4 * count);
    }
    const double last_digit = 0x1p-52 * std::abs(peak_.at) / peak_.width;
    if (last_digit > 1e-3) error_ += pole_margin * last_digit;
    if (!(sum_ > 0)) return {not_a_number, not_a_number};
    return {peak_.height + std::log(peak_.width * sum_), error_ / sum_};
  }

 private:
  /// Where halving or the digits of x run out there is a pole, which may hide any amount of mass.
  static constexpr double pole_margin = 100;

  struct Panel {
    double from;
    double spacing;
    std::array<double, 5> g;

    [[nodiscard]] double area() const {
      return spacing * (14 * (g[0] + g[4]) + 64 * (g[1] + g[3]) + 24 * g[2]) / 45;
    }
    /// The difference between Simpson's rule on three nodes and on five.
    [[nodiscard]] double error() const {
      return spacing * std::abs(g[0] + g[4] - 4 * (g[1] + g[3]) + 6 * g[2]) / 3;
    }
  };

  /// The density of u, relative to the peak's.
  Values densities(const Values& us) {
    Values xs(us.size());
    Values slopes(us.size());
    for (std::size_t k = 0; k < us.size(); ++k) {
      const double growth = std::exp(us[k]);
      xs[k] = peak_.at + peak_.width * (growth - 1 / growth) / 2;
      slopes[k] = (growth + 1 / growth) / 2;
    }
    Values g = section_.along(j_, xs);
    for (std::size_t k = 0; k < g.size(); ++k) {
      g[k] = slopes[k] * std::exp(g[k] - peak_.height);
    }
    return g;
  }

  /// Walks out until what is left is negligible, or is unknown and has to be extrapolated.
  double end_of_side(double sign) {
    double spacing = is_thorough_ ? 1.0 / 64 : 0.25;
    Values us(lane_count);
    double largest = 1;
    double end = spacing;  // one node beyond the last that matters
    for (double u = 0; u <= end + (is_thorough_ ? 6 : 0);) {
      if (u >= 12 && !is_thorough_) spacing = 2;
      for (int k = 0; k < lane_count; ++k) us[k] = sign * (u + spacing * (k + 1));
      for (const double g : densities(us)) {
        u += spacing;
        if (std::isnan(g) && u > end) return sign * end;
        if (std::isnan(g)) {
          add_tail(sign, peak_.width * std::sinh(u - spacing));
          return sign * (u - spacing);
        }
        largest = (std::max)(largest, g);
        if (g > 0.01 * tolerance_ * largest) end = u + spacing;
      }
    }
    return sign * end;
  }

  /// Adds the mass beyond `distance`, as a power law of the natural value. Two stretches each give
  /// the power, and their disagreement is the error.
  void add_tail(double sign, double distance) {
    constexpr double ratio = 0.85;
    const Values heights =
        section_.along(j_, {peak_.at + sign * distance, peak_.at + sign * distance * ratio,
                            peak_.at + sign * distance * ratio * ratio});
    const double least = 1e-9 + 100 * section_.surface().noise;
    const auto mass = [&](int k) {
      const double fall = heights[k + 1] - heights[k];
      const bool is_logarithm = section_.axis(j_).is_logarithm;
      const double decay = is_logarithm ? fall : fall + std::log(ratio);
      const double stretch = is_logarithm ? (1 - ratio) * std::pow(ratio, k) : -std::log(ratio);
      if (decay < least) return infinity;
      return std::exp(heights[0] - peak_.height) * distance / peak_.width * stretch / decay;
    };
    sum_ += mass(0);
    error_ += 2 * std::abs(mass(0) - mass(1));
  }

  /// A panel with a gap in it can only be guessed at.
  bool add_if_unknown(const Panel& panel) {
    if (!std::isnan(panel.area())) return false;
    double largest = not_a_number;
    for (const double g : panel.g) largest = std::fmax(largest, g);
    sum_ += 2 * panel.spacing * largest;
    error_ += 2 * panel.spacing * largest;
    return true;
  }

  /// Adds up the panels that are good enough, and returns the halves of the others.
  std::vector<Panel> refine(const std::vector<Panel>& panels, bool is_last) {
    double total = sum_;
    for (const Panel& panel : panels) total += panel.area();
    std::vector<Panel> rough;
    Values us;
    for (const Panel& panel : panels) {
      if (!is_last && panel.error() > tolerance_ * total) {
        rough.push_back(panel);
        for (int k = 0; k < 4; ++k) us.push_back(panel.from + (k + 0.5) * panel.spacing);
      } else {
        sum_ += panel.area();
        error_ += panel.error();
      }
    }
    const Values between = densities(us);
    const double* mid = between.data();
    std::vector<Panel> halves;
    for (const auto& [from, spacing, g] : rough) {
      halves.push_back({from, spacing / 2, {g[0], mid[0], g[1], mid[1], g[2]}});
      halves.push_back({from + 2 * spacing, spacing / 2, {g[2], mid[2], g[3], mid[3], g[4]}});
      mid += 4;
    }
    return halves;
  }

  Section<Real>& section_;
  Index j_;
  Peak peak_;
  double tolerance_;
  bool is_thorough_;
  double sum_ = 0;
  double error_ = 0;
};

}  // namespace hastings::detail
