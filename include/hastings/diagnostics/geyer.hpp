// The effective sample size from lag sums, however those are computed.
#pragma once

#include <algorithm>
#include <cmath>

#include "hastings/math/eigen.hpp"

namespace hastings::detail {

/// The shortest chains with an R-hat: each half needs a variance.
inline constexpr Index min_rhat_length = 4;

/// The shortest chains with an ESS: below this, Geyer's sum holds no autocorrelation at all.
inline constexpr Index min_ess_length = 12;

/// The variation within and between half chains.
struct Spread {
  Index length = 0;
  Index halves = 0;
  double squares = 0;  ///< The sum of squared distances from each half's own mean.
  double between = 0;  ///< The variance of those means.

  double within() const { return squares / static_cast<double>(halves * (length - 1)); }
};

/// The sample variance, which is exactly 0 for equal values.
inline double variance_of(const double* values, Index count) {
  double mean = 0;
  for (Index i = 0; i < count; ++i) mean += values[i] - values[0];
  mean = values[0] + mean / static_cast<double>(count);
  double squares = 0;
  for (Index i = 0; i < count; ++i) squares += (values[i] - mean) * (values[i] - mean);
  return squares / static_cast<double>(count - 1);
}

/// Geyer's initial monotone sequence, with the refinements of Vehtari et al. (2021). `pair_sum(t)`
/// adds the centred products at lags t and t + 1, and is asked for t = 0, 2, 4, ... in turn;
/// `lag_sum(t)` gives those at the last t alone. NaN if all values are equal, or a sum is NaN.
template <class PairSum, class LagSum>
double geyer_ess(const Spread& spread, const PairSum& pair_sum, const LagSum& lag_sum) {
  const auto size = static_cast<double>(spread.length * spread.halves);
  const double variance = spread.squares / size + spread.between;
  if (variance == 0) return not_a_number;
  // The autocorrelation at a lag is offset + slope * (that lag's sum).
  const double offset = 1 - spread.within() / variance;
  const double slope = 1 / (size * variance);

  double time = -1;
  double ceiling = infinity;
  for (Index lag = 0;; lag += 2) {
    double pair = 2 * offset + slope * pair_sum(lag);
    if (std::isnan(pair)) return not_a_number;
    if (lag == 0) pair += 1 - (offset + slope * spread.squares);  // Lag 0 counts as exactly 1.
    if (pair <= 0 || lag >= spread.length - 5) {
      const double last = lag == 0 ? 1 : offset + slope * lag_sum(lag);
      if (last > 0 || pair >= 0) time += last;
      return size / (std::max)(time, 1 / std::log10(size));
    }
    ceiling = (std::min)(ceiling, pair);
    time += 2 * ceiling;
  }
}

}  // namespace hastings::detail
