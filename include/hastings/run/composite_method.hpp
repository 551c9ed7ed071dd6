// Makes `sample` bind the kernels that need it, and warm them up part by part.
#pragma once

#include <concepts>
#include <utility>

#include "hastings/adaptation/composite_warm_up.hpp"
#include "hastings/run/method.hpp"

namespace hastings::detail {

/// The Gaussian walk and the default have warm-ups of their own, and users' kernels need none.
template <class K>
concept NeedsBinding = !requires {
  Binder<K>::is_trivial;
}
&&!std::same_as<K, Metropolis<WalkAndJump>> && !std::same_as<K, Metropolis<RandomWalk>>;

template <class PointShape, class T, class K>
Fit run_bound(T& target, const Parameters& parameters, const K& kernel, const Options& options) {
  auto bound = bind_whole<PointShape>(kernel, parameters);
  bound.check_that_all_move(parameters);
  return Method<decltype(bound)>::template run<PointShape>(target, parameters, bound, options);
}

template <NeedsBinding K>
struct Method<K> {
  template <class T, class PointShape>
  static constexpr bool applies = true;

  template <class PointShape, class T>
  static Fit run(T& target, const Parameters& parameters, const K& kernel, const Options& options) {
    return run_bound<PointShape>(target, parameters, kernel, options);
  }
};

/// The default kernel moves discrete parameters by hops, as it does within a block.
template <>
struct Method<Metropolis<>> {
  template <class T, class PointShape>
  static constexpr bool applies = true;

  template <class PointShape, class T>
  static Fit run(T& target, const Parameters& parameters, const Metropolis<>& kernel,
                 const Options& options) {
    static_assert(!EstimatedPosterior<T>,
                  "an estimated likelihood needs the kernel hs::PseudoMarginal{proposal}");
    if constexpr (PointShape::is_constrained) {
      if (parameters.has_discrete())
        return run_bound<PointShape>(target, parameters, kernel, options);
    }
    return run_chains<PointShape>(target, parameters, kernel, options);
  }
};

}  // namespace hastings::detail
