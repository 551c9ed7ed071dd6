// The stages of a run, and the places where a kind of kernel or of likelihood can differ.
#pragma once

#include <type_traits>

#include "hastings/adaptation/warm_up.hpp"
#include "hastings/model/target.hpp"
#include "hastings/run/runner.hpp"

namespace hastings::detail {

/// What a target gets where the caller names nothing.
template <class T>
struct Defaults {
  using Kernel = Metropolis<>;
  static constexpr Index chains = lane_count;
};

/// Seeds and starts the chains, warms them up, and samples with the frozen kernel.
template <class PointShape, class T, class K>
Fit run_chains(T& target, const Parameters& parameters, const K& kernel, const Options& options) {
  Plan plan(options, parameters.size(), Defaults<std::remove_const_t<T>>::chains);
  const Archive settings = settings_of(kernel);
  const RunSetup setup{options, plan, parameters, settings, shards_of(target)};
  return supervise(setup, [&](Supervisor& supervisor) {
    check_derived(parameters, options.derived);
    Chains<T, PointShape, runs_on_lanes<std::remove_const_t<T>> && WorksOnLanes<K>> chains(
        target, supervisor.parameters(), plan);
    // A run that was saved after its warm-up loads the frozen kernel over an untuned one.
    WarmupBudget budget(plan.warmup, warmup_cap(chains.dimension(), chains.size()));
    if (!supervisor.saved_state().empty()) budget = WarmupBudget::skipped();
    KernelSampler sampler(Warmup<K>::run(kernel, chains, budget), chains);
    return Runner(sampler, supervisor, budget).run();
  });
}

/// How `sample` uses a kernel. One that does more than run chains on the target specialises this.
template <class K>
struct Method {
  template <class T, class PointShape>
  static constexpr bool applies = Kernel<K, Scorer<T, double, PointShape>>;

  template <class PointShape, class T>
  static Fit run(T& target, const Parameters& parameters, const K& kernel, const Options& options) {
    static_assert(!EstimatedPosterior<T>,
                  "an estimated likelihood needs the kernel hs::PseudoMarginal{proposal}");
    return run_chains<PointShape>(target, parameters, kernel, options);
  }
};

}  // namespace hastings::detail
