// Where the rungs of a tempering ladder go.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "hastings/kernels/tempering.hpp"

namespace hastings::detail {

/// A first guess: 0, and then a geometric ladder from the power at which the likelihood begins to
/// matter. `deficit` is how far the log likelihood under the prior lies below that at the power 1.
inline std::vector<double> first_ladder(double deficit, Index dimension) {
  const double span = std::log(std::clamp(deficit, 2.0, 1e250));
  const auto gaps = static_cast<int>(
      std::clamp(span * std::sqrt(static_cast<double>(dimension)) / 1.5, 3.0, max_rungs / 4.0));
  std::vector<double> betas{0};
  for (int k = gaps; k >= 0; --k) betas.push_back(std::exp(-span * k / gaps));
  return betas;
}

/// A ladder whose gaps should all reject about two swaps in five, given the rates of the last one.
template <class Rates>
std::vector<double> respaced(const std::vector<double>& betas, const Rates& rejection_rates) {
  // A rate saturates as its gap grows. This undoes that, nearly exactly for a Gaussian.
  const Rates lengths = rejection_rates.unaryExpr(
      [](double rate) { return 1e-6 + 0.85 * std::atanh(std::fmin(rate, 0.999)); });
  const double total = lengths.sum();
  const auto gaps = static_cast<int>(std::clamp(std::ceil(total / 0.38), 2.0, max_rungs - 1.0));
  std::vector<double> result{0};
  Index gap = 0;
  double passed = 0;
  for (int k = 1; k < gaps; ++k) {
    const double wanted = total * k / gaps;
    while (gap + 1 < lengths.size() && passed + lengths[gap] < wanted) passed += lengths[gap++];
    const double share = (wanted - passed) / lengths[gap];
    const double low = betas[static_cast<std::size_t>(gap)];
    const double high = betas[static_cast<std::size_t>(gap + 1)];
    const double beta = low > 0 ? low * std::pow(high / low, share) : high * share;
    if (beta > result.back() && beta < 1) result.push_back(beta);
  }
  result.push_back(1);
  return result;
}

/// The rung of `betas` that is most like a new one. Only 0 is like 0.
inline std::size_t nearest_rung(const std::vector<double>& betas, double beta) {
  if (beta == 0) return 0;
  const auto above = std::lower_bound(betas.begin(), betas.end(), beta);
  const bool is_below_nearer = above != betas.begin() && *(above - 1) / beta > beta / *above;
  return static_cast<std::size_t>(above - betas.begin()) - (is_below_nearer ? 1 : 0);
}

}  // namespace hastings::detail
