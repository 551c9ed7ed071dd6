// Two checks that the draws are from the target whose evidence is asked for. Estimators that
// average over another model's draws are wrong, and their errors don't show it.
#pragma once

#include <algorithm>
#include <cmath>

#include "hastings/evidence/average.hpp"
#include "hastings/run/fit.hpp"

namespace hastings::detail {

/// How a target's log density differs from the one that a fit sampled.
struct Difference {
  /// At one of the points, and the most by which that varies among them.
  double constant = not_a_number;
  double variation = 0;
};

/// Scores the last point of each chain again. Rounding counts as no difference.
template <class Real = Lanes>
Difference difference_from(const LastPoints& last, const Integrand& target) {
  Eigen::MatrixXd rows(last.positions.cols(), last.positions.rows());
  if (rows.size() == 0) return {};
  for (Index c = 0; c < rows.rows(); ++c) {
    for (Index j = 0; j < rows.cols(); ++j) rows(c, j) = last.positions(j, c);
  }
  const Values now = at_rows(rows, target);
  const double constant = now[0] - last.log_densities(0);
  double variation = 0;
  double rounding = 0;
  for (Index c = 0; c < rows.rows(); ++c) {
    if (!std::isfinite(now[c])) return {not_a_number, infinity};
    variation = (std::max)(variation, std::abs(now[c] - last.log_densities(c) - constant));
    rounding =
        (std::max)(rounding, 1e-4 + 1e-11 * (std::abs(now[c]) + std::abs(last.log_densities(c))));
  }
  return {std::abs(constant) > rounding ? constant : 0, variation > rounding ? variation : 0};
}

/// log(target / g) at some draws, chain after chain, and at independent points from a density g.
struct LogRatios {
  Values at_draws;
  Index chains = 1;
  Values at_proposals;
};

/// If the draws are from the target, Metropolis-Hastings moves to g's points raise the ratio just
/// as often as they lower it. Returns the excess, in standard errors. It needs nothing but the
/// draws, and grows as the bias of an estimator does.
template <class Real = Lanes>
double imbalance(const LogRatios& ratios) {
  const auto& [at_draws, chains, at_proposals] = ratios;
  Values flows(at_draws.size());
  double traffic = 0;  // bounds the variance, even if the rare moves upwards were never seen
  for (std::size_t i = 0, k = 0; i < flows.size();
       ++i, k = k + 1 < at_proposals.size() ? k + 1 : 0) {
    const double rise = at_proposals[k] - at_draws[i];
    flows[i] = rise > 0 ? 1 : rise < 0 ? -std::exp(rise) : 0;
    traffic += std::abs(flows[i]) / static_cast<double>(flows.size());
  }
  const double reused = std::fmax(0, 1 / double(at_proposals.size()) - 1 / double(flows.size()));
  return mean_of(flows) / std::sqrt(traffic * (1 / effective_size(flows, chains) + reused));
}

template <class Real = Lanes>
void doubt_imbalance(LogEstimate& result, const LogRatios& ratios) {
  const double errors = std::abs(imbalance(ratios));
  if (!(errors > 5)) return;
  result.doubt("The draws don't follow this target, by ", fixed_text(errors, 1),
               " standard errors: they are from another model, or the chains have not mixed.");
}

}  // namespace hastings::detail
