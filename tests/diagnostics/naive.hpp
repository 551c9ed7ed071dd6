// The diagnostics written straight from their definitions, as a reference for the fast ones.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <hastings/math/eigen.hpp>
#include <hastings/math/normal_quantile.hpp>

#include "diagnostics/chains.hpp"

namespace testing::naive {

using Eigen::Index;
using Eigen::MatrixXd;

inline std::vector<double> sorted(const MatrixXd& x) {
  std::vector<double> values(x.data(), x.data() + x.size());
  std::sort(values.begin(), values.end());
  return values;
}

inline double quantile(const MatrixXd& x, double p) {
  const std::vector<double> values = sorted(x);
  const volatile double offset = static_cast<double>(x.size() - 1) * p;
  const double h = 1 + offset;
  const double a = values[static_cast<std::size_t>(std::floor(h)) - 1];
  const double b = values[static_cast<std::size_t>(std::ceil(h)) - 1];
  const double g = h - std::floor(h);
  return a == b ? a : (1 - g) * a + g * b;
}

inline MatrixXd split(const MatrixXd& x) {
  const Index n = x.rows() / 2;
  MatrixXd halves(n, 2 * x.cols());
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index i = 0; i < n; ++i) {
      halves(i, 2 * j) = x(i, j);
      halves(i, 2 * j + 1) = x(x.rows() - n + i, j);
    }
  }
  return halves;
}

inline MatrixXd scores(const MatrixXd& x) {
  const std::vector<double> values = sorted(x);
  return mapped(x, [&](double value) {
    const auto [first, last] = std::equal_range(values.begin(), values.end(), value);
    const double rank =
        static_cast<double>(first - values.begin() + (last - values.begin()) + 1) / 2;
    return hastings::normal_quantile((rank - 0.375) / (static_cast<double>(x.size()) + 0.25));
  });
}

/// Autocovariances averaged over the columns, and the variance of the columns' means.
struct Moments {
  explicit Moments(const MatrixXd& x) : centred(x), n(static_cast<double>(x.rows())) {
    const auto m = static_cast<double>(x.cols());
    const double grand_mean = x.mean();
    for (Index j = 0; j < x.cols(); ++j) {
      const double mean = x.col(j).mean();
      between += (mean - grand_mean) * (mean - grand_mean) / (m - 1);
      for (Index i = 0; i < x.rows(); ++i) centred(i, j) -= mean;
    }
    within = autocovariance(0) * n / (n - 1);
  }

  double autocovariance(Index lag) const {
    double sum = 0;
    for (Index j = 0; j < centred.cols(); ++j) {
      const double* y = centred.col(j).data();
      for (Index i = 0; i + lag < centred.rows(); ++i) sum += y[i] * y[i + lag];
    }
    return sum / static_cast<double>(centred.size());
  }

  MatrixXd centred;
  double n;
  double between = 0;
  double within = 0;
};

inline bool constant(const MatrixXd& x) { return x.minCoeff() == x.maxCoeff(); }

inline double basic_rhat(const MatrixXd& x) {
  if (constant(x)) return hastings::not_a_number;
  const Moments m(x);
  return std::sqrt((m.n * m.between / m.within + m.n - 1) / m.n);
}

inline double rhat(const MatrixXd& x) {
  const double median = quantile(x, 0.5);
  const MatrixXd folded = mapped(x, [&](double value) { return std::abs(value - median); });
  return std::fmax(basic_rhat(scores(split(x))), basic_rhat(scores(split(folded))));
}

inline double ess(const MatrixXd& x) {
  if (constant(x)) return hastings::not_a_number;
  const Moments m(x);
  const double variance = m.autocovariance(0) + m.between;
  const auto rho = [&](Index t) {
    return t == 0 ? 1 : 1 - (m.within - m.autocovariance(t)) / variance;
  };
  Index t = 0;
  double tau = -1;
  double pair = rho(0) + rho(1);
  double smallest = pair;
  while (pair > 0 && t < x.rows() - 5) {
    smallest = (std::min)(smallest, pair);
    tau += 2 * smallest;
    t += 2;
    pair = rho(t) + rho(t + 1);
  }
  if (rho(t) > 0 || pair >= 0) tau += rho(t);
  const auto size = static_cast<double>(x.size());
  return size / (std::max)(tau, 1 / std::log10(size));
}

inline double ess_quantile(const MatrixXd& x, double p) {
  const double cut = quantile(x, p);
  return ess(split(mapped(x, [&](double value) { return value <= cut ? 1.0 : 0.0; })));
}

}  // namespace testing::naive
