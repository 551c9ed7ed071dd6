// Compares draws with exact answers, in Monte Carlo standard errors.
#pragma once

#include <cmath>
#include <functional>

#include "hastings/hastings.hpp"
#include "support/catch.hpp"

namespace testing {

/// Plain targets share these two types, so that the sampler is compiled once for each.
using ScalarDensity = std::function<double(double)>;
using Density = std::function<double(const Eigen::VectorXd&)>;

/// Checks that the mean of an iterations x chains array is within 4 MCSE of `exact`, and that the
/// MCSE is at most `precision`, without which a poor sampler would pass.
template <class Draws>
void check_mean(const Draws& draws, double exact, double precision) {
  Eigen::MatrixXd values;
  values = draws.template cast<double>();
  const double mean = values.mean();
  const double mcse = hastings::mcse_mean(values);
  CAPTURE(mean, exact, mcse);
  CHECK(std::abs(mean - exact) <= 4 * mcse);
  CHECK(mcse <= precision);
}

/// Checks that a fit has converged, with this mean and sd in row `j`.
inline void check_moments(const hastings::Fit& fit, hastings::Index j, double mean, double sd) {
  const hastings::SummaryRow row = fit.summary()[j];
  CAPTURE(row.name, row.mean, mean, row.mcse_mean, row.sd, sd, row.mcse_sd);
  CHECK(fit.converged());
  CHECK(std::abs(row.mean - mean) <= 4 * row.mcse_mean);
  CHECK(std::abs(row.sd - sd) <= 4 * row.mcse_sd);
}

inline std::string all_warnings(const hastings::Fit& fit) {
  std::string text;
  for (const std::string& warning : fit.warnings()) text += warning + "\n";
  return text;
}

}  // namespace testing
