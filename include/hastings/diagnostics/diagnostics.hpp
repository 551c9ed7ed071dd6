// R-hat, effective sample sizes, standard errors and quantiles of an iterations x chains matrix.
#pragma once

#include <concepts>
#include <stdexcept>

#include "hastings/diagnostics/statistics.hpp"
#include "hastings/math/eigen.hpp"
#include "hastings/math/message.hpp"

namespace hastings {

/// An Eigen matrix, array or expression of doubles, with a row per iteration and a column per
/// chain.
template <class T>
concept ChainMatrix = requires(const T& x) {
  { x.derived().rows() } -> std::convertible_to<Index>;
}
&&std::same_as<typename T::Scalar, double>;

namespace detail {

inline void check_probability(const char* function, double p) {
  if (!(p >= 0 && p <= 1)) {
    raise<std::invalid_argument>(
        {function, ": the probability must be between 0 and 1, but is ", p});
  }
}

}  // namespace detail

/// All the estimates and diagnostics below, for much less than the cost of asking for each.
template <ChainMatrix Draws>
Statistics statistics(const Draws& x) {
  return detail::StatisticsWorkspace{}(detail::contiguous(x));
}

/// Rank-normalised split R-hat: the larger of those of the draws and of their distances from the
/// median. NaN for constant or non-finite draws, or fewer than 4 per chain.
template <ChainMatrix Draws>
double rhat(const Draws& x) {
  return detail::StatisticsWorkspace{}.diagnose(detail::contiguous(x)).rhat();
}

/// The effective sample size of the rank-normalised draws. Like every ESS and MCSE, it is NaN for
/// constant or non-finite draws, or fewer than 12 per chain.
template <ChainMatrix Draws>
double ess_bulk(const Draws& x) {
  return detail::StatisticsWorkspace{}.diagnose(detail::contiguous(x)).ess_bulk();
}

/// The smaller effective sample size of the 5% and 95% quantiles. NaN also if ties leave no draw
/// above one of them.
template <ChainMatrix Draws>
double ess_tail(const Draws& x) {
  return detail::StatisticsWorkspace{}.diagnose(detail::contiguous(x)).ess_tail();
}

/// The effective sample size of the mean.
template <ChainMatrix Draws>
double ess_mean(const Draws& x) {
  return detail::StatisticsWorkspace{}.diagnose(detail::contiguous(x)).moments().ess_mean;
}

/// The Monte Carlo standard error of the mean.
template <ChainMatrix Draws>
double mcse_mean(const Draws& x) {
  return detail::StatisticsWorkspace{}.diagnose(detail::contiguous(x)).moments().mcse_mean;
}

/// The Monte Carlo standard error of the standard deviation.
template <ChainMatrix Draws>
double mcse_sd(const Draws& x) {
  return detail::StatisticsWorkspace{}.diagnose(detail::contiguous(x)).moments().mcse_sd;
}

/// The `p` quantile of all draws, interpolated as R and NumPy do by default. NaN if there are none
/// or one is not finite. Throws unless 0 <= p <= 1.
template <ChainMatrix Draws>
double quantile(const Draws& x, double p) {
  detail::check_probability("quantile", p);
  return detail::StatisticsWorkspace{}.diagnose(detail::contiguous(x)).quantile(p);
}

/// The Monte Carlo standard error of the `p` quantile. Throws unless 0 <= p <= 1.
template <ChainMatrix Draws>
double mcse_quantile(const Draws& x, double p) {
  detail::check_probability("mcse_quantile", p);
  const auto view = detail::contiguous(x);
  detail::StatisticsWorkspace workspace;
  detail::Diagnosis diagnosis = workspace.diagnose(view);
  return diagnosis.mcse_quantile(p, diagnosis.ess_quantile(p));
}

}  // namespace hastings
