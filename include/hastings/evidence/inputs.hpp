// What the evidence estimators take, beside a target and a fit.
#pragma once

#include <cstdint>
#include <optional>

#include "hastings/model/parameters.hpp"
#include "hastings/run/options.hpp"

namespace hastings {

struct EvidenceOptions {
  /// The log of the prior's integral over the parameters' range: 0 if the prior is normalised.
  /// Unset: it is computed.
  std::optional<double> log_prior_integral = {};
  /// How many new points to try the target at. Unset: as many as the draws that are averaged, or
  /// for importance sampling, as many as its error needs.
  std::optional<Amount> proposals = {};
  /// Whether bridge sampling removes the posterior's skew (warp-3), for twice the evaluations.
  bool warp = true;
  /// Unset: the fit's seed, or for external draws a hash of them.
  std::optional<std::uint64_t> seed = {};
};

/// Posterior draws from another sampler, without warm-up. They can stand in for a fit.
struct ExternalDraws {
  /// One column for each parameter, on the natural scale, and chain after chain.
  Eigen::MatrixXd draws = {};
  Amount chains = 1;
  /// At each draw, the log likelihood plus the normalised log prior, with every constant and no
  /// Jacobian. It is read only by calls that are given no target.
  Eigen::VectorXd log_density = {};
  /// At each draw, for a harmonic mean that is given no target.
  Eigen::VectorXd log_likelihood = {};
  /// The names and constraints of the columns; the starts are not used. Empty: no constraints.
  Parameters parameters = {};
};

}  // namespace hastings
