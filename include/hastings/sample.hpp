// The one call: sample(target, start), with an optional kernel and options.
#pragma once

#include <concepts>
#include <exception>
#include <type_traits>

#include "hastings/math/eigen.hpp"

HASTINGS_BEGIN_QUIET
#include "hastings/model/target.hpp"
#include "hastings/run/composite_method.hpp"
HASTINGS_END_QUIET

namespace hastings {

/// A kernel that can sample the target `T` from the start `S`.
template <class K, class T, class S>
concept KernelFor = Target<T, S> &&
    detail::Method<K>::template applies<std::remove_reference_t<T>, detail::ShapeOf<S>>;

/// A fit from a start that is one number. A generic target can't be asked what it takes, so this
/// type tells `evidence`.
struct ScalarFit : Fit {
  static constexpr bool has_scalar_start = true;
  ScalarFit(Fit fit) : Fit(std::move(fit)) {}
};

template <Start S>
using FitFrom = std::conditional_t<std::is_arithmetic_v<S>, ScalarFit, Fit>;

/// Draws from the target with this kernel, whose unset settings are tuned in warm-up.
template <Start S, Target<S> T, KernelFor<T, S> K>
FitFrom<S> sample(T&& target, const S& start, const K& kernel, const Options& options = {}) {
  try {
    return detail::Method<K>::template run<detail::ShapeOf<S>>(target, detail::parameters_of(start),
                                                               kernel, options);
  } catch (...) {
    detail::rethrow_on_all(detail::ranks_of(detail::shards_of(target), options));
  }
}

/// Draws from the target with its default kernel, which tunes itself. Unless `options.draws` is
/// set, it runs until it has converged.
template <Start S, Target<S> T>
FitFrom<S> sample(T&& target, const S& start, const Options& options = {}) {
  return hastings::sample(target, start,
                          typename detail::Defaults<std::remove_cvref_t<T>>::Kernel{}, options);
}

namespace detail {

template <class T, class S>
using ScalarScorer = Scorer<std::remove_reference_t<T>, double, ShapeOf<S>>;

/// Says in one line what a call of `sample` lacks.
template <class T, class S, class K>
constexpr void explain_misuse() {
  if constexpr (!Start<S>) {
    static_assert(
        never<S>,
        "the start must be a double, an Eigen column vector of doubles, or hs::Parameters");
  } else if constexpr (!Target<T, S>) {
    static_assert(
        never<T>,
        "a target must take a double (for a double start) or a const Eigen vector, and return "
        "its log density; a vectorised one must take const auto& and return auto, and call "
        "hs::log, hs::exp and so on in place of std's");
  } else if constexpr (Proposal<K>) {
    static_assert(never<K>, "this is a proposal, not a kernel: write hs::Metropolis{proposal}");
  } else if constexpr (!HasInit<K, ScalarScorer<T, S>>) {
    static_assert(never<K>,
                  "a kernel needs a const member init(scorer, point) that returns its state");
  } else if constexpr (!HasCurrent<K, ScalarScorer<T, S>>) {
    static_assert(never<K>,
                  "the state of a kernel needs a member named current, which is its point");
  } else {
    static_assert(
        never<K>,
        "a kernel needs a const member step(scorer, state, stream) that returns hs::Step");
  }
}

}  // namespace detail

// These two overloads exist only to replace pages of failed constraints by that line.

template <class T, class S, class K>
requires(!std::same_as<K, Options> && !KernelFor<K, T, S>) Fit
    sample(T&& /*target*/, const S& /*start*/, const K& /*kernel*/,
           const Options& /*options*/ = {}) {
  detail::explain_misuse<T, S, K>();
  std::terminate();
}

template <class T, class S>
requires(!Target<T, S>) Fit
    sample(T&& /*target*/, const S& /*start*/, const Options& /*options*/ = {}) {
  detail::explain_misuse<T, S, void>();
  std::terminate();
}

}  // namespace hastings
