// Averages of terms that are given as logs, with errors that allow for autocorrelation.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hastings/diagnostics/pareto.hpp"
#include "hastings/diagnostics/split_chains.hpp"
#include "hastings/evidence/integrand.hpp"
#include "hastings/evidence/result.hpp"
#include "hastings/math/elementary.hpp"

namespace hastings::detail {

/// In place of a number of chains, for terms that are independent.
inline constexpr Index independent = 0;

/// Loads the half chains of `function(value)`, for values that come chain after chain.
template <class Function>
void load_halves(SplitChains& halves, const double* values, Index size, Index chains,
                 const Function& function) {
  const Index length = size / chains;
  halves.assign(length / 2, 2 * chains, [&](Index half, double* out) {
    const double* first = values + half / 2 * length + half % 2 * (length - length / 2);
    std::transform(first, first + length / 2, out, function);
  });
}

/// The ESS of the mean, but no more than the number of values, which is what equal ones get.
template <class Real = Lanes>
double effective_size(const double* values, Index size, Index chains) {
  if (chains == independent) return static_cast<double>(size);
  SplitChains halves;
  load_halves(halves, values, size, chains, [](double x) { return x; });
  return std::fmin(halves.ess(), static_cast<double>(size));
}

template <class Real = Lanes>
double effective_size(const Values& values, Index chains) {
  return effective_size(values.data(), std::ssize(values), chains);
}

/// Eigen would sum in an order that depends on the vector's address, and so differ between runs.
inline double mean_of(const Values& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

template <class Real = Lanes>
double largest_of(const Values& values) {
  return *std::max_element(values.begin(), values.end());
}

template <class Real = Lanes>
Eigen::VectorXd as_vector(const Values& values) {
  Eigen::VectorXd result(values.size());
  std::copy(values.begin(), values.end(), result.data());
  return result;
}

/// exp(logs - shift), in which -infinity gives exactly 0.
template <class Real = Lanes>
Values shifted_exp(Values logs, double shift) {
  const Index size = std::ssize(logs);
  logs.resize(size + lane_count);
  return by_blocks(size, [&](Index first, int /*count*/) {
    return hastings::exp(Lanes::load(logs.data() + first) - shift);
  });
}

/// The standard error of the log of the terms' mean.
template <class Real = Lanes>
double relative_error(const Values& terms, Index chains) {
  const double variance = variance_of(terms.data(), std::ssize(terms));
  const double ess = effective_size(terms, chains);
  // The error is itself uncertain by about this share, which would make intervals cover too little.
  const double margin = chains == independent ? 1 : 1 + 1 / std::sqrt(ess);
  return margin * std::sqrt(variance / ess) / mean_of(terms);
}

/// The log of the mean of exp(logs), with its error and the terms' Pareto k.
template <class Real = Lanes>
LogEstimate log_average(const Values& logs, Index chains, double efficiency) {
  const double largest = largest_of(logs);
  const Values terms = shifted_exp(logs, largest);
  return {.value = largest + std::log(mean_of(terms)),
          .error = relative_error(terms, chains),
          .pareto_k = pareto_k_of(logs, efficiency)};
}

/// Doubts an average of `logs` that rests on a few of them. Pareto k knows no scale, so it is
/// heeded only if the largest term stands well above the mean.
template <class Real = Lanes>
void doubt_heavy_tail(LogEstimate& average, const Values& logs, double limit, const char* advice) {
  const bool stands_out = largest_of(logs) - average.value > std::log(10.0);
  if (stands_out && !(average.pareto_k < limit)) {
    average.doubt("Pareto k is ", fixed_text(average.pareto_k, 2), ", not below ", limit,
                  ": rare terms carry the average. ", advice);
  } else if (average.error > largest_trusted_error) {
    average.doubt("The standard error is above ", largest_trusted_error,
                  ": a few terms carry the average. ", advice);
  }
}

}  // namespace hastings::detail
