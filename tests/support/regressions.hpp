// Simulated regressions with many rows, and their posteriors by Newton's method.
#pragma once

#include <cmath>
#include <cstdint>
#include <hastings/hastings.hpp>
#include <hastings/tall_data.hpp>

namespace testing {

enum class Family { normal, logistic, poisson };

struct Moments {
  Eigen::VectorXd mean;
  Eigen::VectorXd sd;

  /// The worst parameter's error: of a mean in sds, and of an sd as a share of it.
  [[nodiscard]] double mean_error(const Eigen::VectorXd& other) const {
    return (other - mean).cwiseQuotient(sd).cwiseAbs().maxCoeff();
  }
  [[nodiscard]] double sd_error(const Eigen::VectorXd& other) const {
    return (other - sd).cwiseQuotient(sd).cwiseAbs().maxCoeff();
  }
};

/// An intercept and correlated normal predictors, under N(0, 10^2) priors. Normal errors have sd 1.
struct Regression {
  using Index = hastings::Index;

  Family family;
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> X;
  Eigen::VectorXd y;
  Eigen::VectorXd truth;

  Regression(Family kind, Index n, Index d, std::uint64_t seed, double intercept = -1)
      : family(kind), X(n, d), y(n), truth(d) {
    for (Index j = 0; j < d; ++j) truth[j] = j == 0 ? intercept : (j % 2 == 1 ? 1.0 : -1.0) / j;
    hastings::Stream<double> stream(seed);
    for (Index i = 0; i < n; ++i) {
      const double shared = stream.normal();
      for (Index j = 0; j < d; ++j) X(i, j) = j == 0 ? 1 : 0.6 * shared + 0.8 * stream.normal();
      y[i] = outcome(mean_at(X.row(i).dot(truth)), stream);
    }
  }

  [[nodiscard]] Eigen::VectorXd start() const { return Eigen::VectorXd::Zero(X.cols()); }

  /// Up to a constant.
  template <class Coefficients>
  [[nodiscard]] auto row(const Coefficients& b, Index i) const -> typename Coefficients::Scalar {
    const auto eta = X.row(i).dot(b);
    if (family == Family::logistic) return y[i] * eta - hastings::log1p_exp(eta);
    return y[i] * eta - (family == Family::normal ? eta * eta / 2 : hastings::exp(eta));
  }

  [[nodiscard]] auto posterior() const {
    return hastings::Posterior{
        hastings::vectorised([](const auto& b) { return -b.squaredNorm() / 200; }),
        hastings::Rows{y.size(),
                       hastings::vectorised([this](const auto& b, Index i) { return row(b, i); })}};
  }

  /// Laplace's approximation from the exact derivatives, with the mean's correction for skew.
  /// What remains is of order 1 / n, and nothing for the normal family.
  [[nodiscard]] Moments exact() const {
    const Index d = X.cols();
    Eigen::VectorXd b = truth;
    Eigen::MatrixXd covariance;
    for (double step = 1; step > 0.01;) {
      Eigen::VectorXd gradient = -b / 100;
      Eigen::MatrixXd information = Eigen::MatrixXd::Identity(d, d) / 100;
      for (Index i = 0; i < y.size(); ++i) {
        const double mean = mean_at(X.row(i).dot(b));
        gradient += (y[i] - mean) * X.row(i).transpose();
        for (Index j = 0; j < d; ++j)
          information.col(j) += variance_at(mean) * X(i, j) * X.row(i).transpose();
      }
      covariance = inverse(information);
      const Eigen::VectorXd move = covariance.lazyProduct(gradient);
      b += move;
      step = move.dot(gradient);
    }
    Eigen::VectorXd pull = Eigen::VectorXd::Zero(d);
    Eigen::VectorXd x;
    for (Index i = 0; i < y.size() && family != Family::normal; ++i) {
      x = X.row(i).transpose();
      const double mean = mean_at(x.dot(b));
      const double third = variance_at(mean) * (family == Family::logistic ? 1 - 2 * mean : 1);
      pull -= third * x.dot(covariance.lazyProduct(x)) / 2 * x;
    }
    return {b + covariance.lazyProduct(pull), covariance.diagonal().cwiseSqrt()};
  }

 private:
  [[nodiscard]] double mean_at(double eta) const {
    if (family == Family::logistic) return hastings::inv_logit(eta);
    return family == Family::normal ? eta : std::exp(eta);
  }

  [[nodiscard]] double variance_at(double mean) const {
    if (family == Family::logistic) return mean * (1 - mean);
    return family == Family::normal ? 1 : mean;
  }

  double outcome(double mean, hastings::Stream<double>& stream) const {
    if (family == Family::normal) return mean + stream.normal();
    if (family == Family::logistic) return stream.uniform() < mean ? 1 : 0;
    double arrivals = 0;
    for (double time = stream.exponential(); time < mean; time += stream.exponential()) ++arrivals;
    return arrivals;
  }

  static Eigen::MatrixXd inverse(const Eigen::MatrixXd& information) {
    namespace detail = hastings::detail;
    Eigen::MatrixXd root = Eigen::MatrixXd::Identity(information.rows(), information.rows());
    detail::Triangular::from_lower(detail::cholesky(information).value()).solve_rows(root);
    return root.lazyProduct(root.transpose());
  }
};

}  // namespace testing
