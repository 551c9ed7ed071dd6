// Models with latent variables whose likelihoods are known exactly.
#pragma once

#include <array>
#include <cmath>
#include <hastings/diagnostics/convergence.hpp>
#include <hastings/math/densities.hpp>
#include <hastings/pseudo_marginal.hpp>
#include <numbers>
#include <optional>

namespace testing {

namespace hs = hastings;

inline double flat_prior(double /*theta*/) { return 0; }

/// X ~ N(theta, 1) and Y ~ N(X, 1) for each unit. The data are evenly spaced quantiles, so under a
/// flat prior the posterior is N(0.5, 2 / units).
struct RandomEffects {
  Eigen::VectorXd y;

  explicit RandomEffects(hs::Index units) : y(units) {
    for (hs::Index t = 0; t < units; ++t) {
      y[t] = mean + std::numbers::sqrt2 * hs::normal_quantile((t + 0.5) / units);
    }
  }

  static constexpr double mean = 0.5;
  [[nodiscard]] double sd() const { return std::sqrt(2.0 / y.size()); }

  [[nodiscard]] double log_likelihood(double theta) const {
    return hs::normal_lpdf(y, theta, std::numbers::sqrt2);
  }

  auto operator()(double theta, hs::Index t, const auto& u) const {
    return hs::std_normal_lpdf(y[t] - theta - u);
  }

  [[nodiscard]] auto posterior(std::optional<hs::Index> draws = {}) const {
    const auto weight = hs::vectorised(*this);
    return hs::Posterior{flat_prior, draws ? hs::ImportanceSampler{y.size(), weight, *draws}
                                           : hs::ImportanceSampler{y.size(), weight}};
  }
};

/// x[0] ~ N(0, 1), x[t] = a x[t - 1] + N(0, 1), y[t] = x[t] + N(0, 1).
struct Linear1 {
  double a;
  auto initial(auto u) const { return u; }
  auto transition(hs::Index /*t*/, auto x, auto u) const { return a * x + u; }
  auto log_observation(hs::Index /*t*/, auto x, double y) const {
    return hs::std_normal_lpdf(y - x);
  }

  [[nodiscard]] Eigen::Matrix<double, 1, 1> matrix() const {
    return Eigen::Matrix<double, 1, 1>(a);
  }
};

/// The same in two dimensions, with a on the diagonal and a^2 off it.
struct Linear2 {
  static constexpr int normals = 2;
  double a;
  auto initial(const auto& u) const { return std::array{u[0], u[1]}; }
  auto transition(hs::Index /*t*/, const auto& x, const auto& u) const {
    return std::array{a * (x[0] + a * x[1]) + u[0], a * (x[1] + a * x[0]) + u[1]};
  }
  auto log_observation(hs::Index /*t*/, const auto& x, const Eigen::VectorXd& y) const {
    return hs::std_normal_lpdf(y[0] - x[0]) + hs::std_normal_lpdf(y[1] - x[1]);
  }

  [[nodiscard]] Eigen::Matrix2d matrix() const { return Eigen::Matrix2d{{a, a * a}, {a * a, a}}; }
};

template <class Model>
inline const auto on_lanes = hs::vectorised([](double a) { return Model{a}; });

/// Times x dimensions of observations from such a model.
template <int K>
Eigen::Matrix<double, Eigen::Dynamic, K> simulate(const Eigen::Matrix<double, K, K>& A,
                                                  hs::Index times, std::uint64_t seed) {
  hs::Stream<double> stream(seed);
  Eigen::Matrix<double, Eigen::Dynamic, K> y(times, K);
  hs::Vector<double, K> x = hs::Vector<double, K>::Zero();
  for (hs::Index t = 0; t < times; ++t) {
    x = (A * x + stream.normals<K>(K)).eval();
    y.row(t) = x + stream.normals<K>(K);
  }
  return y;
}

struct Kalman {
  double log_likelihood = 0;
  Eigen::MatrixXd means;
};

/// The observation noise is independent, so each coordinate is an update of its own.
template <int K>
Kalman kalman(const Eigen::Matrix<double, K, K>& A, const Eigen::MatrixXd& y) {
  using Matrix = Eigen::Matrix<double, K, K>;
  Kalman result{0, Eigen::MatrixXd(y.rows(), K)};
  hs::Vector<double, K> mean = hs::Vector<double, K>::Zero();
  Matrix covariance = Matrix::Zero();
  for (hs::Index t = 0; t < y.rows(); ++t) {
    mean = (A * mean).eval();
    covariance = (A * covariance * A.transpose() + Matrix::Identity()).eval();
    for (int j = 0; j < K; ++j) {
      if (std::isnan(y(t, j))) continue;
      const double variance = covariance(j, j) + 1;
      result.log_likelihood += hs::normal_lpdf(y(t, j), mean[j], std::sqrt(variance));
      const hs::Vector<double, K> gain = covariance.col(j) / variance;
      mean += gain * (y(t, j) - mean[j]);
      covariance -= variance * gain * gain.transpose();
    }
    result.means.row(t) = mean;
  }
  return result;
}

inline double within_one(double a) { return hs::uniform_lpdf(a, -1, 1); }

struct KalmanMoments {
  double mean, sd;
};

/// Of `a` under that prior, by the midpoint rule.
template <class Model>
KalmanMoments kalman_posterior(const Eigen::MatrixXd& y) {
  const Eigen::ArrayXd a = Eigen::ArrayXd::LinSpaced(1000, -0.999, 0.999);
  const Eigen::ArrayXd logs =
      a.unaryExpr([&](double value) { return kalman(Model{value}.matrix(), y).log_likelihood; });
  const Eigen::ArrayXd weights = hs::exp(logs - hs::log_sum_exp(logs));
  const double mean = (weights * a).sum();
  return {mean, std::sqrt((weights * (a - mean).square()).sum())};
}

}  // namespace testing
