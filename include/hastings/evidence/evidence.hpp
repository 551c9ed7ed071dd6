// The evidence Z: the integral of a target, or for a Posterior the marginal likelihood under its
// normalised prior. Every estimator here answers that same question.
//
// Much of this folder is a template on `Real`, which is always `Lanes`, so that a program that asks
// for no evidence doesn't pay to compile it.
#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>
#include <vector>

#include "hastings/evidence/bridge.hpp"
#include "hastings/evidence/comparison.hpp"
#include "hastings/evidence/harmonic.hpp"
#include "hastings/evidence/problem.hpp"
#include "hastings/evidence/stepping_stones.hpp"

namespace hastings {

/// A fit, or draws from another sampler.
template <class T>
concept PosteriorDraws = std::derived_from<T, Fit> || std::same_as<T, ExternalDraws>;

/// A target that the draws `D` could have come from.
template <class T, class D>
concept TargetOf = PosteriorDraws<D> && Target<T, detail::StartOf<T, D>>;

namespace detail {

/// Runs `estimator(density, problem)` on an exact target.
template <class T, class D, class Estimator>
auto estimate_from(T& target, const D& draws, const EvidenceOptions& options,
                   const Estimator& estimator) {
  static_assert(!EstimatedPosterior<T>,
                "this estimator needs an exact likelihood: for an estimated one, use hs::evidence");
  Problem<> problem(draws, options);
  const Heights density{problem.density_of<StartOf<T, D>>(target)};
  problem.normalise<StartOf<T, D>>(target);
  return estimator(density, problem);
}

template <class Real = Lanes>
LogEstimate bridged(const Heights& density, const Problem<Real>& problem) {
  return problem.solve([&] {
    return bridge(density.function, problem.draws(), problem.warp(), problem.proposals(),
                  problem.seed());
  });
}

inline const char* bridge_name(bool warp) {
  return warp ? "warp-3 bridge sampling" : "bridge sampling";
}

template <class Real = Lanes>
Evidence best_for_exact(const Heights& density, const Problem<Real>& problem) {
  const LogEstimate found = bridged(density, problem);
  if (const auto& report = problem.draws().tempering(); report && problem.is_as_sampled()) {
    if (const auto stones = stepping_stones(*report, found)) return {"stepping stones", *stones};
  }
  return {bridge_name(problem.warp()), found};
}

template <class Real = Lanes>
LogEstimate truncated(const Heights& density, const Problem<Real>& problem) {
  return problem.solve([&] {
    return GelfandDey<Real>(density, problem.draws(), problem.proposals(), problem.seed())
        .on_ellipsoid();
  });
}

template <class Real = Lanes>
LogEstimate learnt(const Heights& density, const Problem<Real>& problem) {
  return problem.solve([&] {
    return GelfandDey<Real>(density, problem.draws(), problem.proposals(), problem.seed())
        .on_mixture();
  });
}

template <class Real = Lanes>
LogEstimate harmonic(const Heights& likelihood, const Heights& density,
                     const Problem<Real>& problem) {
  const FreeDraws<Real>& draws = problem.draws();
  if (!draws.can_be_split()) return {.doubts = draws.doubts()};
  return plain_harmonic_mean(likelihood.at(draws, draws.all_rows()), draws.chains(),
                             truncated(density, problem));
}

template <class Real = Lanes>
Heights given(const char* name, const Eigen::VectorXd& values, const FreeDraws<Real>& draws) {
  if (values.size() != draws.points().rows()) {
    fail(name, " has ", values.size(), " values, but there are ", draws.points().rows(),
         " draws. Give one for each, or pass the target");
  }
  for (Index i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) fail(name, "[", i, "] is ", values[i], ", but must be finite");
  }
  return {.known = {values.data(), values.data() + values.size()}};
}

/// Runs `estimator(density, problem)` on the log densities that come with the draws.
template <class Estimator>
LogEstimate estimate_from(const ExternalDraws& external, const EvidenceOptions& options,
                          const Estimator& estimator) {
  const Problem<> problem(external, options);
  Heights density = given("log_density", external.log_density, problem.draws());
  const auto nothing = vectorised([](const auto& x) { return zero_like(x); });
  const Values log_jacobians =
      at_rows(problem.draws().points(), problem.erase<Parameters>(nothing));
  for (std::size_t i = 0; i < log_jacobians.size(); ++i) density.known[i] += log_jacobians[i];
  return estimator(density, problem);
}

}  // namespace detail

/// Bridge sampling between the draws and a Gaussian fitted to them. It needs an exact likelihood.
template <PosteriorDraws D, TargetOf<D> T>
Evidence bridge_sampling(T&& target, const D& draws, const EvidenceOptions& options = {}) {
  return {detail::bridge_name(options.warp),
          detail::estimate_from(target, draws, options, detail::bridged<>)};
}

/// Importance sampling from a Student-t fitted to the draws. The likelihood may be estimated.
template <PosteriorDraws D, TargetOf<D> T>
Evidence importance_sampling(T&& target, const D& draws, const EvidenceOptions& options = {}) {
  using Start = detail::StartOf<T, D>;
  detail::Problem<> problem(draws, options);
  problem.normalise<Start>(target);
  const auto estimator = [&] {
    if constexpr (detail::EstimatedPosterior<std::remove_reference_t<T>>) {
      return problem.sample_estimates<Start>(target);
    } else {
      return detail::importance_sample(problem.erase<Start>(target), problem.draws(),
                                       problem.proposals(), Index{1} << 18, problem.seed());
    }
  };
  return {"importance sampling", problem.solve(estimator)};
}

/// The evidence by the best method that applies: importance sampling for an estimated likelihood,
/// the stepping stones of a `Tempering` fit, and otherwise bridge sampling.
template <PosteriorDraws D, TargetOf<D> T>
Evidence evidence(T&& target, const D& draws, const EvidenceOptions& options = {}) {
  if constexpr (detail::EstimatedPosterior<std::remove_reference_t<T>>) {
    return hastings::importance_sampling(target, draws, options);
  } else {
    return detail::estimate_from(target, draws, options, detail::best_for_exact<>);
  }
}

/// THAMES: a harmonic mean over an ellipsoid in the posterior's bulk, less what of it lies outside
/// the support.
template <PosteriorDraws D, TargetOf<D> T>
Evidence truncated_harmonic_mean(T&& target, const D& draws, const EvidenceOptions& options = {}) {
  return {"truncated harmonic mean",
          detail::estimate_from(target, draws, options, detail::truncated<>)};
}

/// A harmonic mean over a Gaussian mixture, for curved or multimodal posteriors.
template <PosteriorDraws D, TargetOf<D> T>
Evidence learnt_harmonic_mean(T&& target, const D& draws, const EvidenceOptions& options = {}) {
  return {"learnt harmonic mean", detail::estimate_from(target, draws, options, detail::learnt<>)};
}

/// The harmonic mean of the likelihood. It is reliable only where the data say almost nothing.
template <PosteriorDraws D, TargetOf<D> T>
Evidence harmonic_mean(T&& target, const D& draws, const EvidenceOptions& options = {}) {
  static_assert(detail::is_posterior<std::remove_cvref_t<T>>,
                "the harmonic mean needs the likelihood alone: pass hs::Posterior{log_prior, "
                "likelihood}");
  const auto harmonic = [&](const detail::Heights& density, const detail::Problem<>& problem) {
    return detail::harmonic({problem.erase<detail::StartOf<T, D>>(target.likelihood, false)},
                            density, problem);
  };
  return {"harmonic mean", detail::estimate_from(target, draws, options, harmonic)};
}

/// The three harmonic means from draws and their log densities alone.
template <std::same_as<ExternalDraws> D = ExternalDraws>
Evidence truncated_harmonic_mean(const D& draws, const EvidenceOptions& options = {}) {
  // With no target to ask, only a mixture can tell that the ellipsoid spans a valley.
  const auto confirmed = [](const detail::Heights& density, const detail::Problem<>& problem) {
    detail::LogEstimate result = detail::truncated<>(density, problem);
    if (result.doubts.empty()) {
      detail::confirm(result, detail::learnt<>(density, problem), "learnt harmonic mean");
    }
    return result;
  };
  return {"truncated harmonic mean", detail::estimate_from(draws, options, confirmed)};
}

template <std::same_as<ExternalDraws> D = ExternalDraws>
Evidence learnt_harmonic_mean(const D& draws, const EvidenceOptions& options = {}) {
  return {"learnt harmonic mean", detail::estimate_from(draws, options, detail::learnt<>)};
}

template <std::same_as<ExternalDraws> D = ExternalDraws>
Evidence harmonic_mean(const D& draws, const EvidenceOptions& options = {}) {
  const auto harmonic = [&](const detail::Heights& density, const detail::Problem<>& problem) {
    return detail::harmonic(detail::given("log_likelihood", draws.log_likelihood, problem.draws()),
                            density, problem);
  };
  return {"harmonic mean", detail::estimate_from(draws, options, harmonic)};
}

/// Without a target there are no new points to try, which leaves the learnt harmonic mean.
template <std::same_as<ExternalDraws> D = ExternalDraws>
Evidence evidence(const D& draws, const EvidenceOptions& options = {}) {
  return hastings::learnt_harmonic_mean(draws, options);
}

}  // namespace hastings
