// Makes `sample` run the kernels that keep several points for each chain.
#pragma once

#include <exception>
#include <type_traits>

#include "hastings/adaptation/ensemble_warm_up.hpp"
#include "hastings/adaptation/tempering_warm_up.hpp"
#include "hastings/run/composite_method.hpp"

namespace hastings::detail {

template <class K>
struct Method<Tempering<K>> {
  template <class T, class PointShape>
  static constexpr bool applies = true;

  template <class PointShape, class T>
  static Fit run(T& target, const Parameters& parameters, const Tempering<K>& tempering,
                 const Options& options) {
    constexpr bool is_exact = ExactPosterior<std::remove_const_t<T>, PointShape>;
    static_assert(is_exact,
                  "hs::Tempering needs an hs::Posterior{log_prior, likelihood} with an exact "
                  "likelihood, since it tempers only that");
    if constexpr (is_exact) {
      auto bound = bind_whole<PointShape, true>(tempering.kernel(), parameters);
      bound.check_that_all_move(parameters);
      Tempered<T> tempered{&target};
      const BoundTempering<decltype(bound.kernel)> kernel{std::move(bound), tempering.ladder(),
                                                          &parameters};
      return run_chains<PointShape>(tempered, parameters, kernel, options);
    } else {
      std::terminate();
    }
  }
};

inline void check_room_for_walkers(Index walkers, const Parameters& parameters,
                                   const Options& options) {
  // Two copies of each walker, in free coordinates and on the natural scale, in whole groups.
  const double chains = options.chains.value_or(lane_count);
  const double bytes = 32 * static_cast<double>(walkers) *
                       static_cast<double>(parameters.size() + 1) * (chains + lane_count);
  if (!(bytes > options.max_bytes)) return;
  fail(chains, " ensembles of ", walkers, " walkers need up to ", bytes,
       " bytes, and max_bytes is ", double{options.max_bytes},
       ". Ask for fewer walkers or chains, or raise max_bytes");
}

template <class Move, class... More>
struct Method<Ensemble<Move, More...>> {
  template <class T, class PointShape>
  static constexpr bool applies = true;

  template <class PointShape, class T>
  static Fit run(T& target, const Parameters& parameters, const Ensemble<Move, More...>& ensemble,
                 const Options& options) {
    static_assert(!EstimatedPosterior<T>, "hs::Ensemble needs an exact likelihood");
    const BoundEnsemble<Move, More...> bound(ensemble, parameters);
    check_room_for_walkers(bound.kernel.count, parameters, options);
    WithWalkers<T> with_walkers{&target};
    return run_chains<PointShape>(with_walkers, parameters, bound, options);
  }
};

}  // namespace hastings::detail
