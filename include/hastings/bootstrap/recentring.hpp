// Finds a density's peak and width from a few batches of points, and tests that it is Gaussian
// there. `heights(columns)` gives the log density at each column, in one pass over the rows.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "hastings/adaptation/shape.hpp"
#include "hastings/math/stream.hpp"
#include "hastings/math/triangular.hpp"

namespace hastings::detail {

/// The model height + slope . z - curvature . z^2 / 2 of a log density at origin + factor z.
template <class Vec>
struct Quadratic {
  Vec origin;
  Triangular factor;
  double height = not_a_number;
  Vec slope = {};
  Vec curvature = {};

  [[nodiscard]] bool has_peak() const {
    return std::isfinite(height) && std::isfinite(slope.sum() + curvature.sum()) &&
           curvature.minCoeff() > 0;
  }

  [[nodiscard]] Vec at(const Vec& z) const {
    Vec point(z.size());
    factor.affine(origin, 1.0, z, point);
    return point;
  }

  /// These need `has_peak()`. The step to the peak and the sds are in units of the factor's
  /// columns.
  [[nodiscard]] Vec step() const { return slope.cwiseQuotient(curvature); }
  [[nodiscard]] Vec peak() const { return at(step()); }
  [[nodiscard]] Vec sds() const { return curvature.cwiseSqrt().cwiseInverse(); }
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
template <class Heights, class Vec, class Matrix>
Vec heights_on_both_sides(const Heights& heights, const Quadratic<Vec>& around,
                          const Matrix& offsets, bool with_origin) {
  const Index count = offsets.cols();
  Eigen::MatrixXd points(offsets.rows(), 2 * count + (with_origin ? 1 : 0));
  for (Index i = 0; i < points.cols(); ++i) {
    const double side = i < count ? 1 : i < 2 * count ? -1 : 0;
    points.col(i) = around.at(side * offsets.col(i % count));
  }
  return points.cols() > 0 ? heights(points) : Vec();
}

template <class Heights, class Vec>
Quadratic<Vec> fit_quadratic(const Heights& heights, const Vec& origin, const Triangular& factor) {
  const Index d = origin.size();
  Quadratic<Vec> fit{origin, factor, 0, Eigen::VectorXd(d), Eigen::VectorXd(d)};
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

template <class Vec>
struct Climb {
  Quadratic<Vec> fit;

  [[nodiscard]] bool has_arrived() const { return fit.has_peak() && fit.distance() < last_step; }
};

/// Newton's method, with the curvature measured along the factor's columns only. After a step that
/// leads downhill or to no peak, it takes shorter ones.
template <class Heights, class Vec>
Climb<Vec> climb(const Heights& heights, const Vec& start, const Triangular& factor,
                 Index max_passes) {
  Climb<Vec> result{fit_quadratic(heights, start, factor)};
  Quadratic<Vec>& fit = result.fit;
  double share = 1;
  for (Index pass = 1; pass < max_passes && fit.has_peak() && !result.has_arrived(); ++pass) {
    Quadratic<Vec> next = fit_quadratic(heights, fit.at(share * fit.step()), factor);
    const bool is_better = next.has_peak() && next.height > fit.height - last_step;
    if (is_better) fit = std::move(next);
    share = is_better ? std::fmin(1, 1.25 * share) : share / 2;
  }
  return result;
}

/// How far a density departs from its quadratic model.
struct Departure {
  /// In the worst direction.
  double skewness = 0;
  /// The factor by which the fall in log density over three sds is off, either way.
  double tail_error = 1;
  /// From the model's peak to the density's mean, in units of the factor's columns.
  Eigen::VectorXd to_mean;
  /// A factor of the covariance in those units, if the curvature across the axes was measured.
  std::optional<Triangular> shape = {};
};

/// A factor of the inverse of a matrix, from its lower triangle.
template <class Matrix>
std::optional<Triangular> factor_of_inverse(const Matrix& precision) {
  const auto lower = cholesky(precision);
  if (!lower) return std::nullopt;
  const Index d = precision.rows();
  Matrix root = Matrix::Identity(d, d);
  Triangular::from_lower(*lower).solve_rows(root);
  const auto factor = cholesky(static_cast<double>(d) * mean_products(root.transpose(), true));
  return factor ? std::optional(Triangular::from_lower(*factor)) : std::nullopt;
}

/// Where the width along one axis changes along another, the mean leaves the peak along that other.
/// The corners of a square for each pair of axes measure this, and the curvature across them.
template <class Heights, class Vec>
void look_across_axes(const Quadratic<Vec>& fit, const Heights& heights, Departure& departure) {
  const Index d = fit.origin.size();
  const Index count = d * (d - 1);
  Eigen::MatrixXd corners = spans::filled(d, count, 0);
  for (Index j = 0, i = 0; j < d; ++j) {
    for (Index k = 0; k < j; ++k, i += 2) {
      corners(j, i) = corners(j, i + 1) = corners(k, i) = 1;
      corners(k, i + 1) = -1;
    }
  }
  const Vec f = heights_on_both_sides(heights, fit, corners, false);
  if (!std::isfinite(f.sum())) {
    departure.skewness = infinity;
    return;
  }
  Eigen::MatrixXd curvature = spans::filled(d, d, 0);
  for (Index j = 0; j < d; ++j) curvature(j, j) = fit.curvature[j];
  const auto add = [&](Index along, Index across, double slope_at_corners) {
    const double pull = (slope_at_corners - fit.slope[along]) / fit.curvature[across];
    departure.to_mean[along] += pull / fit.curvature[along];
    departure.skewness = std::fmax(departure.skewness, 2 * std::abs(pull));
  };
  for (Index j = 0, i = 0; j < d; ++j) {
    for (Index k = 0; k < j; ++k, i += 2) {
      const double with = f[i] - f[count + i];
      const double against = f[i + 1] - f[count + i + 1];
      add(j, k, (with + against) / 4);
      add(k, j, (with - against) / 4);
      curvature(j, k) = (f[i + 1] - f[i] + f[count + i + 1] - f[count + i]) / 4;
    }
  }
  departure.shape = factor_of_inverse(curvature);
  if (!departure.shape) return;
  // Newton's step with the whole curvature replaces the one along each axis.
  const Vec zero = Vec::Zero(d);
  Vec column(d);
  for (Index j = 0; j < d; ++j) {
    departure.shape->affine(zero, 1.0, Vec(Vec::Unit(d, j)), column);
    departure.to_mean += column.dot(fit.slope) * column;
  }
  departure.to_mean -= fit.step();
}

/// Newton's method with the whole curvature, which mends a factor that is wrong by any amount.
/// Empty unless it ends at a peak, with the factor's columns as its axes.
template <class Heights, class Vec>
std::optional<Quadratic<Vec>> climb_and_whiten(const Heights& heights, Vec start,
                                               Triangular factor) {
  for (int round = 0; round < 8; ++round) {
    const Climb<Vec> top = climb(heights, start, factor, round == 0 ? 1 : 8);
    if (!top.fit.has_peak()) break;
    Departure departure{.to_mean = spans::filled(start.size(), 0)};
    look_across_axes(top.fit, heights, departure);
    if (!departure.shape) break;
    const Triangular& shape = *departure.shape;
    // This is 0 for the identity, and more for any other shape.
    const double change = shape.squared_norm() + shape.inverse().squared_norm() -
                          2 * static_cast<double>(start.size());
    if (top.has_arrived() && change < 0.1) return top.fit;
    start = top.fit.origin;
    factor = factor * shape;
  }
  return std::nullopt;
}

/// Looks three sds out along each axis, and along at least three random directions.
template <class Heights, class Vec>
Departure departure_from(const Quadratic<Vec>& fit, const Heights& heights, std::uint64_t seed) {
  constexpr double reach = 3;
  constexpr Index pairs_per_group = lane_count / 2;
  const Index d = fit.origin.size();
  const Index pairs = d == 1 ? 1 : (d + 2 + pairs_per_group) / pairs_per_group * pairs_per_group;
  const Vec sds = fit.sds();
  Stream<double> stream(seed, 0, 1, d);
  Eigen::MatrixX<typename Vec::Scalar> offsets(d, pairs);
  for (Index i = 0; i < pairs; ++i) {
    Vec direction = stream.normals(d);
    for (Index j = 0; j < d && i < d; ++j) direction[j] = j == i ? 1 : 0;
    offsets.col(i) = reach / direction.norm() * direction.cwiseProduct(sds);
  }
  const Vec f = heights_on_both_sides(heights, fit, offsets, false);
  if (!std::isfinite(f.sum())) return {infinity, infinity, Vec::Zero(d)};

  Departure result{0, 1, Eigen::VectorXd(d)};
  for (Index i = 0; i < pairs; ++i) {
    // A cubic term s z^3 / 6 moves the mean by s / 2, of which the slope has already taken s / 6.
    const double odd = (f[i] - f[pairs + i]) / 2 - fit.slope.dot(offsets.col(i));
    const double skewness = 6 * odd / (reach * (reach * reach - 1));
    if (i < d) result.to_mean[i] = skewness / 3 * sds[i];
    result.skewness = std::fmax(result.skewness, std::abs(skewness));
    const double fall = (2 * fit.height - f[i] - f[pairs + i]) / (reach * reach);
    result.tail_error =
        std::fmax(result.tail_error, fall > 0 ? std::fmax(fall, 1 / fall) : infinity);
  }
  return result;
}

}  // namespace hastings::detail
