// What a kernel is, and the accept rule that every kernel shares.
#pragma once

#include <concepts>
#include <utility>

#include "hastings/math/commit.hpp"
#include "hastings/math/stream.hpp"
#include "hastings/model/scorer.hpp"

namespace hastings {

/// What one transition reports.
template <RealType Real>
struct Step {
  /// Must hold wherever the chain moved, since only those draws are stored anew.
  MaskOf<Real> accepted;
  Real log_ratio = 0.0;
};

/// The state that `kernel.init(scorer, point)` returns.
template <class K, class S>
using StateOf = decltype(std::declval<const K&>().init(std::declval<S&>(),
                                                       std::declval<const typename S::Point&>()));

namespace detail {

template <class K, class S>
concept HasInit = requires {
  typename StateOf<K, S>;
};

template <class K, class S>
concept HasCurrent = std::same_as<decltype(StateOf<K, S>::current), typename S::Point>;

template <class K, class S>
concept HasStep = requires(const K& kernel, S& scorer, StateOf<K, S>& state,
                           Stream<typename S::Real>& stream) {
  { kernel.step(scorer, state, stream) } -> std::same_as<Step<typename S::Real>>;
};

template <class Test, class Point>
HASTINGS_IN_STEP void move_where(const Test& passed, Point& current, Point& candidate) {
  current.pair_with(candidate, [&](auto& to, auto& from) { commit(passed, to, from); });
}

/// The accept rule, given its variate.
template <RealType Real, class Point>
HASTINGS_IN_STEP Step<Real> decide(const Real& exponential, const Real& log_ratio, Point& current,
                                   Point& candidate) {
  const auto accepted = less(-exponential, log_ratio);
  move_where(accepted, current, candidate);
  return {accepted, log_ratio};
}

}  // namespace detail

/// A Markov transition. `init(scorer, point)` allocates a state whose member `current` is that
/// point, and `step(scorer, state, stream)` moves it. Both are const, so chains can share a kernel.
template <class K, class S>
concept Kernel = PointScorer<S> && detail::HasCurrent<K, S> && detail::HasStep<K, S>;

/// The Metropolis-Hastings rule: `current` becomes `candidate` with probability min(1,
/// exp(log_ratio)), and never where that is NaN. The candidate is left as scratch.
template <RealType Real, class Point>
HASTINGS_IN_STEP Step<Real> accept_or_reject(const Real& log_ratio, Point& current,
                                             Point& candidate, Stream<Real>& stream) {
  return detail::decide(stream.exponential(), log_ratio, current, candidate);
}

}  // namespace hastings
