// Targets as users write them: a plain callable, a vectorised one, or a prior with a likelihood.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "hastings/model/start.hpp"

namespace hastings {

namespace detail {

/// The result of a call. An error inside a generic function can't be caught, but compilers print
/// this name above it.
template <class Function, class... Arguments>
using in_vectorised_code_write_hs_log_not_std_log_and_hs_select_not_if_and_auto_not_double =
    decltype(std::declval<Function&>()(std::declval<const Arguments&>()...));

}  // namespace detail

/// A callable that its author promises to work on lanes as well as on doubles. No concept can find
/// that out: asking a generic lambda about lanes is itself an error if its body can't take them.
template <class Function>
class Vectorised {
 public:
  explicit Vectorised(Function function) : function_(std::move(function)) {}

  template <class... Arguments>
  detail::in_vectorised_code_write_hs_log_not_std_log_and_hs_select_not_if_and_auto_not_double<
      Function, Arguments...>
  operator()(const Arguments&... arguments) const {
    return function_(arguments...);
  }

  [[nodiscard]] Function& function() const { return function_; }

 private:
  mutable Function function_;
};

template <class Function>
Vectorised<std::decay_t<Function>> vectorised(Function&& function) {
  return Vectorised<std::decay_t<Function>>(std::forward<Function>(function));
}

/// A log prior and a log likelihood. The likelihood is not asked about points that the prior rules
/// out; a vectorised one may see them in some lanes, where its value is ignored.
template <class Prior, class Likelihood>
struct Posterior {
  Posterior(Prior prior, Likelihood log_likelihood)
      : log_prior(std::move(prior)), likelihood(std::move(log_likelihood)) {}

  mutable Prior log_prior;
  mutable Likelihood likelihood;
};

/// A likelihood that is estimated from standard normals: see estimators/estimate.hpp.
template <class L>
concept EstimatedLikelihood = std::remove_cvref_t<L>::is_estimated;

namespace detail {

template <class T>
inline constexpr bool is_vectorised = false;
template <class Function>
inline constexpr bool is_vectorised<Vectorised<Function>> = true;

template <class T>
inline constexpr bool is_posterior = false;
template <class Prior, class Likelihood>
inline constexpr bool is_posterior<Posterior<Prior, Likelihood>> = true;

/// A target's chains run on lanes if any part of it gains by that.
template <class T>
inline constexpr bool runs_on_lanes = is_vectorised<T>;
template <class Prior, class Likelihood>
inline constexpr bool runs_on_lanes<Posterior<Prior, Likelihood>> =
    runs_on_lanes<Prior> || runs_on_lanes<Likelihood>;

template <class Function, class Argument, class Result>
concept Returns = requires(Function& function, const Argument& x) {
  { function(x) } -> std::convertible_to<Result>;
  requires !std::same_as<decltype(function(x)), bool>;
};

template <class Function, class PointShape>
concept LogDensity = Returns < Function,
        typename PointShape::template Argument<double>,
double > &&(!is_vectorised<std::remove_const_t<Function>> ||
            Returns<Function, typename PointShape::template Argument<Lanes>, Lanes>);

template <class T, class PointShape>
concept ExactPosterior = is_posterior<T> && LogDensity<decltype(T::log_prior), PointShape> &&
    LogDensity<decltype(T::likelihood), PointShape>;

template <class T>
concept EstimatedPosterior =
    is_posterior<std::remove_cv_t<T>> && EstimatedLikelihood<decltype(T::likelihood)>;

template <class T, class PointShape>
concept UsablePosterior = ExactPosterior<T, PointShape> ||
    (EstimatedPosterior<T>&& LogDensity<decltype(T::log_prior), PointShape>);

}  // namespace detail

/// A callable that returns a log density for points shaped like the start `S`, or a `Posterior` of
/// such a prior and a likelihood that is either such a callable or estimated.
template <class T, class S>
concept Target = Start<S> &&(detail::LogDensity<std::remove_reference_t<T>, detail::ShapeOf<S>> ||
                             detail::UsablePosterior<std::remove_cvref_t<T>, detail::ShapeOf<S>>);

}  // namespace hastings
