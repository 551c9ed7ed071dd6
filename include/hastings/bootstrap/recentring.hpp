// Finds a density's peak and width from a few batches of points, and tests that it is Gaussian
// there. `heights(columns)` gives the log density at each column, in one pass over the rows.
#pragma once

#include <cmath>
#include <cstdint>

#include "hastings/math/stream.hpp"
#include "hastings/math/triangular.hpp"

namespace hastings::detail {

/// The model height + slope . z - curvature . z^2 / 2 of a log density at origin + factor z.
struct Quadratic {
  Eigen::VectorXd origin;
  Triangular factor;
  double height = not_a_number;
  Eigen::VectorXd slope = {};
  Eigen::VectorXd curvature = {};

  [[nodiscard]] bool has_peak() const {
    return std::isfinite(height) && std::isfinite(slope.sum() + curvature.sum()) &&
           curvature.minCoeff() > 0;
  }

  [[nodiscard]] Eigen::VectorXd at(const Eigen::VectorXd& z) const {
    Eigen::VectorXd point(z.size());
    factor.affine(origin, 1.0, z, point);
    return point;
  }

  /// These need `has_peak()`. The sds are in units of the factor's columns.
  [[nodiscard]] Eigen::VectorXd peak() const { return at(slope.cwiseQuotient(curvature)); }
  [[nodiscard]] Eigen::VectorXd sds() const { return curvature.cwiseSqrt().cwiseInverse(); }
  [[nodiscard]] Triangular fitted_factor() const {
    return factor * Triangular::from_diagonal(sds());
  }
  /// From the origin to the peak, in sds, along the axis where that is farthest.
  [[nodiscard]] double distance() const { return slope.cwiseProduct(sds()).cwiseAbs().maxCoeff(); }
  /// The factor by which the given width is off, either way, along the worst axis.
  [[nodiscard]] double width_error() const {
    return std::sqrt(std::fmax(curvature.maxCoeff(), 1 / curvature.minCoeff()));
  }
};

/// The log density at origin + factor z for each column z, and then at origin - factor z.
template <class Heights>
Eigen::VectorXd heights_on_both_sides(const Heights& heights, const Quadratic& around,
                                      const Eigen::MatrixXd& offsets, bool with_origin) {
  const Index count = offsets.cols();
  Eigen::MatrixXd points(offsets.rows(), 2 * count + (with_origin ? 1 : 0));
  for (Index i = 0; i < points.cols(); ++i) {
    const double side = i < count ? 1 : i < 2 * count ? -1 : 0;
    points.col(i) = around.at(side * offsets.col(i % count));
  }
  return heights(points);
}

template <class Heights>
Quadratic fit_quadratic(const Heights& heights, const Eigen::VectorXd& origin,
                        const Triangular& factor) {
  const Index d = origin.size();
  Quadratic fit{origin, factor, 0, Eigen::VectorXd(d), Eigen::VectorXd(d)};
  const Eigen::VectorXd f =
      heights_on_both_sides(heights, fit, Eigen::MatrixXd::Identity(d, d), true);
  fit.height = f[2 * d];
  for (Index j = 0; j < d; ++j) {
    fit.slope[j] = (f[j] - f[d + j]) / 2;
    fit.curvature[j] = (fit.height - f[j]) + (fit.height - f[d + j]);
  }
  return fit;
}

/// A step this short, in sds, is the last: what it leaves is about a tenth of it.
inline constexpr double last_step = 0.2;

struct Climb {
  Quadratic fit;
  Index passes = 1;

  [[nodiscard]] bool has_arrived() const { return fit.has_peak() && fit.distance() < last_step; }
};

/// Newton's method, with the curvature measured along the factor's columns only. It ends where a
/// step leads downhill or to no peak.
template <class Heights>
Climb climb(const Heights& heights, const Eigen::VectorXd& start, const Triangular& factor,
            Index max_passes) {
  Climb result{fit_quadratic(heights, start, factor)};
  while (result.passes < max_passes && result.fit.has_peak() && !result.has_arrived()) {
    Quadratic next = fit_quadratic(heights, result.fit.peak(), factor);
    ++result.passes;
    if (!next.has_peak() || next.height < result.fit.height - last_step) break;
    result.fit = std::move(next);
  }
  return result;
}

/// How far a density departs from its quadratic model three sds out, in the worst direction.
struct Departure {
  double skewness = 0;
  /// The factor by which the fall in log density is off, either way.
  double tail_error = 1;
};

/// Looks along each axis, and along at least three random directions, which see what axes can't.
template <class Heights>
Departure departure_from(const Quadratic& fit, const Heights& heights, std::uint64_t seed) {
  constexpr double reach = 3;
  constexpr Index pairs_per_group = lane_count / 2;
  const Index d = fit.origin.size();
  const Index pairs = d == 1 ? 1 : (d + 2 + pairs_per_group) / pairs_per_group * pairs_per_group;
  const Eigen::VectorXd sds = fit.sds();
  Stream<double> stream(seed, 0, 1, d);
  Eigen::MatrixXd offsets(d, pairs);
  for (Index i = 0; i < pairs; ++i) {
    Eigen::VectorXd direction = stream.normals(d);
    for (Index j = 0; j < d && i < d; ++j) direction[j] = j == i ? 1 : 0;
    offsets.col(i) = reach / direction.norm() * direction.cwiseProduct(sds);
  }
  const Eigen::VectorXd f = heights_on_both_sides(heights, fit, offsets, false);
  if (!std::isfinite(f.sum())) return {infinity, infinity};

  Departure worst;
  for (Index i = 0; i < pairs; ++i) {
    // A cubic term s z^3 / 6 has put s / 6 into the slope, which was measured one sd out.
    const double odd = (f[i] - f[pairs + i]) / 2 - fit.slope.dot(offsets.col(i));
    const double fall = (2 * fit.height - f[i] - f[pairs + i]) / (reach * reach);
    worst.skewness = std::fmax(worst.skewness, 6 * std::abs(odd) / (reach * (reach * reach - 1)));
    worst.tail_error = std::fmax(worst.tail_error, fall > 0 ? std::fmax(fall, 1 / fall) : infinity);
  }
  return worst;
}

}  // namespace hastings::detail
