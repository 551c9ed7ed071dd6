// Warm-up, for each kind of kernel. Each `Warmup<K>::run` moves the chains into the target's bulk,
// and returns the kernel that the kept draws come from, with nothing left to adapt.
#pragma once

#include <algorithm>
#include <optional>

#include "hastings/adaptation/budget.hpp"
#include "hastings/adaptation/scout.hpp"
#include "hastings/adaptation/tuner.hpp"
#include "hastings/adaptation/window.hpp"
#include "hastings/kernels/metropolis.hpp"
#include "hastings/proposals/random_walk.hpp"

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
    const Disagreement disagreement = window.disagreement();
    budget.note_mixing(disagreement.autocorrelation_time);
    if (disagreement.is_settled()) break;
  }
  return kernel;
}

template <class K>
struct Warmup {
  template <class Chains>
  static K run(const K& kernel, Chains& chains, WarmupBudget& budget) {
    return burn_in(kernel, chains, budget);
  }
};

template <>
struct Warmup<Metropolis<RandomWalk>> {
  template <class Chains>
  static Metropolis<RandomWalk> run(const Metropolis<RandomWalk>& kernel, Chains& chains,
                                    WarmupBudget& budget) {
    if (!kernel.proposal().is_given())
      return Metropolis(RandomWalk(tune(chains, budget, false).walk()));
    const Metropolis sized(kernel.proposal().for_dimension(chains.dimension()));
    Scout<Chains>(chains).run(budget);
    return burn_in(sized, chains, budget);
  }
};

template <>
struct Warmup<Metropolis<WalkAndJump>> {
  template <class Chains>
  static Metropolis<WalkAndJump> run(const Metropolis<WalkAndJump>& /*kernel*/, Chains& chains,
                                     WarmupBudget& budget) {
    return Metropolis(WalkAndJump(tune(chains, budget, true).moves()));
  }
};

}  // namespace hastings::detail
