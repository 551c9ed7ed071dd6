// Models of many sizes and kinds, in plain Eigen. The hand-written loop and hastings' plain path
// call the very same code.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <string>

namespace wide {

struct Walk {
  double sd;
  long transitions;
};

inline constexpr Walk well_walk{1.5, 1 << 22};
inline constexpr Walk ring_walk{0.9, 1 << 21};
inline constexpr Walk scales_walk{0.25, 1 << 19};
inline Walk lattice_walk(long d) { return {1.2 / std::sqrt(double(d)), (1 << 24) / d}; }
inline Walk data_walk(long rows) { return {0.6 / std::sqrt(double(rows)), (1 << 25) / rows}; }

/// A double well in one dimension.
inline constexpr auto well = [](const auto& x) { return -(x * x - 1) * (x * x - 1); };

/// A shell in three.
inline constexpr auto ring = [](const auto& x) {
  const auto off = x.squaredNorm() - 4;
  return -off * off / 8;
};

/// A chain of coupled quartic oscillators.
inline constexpr auto lattice = [](const auto& x) {
  const Eigen::Index n = x.size() - 1;
  return -(x.head(n) - x.tail(n)).squaredNorm() / 2 - x.cwiseProduct(x).squaredNorm();
};

/// Twenty positive parameters.
inline constexpr auto scales = [](const auto& x) { return 4 * x.sum() - 2 * x.squaredNorm(); };

/// Evenly spread numbers in (-1, 1), which stand in for random data.
inline double scatter(double i) { return 2 * std::fmod(0.5 + i * i * 0.7548776662, 1.0) - 1; }

/// Weibull times with a covariate and censoring. The shape p[0] is positive.
struct Survival {
  Eigen::ArrayXd log_time, dose, died;

  explicit Survival(long rows) : log_time(rows), dose(rows), died(rows) {
    for (long i = 0; i < rows; ++i) {
      dose[i] = scatter(double(i));
      const double time = -std::log(0.5 + 0.499 * scatter(double(i + rows)));
      died[i] = time < 2 ? 1 : 0;
      log_time[i] = std::log(std::fmin(time, 2.0));
    }
  }

  double operator()(const auto& p) const {
    const auto log_hazard = p[0] * log_time + p[1] + p[2] * dose;
    return (died * (std::log(p[0]) + log_hazard) - log_hazard.exp()).sum();
  }
};

/// A Poisson regression with twelve coefficients, and counts below `limit`.
struct Counts {
  Eigen::Matrix<double, Eigen::Dynamic, 12> X;
  Eigen::VectorXd y;
  mutable Eigen::VectorXd eta;

  explicit Counts(long rows, double limit = 3) : X(rows, 12), y(rows), eta(rows) {
    for (long i = 0; i < X.size(); ++i) X(i) = i < rows ? 1 : scatter(double(i));
    for (long i = 0; i < rows; ++i) y[i] = std::floor(limit / 2 * (1 + scatter(double(i))));
  }

  double operator()(const auto& b) const {
    eta.noalias() = X.lazyProduct(b.template head<12>());
    return y.dot(eta) - eta.array().exp().sum();
  }
};

inline constexpr double large_count = 1500;

/// A linear regression with four coefficients, and noise of sd 1.
struct Linear {
  Eigen::Matrix<double, Eigen::Dynamic, 4> X;
  Eigen::VectorXd y;

  explicit Linear(long rows) : X(rows, 4), y(rows) {
    for (long i = 0; i < X.size(); ++i) X(i) = i < rows ? 1 : scatter(double(i));
    for (long i = 0; i < rows; ++i) y[i] = scatter(double(i));
  }

  double operator()(const auto& b) const { return -(y - X.lazyProduct(b)).squaredNorm() / 2; }
};

}  // namespace wide
