// Makes `sample` pair estimated likelihoods with the pseudo-marginal kernel.
#pragma once

#include <exception>

#include "hastings/adaptation/pseudo_marginal_warm_up.hpp"
#include "hastings/run/method.hpp"

namespace hastings::detail {

/// Lanes run across an estimate's draws, so more chains would only cost more.
template <EstimatedPosterior T>
struct Defaults<T> {
  using Kernel = PseudoMarginal<>;
  static constexpr Index chains = 4;
};

template <class P, class Move>
struct Method<PseudoMarginal<P, Move>> {
  template <class T, class PointShape>
  static constexpr bool applies = true;

  template <class PointShape, class T>
  static Fit run(T& target, const Parameters& parameters, const PseudoMarginal<P, Move>& kernel,
                 const Options& options) {
    static_assert(EstimatedPosterior<T>,
                  "hs::PseudoMarginal needs an hs::Posterior whose likelihood is an Estimator, "
                  "ImportanceSampler, ParticleFilter or Abc");
    if constexpr (EstimatedPosterior<T>) {
      return run_chains<PointShape>(target, parameters, kernel, options);
    } else {
      std::terminate();
    }
  }
};

}  // namespace hastings::detail
