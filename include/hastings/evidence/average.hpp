// Averages of terms that are given as logs, with errors that allow for autocorrelation.
#pragma once

#include <algorithm>
#include <cmath>

#include "hastings/diagnostics/pareto.hpp"
#include "hastings/diagnostics/split_chains.hpp"
#include "hastings/evidence/integrand.hpp"
#include "hastings/evidence/result.hpp"
#include "hastings/math/elementary.hpp"

namespace hastings::detail {

/// In place of a number of chains, for terms that are independent.
inline constexpr Index independent = 0;

/// Beyond this error in log Z, a few terms carry the average and the error is itself a guess.
inline constexpr double largest_trusted_error = 0.25;

struct Mixing {
  double rhat;
  double ess;
};

/// The split R-hat and ESS of values that come chain after chain. Ranks would cost as much as the
/// rest of an estimator. Equal values count as independent.
inline Mixing mixing_of(const double* values, Index size, Index chains) {
  if (chains == independent) return {1, static_cast<double>(size)};
  const Index length = size / chains;
  SplitChains halves;
  halves.assign(length / 2, 2 * chains, [&](Index half, double* out) {
    std::copy_n(values + half / 2 * length + half % 2 * (length - length / 2), length / 2, out);
  });
  return {halves.rhat(), std::fmin(halves.ess(), static_cast<double>(size))};
}

inline Mixing mixing_of(const Values& values, Index chains) {
  return mixing_of(values.data(), std::ssize(values), chains);
}

inline Eigen::Map<const Eigen::ArrayXd> as_array(const Values& values) {
  return {values.data(), std::ssize(values)};
}

/// exp(logs - shift), in which -infinity gives exactly 0.
inline Values shifted_exp(Values logs, double shift) {
  const Index size = std::ssize(logs);
  logs.resize(size + lane_count);
  return by_blocks(size, [&](Index first, int /*count*/) {
    return hastings::exp(Lanes::load(logs.data() + first) - shift);
  });
}

/// The standard error of the log of the terms' mean.
inline double relative_error(const Values& terms, Index chains) {
  const double variance = variance_of(terms.data(), std::ssize(terms));
  return std::sqrt(variance / mixing_of(terms, chains).ess) / as_array(terms).mean();
}

/// The log of the mean of exp(logs), with its error and the terms' Pareto k.
inline LogEstimate log_average(const Values& logs, Index chains, double efficiency) {
  const double largest = as_array(logs).maxCoeff();
  const Values terms = shifted_exp(logs, largest);
  return {.value = largest + std::log(as_array(terms).mean()),
          .error = relative_error(terms, chains),
          .pareto_k = pareto_k_of(logs, efficiency)};
}

/// Doubts an average of `logs` that rests on a few of them. Pareto k knows no scale, so it is
/// heeded only if the largest term stands well above the mean.
inline void doubt_heavy_tail(LogEstimate& average, const Values& logs, double limit,
                             const char* advice) {
  const bool stands_out = as_array(logs).maxCoeff() - average.value > std::log(10.0);
  if (stands_out && !(average.pareto_k < limit)) {
    average.doubt("Pareto k is ", fixed_text(average.pareto_k, 2), ", not below ", limit,
                  ": rare terms carry the average. ", advice);
  } else if (average.error > largest_trusted_error) {
    average.doubt("The standard error is above ", largest_trusted_error,
                  ": a few terms carry the average. ", advice);
  }
}

}  // namespace hastings::detail
