// Finds chains that never move although the others show that they should have.
#pragma once

#include <cmath>
#include <vector>

#include "hastings/diagnostics/sorted_draws.hpp"
#include "hastings/math/eigen.hpp"

namespace hastings::detail {

inline bool never_moves(const DrawsView& x, Index chain) {
  const double* draws = x.chain(chain);
  Index i = 1;
  while (i < x.rows() && draws[i] == draws[0]) ++i;
  return i == x.rows();
}

/// Whether a whole chain spent at `value` is beyond chance, going by the chains that move.
inline bool implausible_stay(const DrawsView& x, double value) {
  Index moving_chains = 0;
  Index moves = 0;
  Index visits = 0;
  Index arrivals = 0;
  Index departures = 0;
  for (Index chain = 0; chain < x.cols(); ++chain) {
    if (never_moves(x, chain)) continue;
    ++moving_chains;
    const double* draws = x.chain(chain);
    for (Index i = 1; i < x.rows(); ++i) {
      const Index moved = draws[i] != draws[i - 1] ? 1 : 0;
      moves += moved;
      visits += draws[i - 1] == value ? 1 : 0;
      departures += draws[i - 1] == value ? moved : 0;
      arrivals += draws[i] == value ? moved : 0;
    }
  }
  const Index steps = x.rows() - 1;
  // Minus the log probability of never leaving, at the rate seen in `trials` steps.
  const auto surprise = [steps](Index exits, Index trials) {
    return -static_cast<double>(steps) *
           std::log1p(-static_cast<double>(exits) / static_cast<double>(trials + 1));
  };
  if (arrivals == 0) return surprise(moves, moving_chains * steps) > 14;  // One in a million.
  // Chains come back to this value, so the quantity is discrete. Rare events come in clusters,
  // which calls for a wider margin, the more so when few chains saw any.
  return surprise(departures, visits) * static_cast<double>(moving_chains) >
         30 * static_cast<double>(x.cols());
}

/// The stuck chains among finite draws, in ascending order.
inline std::vector<Index> find_stuck_chains(const DrawsView& x) {
  std::vector<Index> stuck;
  double judged = not_a_number;
  bool implausible = false;
  for (Index chain = 0; chain < x.cols(); ++chain) {
    if (!never_moves(x, chain)) continue;
    const double value = *x.chain(chain);
    if (value != judged) implausible = implausible_stay(x, value);
    judged = value;
    if (implausible) stuck.push_back(chain);
  }
  return stuck;
}

}  // namespace hastings::detail
