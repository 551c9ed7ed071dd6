// A log density seen from one point, along one or two coordinates at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "hastings/evidence/integrand.hpp"
#include "hastings/model/parameters.hpp"

namespace hastings::detail {

/// The range of a free coordinate in which doubles still hold the natural value well.
struct Axis {
  double lower = -1e60;
  double upper = 1e60;
  /// Whether the coordinate is a logarithm, in which a power law is a straight line.
  bool is_logarithm = false;
  bool is_discrete = false;
};

template <class Real = Lanes>
std::vector<Axis> axes_of(const Parameters& parameters) {
  const double far = std::log(Axis{}.upper);
  // How far towards a bound the log of the gap, in these units, may go.
  const auto reach = [&](double bound, double unit) {
    return std::clamp(std::log(unit / (1e-9 * std::abs(bound))), 12.0, far);
  };
  std::vector<Axis> axes;
  for (const Parameter& parameter : parameters) {
    const auto& [kind, lower, upper] = parameter.constraint();
    for (Index i = 0; i < free_size(parameter.constraint(), parameter.size()); ++i) {
      // NOLINTNEXTLINE(bugprone-branch-clone): it takes all braced lists in a template to be alike
      if (parameter.constraint().is_discrete()) {
        axes.push_back({.is_discrete = true});
      } else if (kind == Constraint::Kind::simplex) {
        axes.push_back({-far, far, true});
      } else if (kind == Constraint::Kind::ordered && i > 0) {
        axes.push_back({-reach(1, 1), far, true});
      } else if (lower > -infinity && upper < infinity) {
        axes.push_back({-reach(lower, upper - lower), reach(upper, upper - lower), true});
      } else if (lower > -infinity || upper < infinity) {
        axes.push_back({-reach(lower > -infinity ? lower : upper, 1), far, true});
      } else {
        axes.emplace_back();
      }
    }
  }
  return axes;
}

/// A log density to be integrated. It is -infinity where there is no mass, and NaN where doubles
/// can't tell. Integrating some coordinates out of one gives another, dearer and noisier.
struct Surface {
  Integrand function;
  const std::vector<Axis>* axes;
  /// Evaluations of the user's function for each point, and the error of each value.
  double cost = 1;
  double noise = 0;
};

template <class Real = Lanes>
class Section {
 public:
  /// Sets coordinate `i` to `x` and then `j` to `y`.
  struct Move {
    Index i;
    double x;
    Index j = i;
    double y = x;
  };

  Section(const Surface& surface, const Values& origin)
      : surface_(surface), origin_(origin), points_(std::ssize(origin)) {
    for (Index j = 0; j < points_.size(); ++j) points_[j] = origin[j];
  }

  [[nodiscard]] const Surface& surface() const { return surface_; }
  [[nodiscard]] const Axis& axis(Index j) const { return (*surface_.axes)[j]; }
  [[nodiscard]] const Values& origin() const { return origin_; }
  /// The origin in every lane.
  [[nodiscard]] const Vector<Real>& points() const { return points_; }

  void set_origin(Index j, double x) { points_[j] = origin_[j] = x; }

  [[nodiscard]] double height() { return lane(surface_.function(points_, first_lanes(1)), 0); }

  /// The height after each move from the origin.
  [[nodiscard]] Values after(const std::vector<Move>& moves) {
    return by_blocks(std::ssize(moves), [&](Index first, int count) {
      Lanes in_range = 0.0;
      for (int k = 0; k < count; ++k) {
        const auto& [i, x, j, y] = moves[first + k];
        if (!allows(i, x) || !allows(j, y)) continue;
        lane(in_range, k) = 1;
        lane(points_[i], k) = x;
        lane(points_[j], k) = y;
      }
      const Mask wanted = in_range > 0;
      const Lanes heights = select(wanted, surface_.function(points_, wanted), not_a_number);
      for (int k = 0; k < count; ++k) {
        for (const Index j : {moves[first + k].i, moves[first + k].j}) points_[j] = origin_[j];
      }
      return heights;
    });
  }

  [[nodiscard]] Values along(Index j, const Values& xs) {
    std::vector<Move> moves;
    moves.reserve(xs.size());
    for (const double x : xs) moves.push_back({j, x});
    return after(moves);
  }

 private:
  [[nodiscard]] bool allows(Index j, double x) const {
    return x >= axis(j).lower && x <= axis(j).upper;
  }

  const Surface& surface_;
  Values origin_;
  Vector<Real> points_;
};

}  // namespace hastings::detail
