// Warm-up, for each kind of kernel. Each overload moves the chains into the target's bulk, and
// returns the kernel that the kept draws come from, with nothing left to adapt.
#pragma once

#include <algorithm>
#include <optional>

#include "hastings/adaptation/budget.hpp"
#include "hastings/adaptation/scout.hpp"
#include "hastings/adaptation/tuner.hpp"
#include "hastings/adaptation/window.hpp"
#include "hastings/kernels/metropolis.hpp"

namespace hastings::detail {

/// The most steps per chain that warm-up takes unless it is given a length.
inline Index warmup_cap(Index dimension, Index chains) {
  return (50'000 + 2'000 * dimension) * few_chains_factor(chains);
}

/// A kernel with nothing to tune is only run until its chains agree.
template <class K, class Chains>
K burn_in(const K& kernel, Chains& chains, WarmupBudget& budget) {
  for (Index wanted = 128 * few_chains_factor(chains.size()); budget.left() > 0; wanted *= 2) {
    const Index steps = budget.take_window(budget.is_given() ? budget.left() / 2 + 1 : wanted);
    Window window(chains.dimension(), chains.size(), steps, 1024);
    chains.for_each_group([&](auto& group) {
      auto state = kernel.init(group.scorer, group.point);
      window.record(chains, group, state.current,
                    [&] { kernel.step(group.scorer, state, group.stream); });
    });
    if (window.disagreement().is_settled()) break;
  }
  return kernel;
}

template <class K, class Chains>
K warm_up(const K& kernel, Chains& chains, WarmupBudget& budget) {
  return burn_in(kernel, chains, budget);
}

inline RandomWalk walk_of(const Tuning& tuning) {
  return RandomWalk(tuning.factor.scaled(tuning.walk_scale()));
}

template <class Chains>
Metropolis<RandomWalk> warm_up(const Metropolis<RandomWalk>& kernel, Chains& chains,
                               WarmupBudget& budget) {
  if (!kernel.proposal().is_given()) return Metropolis(walk_of(tune(chains, budget, false)));
  const Metropolis sized(kernel.proposal().for_dimension(chains.dimension()));
  Scout<Chains>(chains).run(budget);
  return burn_in(sized, chains, budget);
}

template <class Chains>
Metropolis<WalkAndJump> warm_up(const Metropolis<WalkAndJump>& /*kernel*/, Chains& chains,
                                WarmupBudget& budget) {
  const Tuning tuning = tune(chains, budget, true);
  return Metropolis(
      WalkAndJump(walk_of(tuning), tuning.jump.value_or(StudentJump()), tuning.jump_share()));
}

}  // namespace hastings::detail
