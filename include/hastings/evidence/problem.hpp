// What every estimator shares: the draws, the target's erased parts, and the prior's integral.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "hastings/evidence/importance.hpp"
#include "hastings/evidence/prior_integral.hpp"
#include "hastings/model/caller.hpp"
#include "hastings/model/selection.hpp"

namespace hastings::detail {

template <class Function>
concept DeclaresNumber = Arithmetic<DeclaredArgument<Function>>;

template <class T>
inline constexpr bool takes_number = DeclaresNumber<T>;
template <class Prior, class Likelihood>
inline constexpr bool takes_number<Posterior<Prior, Likelihood>> =
    DeclaresNumber<Prior> || DeclaresNumber<Likelihood>;

template <class Draws>
concept HasScalarStart = Draws::has_scalar_start;

/// The kind of start that the target was sampled from. A generic one can't be asked, so there the
/// fit's type has to tell.
template <class T, class Draws>
using StartOf = std::conditional_t<takes_number<std::remove_cvref_t<T>> || HasScalarStart<Draws>,
                                   double, Parameters>;

template <class Real = Lanes>
class Problem {
 public:
  template <class Draws>
  Problem(const Draws& draws, const EvidenceOptions& options)
      : draws_(draws),
        is_prior_stated_(options.log_prior_integral.has_value()),
        warp_(options.warp),
        seed_(options.seed.value_or(draws_.seed())) {
    if (options.proposals) {
      const double count = *options.proposals;
      if (!(count >= 100 && count <= 1e9))
        fail("proposals is ", count, ", but must be from 100 to 1e9");
      proposals_ = static_cast<Index>(count);
    }
    prior_.value = options.log_prior_integral.value_or(0);
    if (!std::isfinite(prior_.value)) {
      fail("log_prior_integral is ", prior_.value, ", but must be finite");
    }
  }

  [[nodiscard]] const FreeDraws<Real>& draws() const { return draws_; }
  [[nodiscard]] std::optional<Index> proposals() const { return proposals_; }
  [[nodiscard]] bool warp() const { return warp_; }
  [[nodiscard]] std::uint64_t seed() const { return seed_; }

  /// Whether the fit's own estimate can stand for this target: nothing is in doubt, and the target
  /// is the very `Posterior` that was sampled, with the same constants.
  [[nodiscard]] bool is_as_sampled() const {
    return draws_.doubts().empty() && prior_.doubts.empty() && has_prior_ &&
           difference_.constant == 0 && difference_.variation == 0;
  }

  /// Erases an exact target, and compares it with the one that was sampled.
  template <class S, class T>
  [[nodiscard]] Integrand density_of(T& target) {
    Integrand density = erase<S>(target);
    difference_ = difference_from(draws_.last_points(), density);
    return density;
  }

  /// A function of the natural values, as one of free coordinates. A density gains the Jacobian.
  /// NaN counts as -infinity, as it does in sampling.
  template <class S, class Function>
  [[nodiscard]] Integrand erase(Function& function, bool is_density = true) const {
    const Index size = draws_.parameters().size();
    if (Arithmetic<S> && size != 1) {
      fail("the target takes one number, but the draws have ", size, " parameters");
    }
    using Shape = StartShape<Eigen::Dynamic, Arithmetic<S>, true>;
    return in_free_coordinates(Caller<Function, Lanes, Shape>(function, size), is_density);
  }

  /// For a `Posterior`, finds the prior's integral, unless the options state it.
  template <class S, class T>
  void normalise(T& target) {
    has_prior_ = is_posterior<std::remove_const_t<T>>;
    if constexpr (!is_posterior<std::remove_const_t<T>>) {
      if (is_prior_stated_) {
        fail("log_prior_integral is set, but the target is not an hs::Posterior");
      }
    } else if (!is_prior_stated_ && draws_.can_be_split()) {
      using Erased = std::conditional_t<never<T>, void, Integrand>;  // compiled only if used
      prior_ = PriorIntegrator<Real>(draws_.parameters(), draws_.point(draws_.last_row()), seed_,
                                     sample_integrand<Erased>)(erase<S>(target.log_prior));
    }
  }

  /// `estimator()` gives the log of the target's integral. This divides by the prior's, and adds
  /// what is doubtful about the draws.
  [[nodiscard]] LogEstimate solve(const std::function<LogEstimate()>& estimator) const {
    LogEstimate result = draws_.can_be_split() ? estimator() : LogEstimate{};
    result.value -= prior_.value;
    result.error = std::hypot(result.error, prior_.error);
    const std::vector<std::string> own = std::exchange(result.doubts, draws_.doubts());
    if (difference_.variation > 0) {
      result.doubt(
          "The fit is not from this target: at its draws, their log densities differ by "
          "more than a constant. Sample this target, and pass that fit.");
    }
    result.share_doubts(prior_.doubts);
    result.share_doubts(own);
    return result;
  }

  /// Importance sampling with a fresh estimate of the likelihood at each point.
  template <class S, EstimatedPosterior T>
  [[nodiscard]] LogEstimate sample_estimates(T& target) const {
    using Likelihood = decltype(T::likelihood);
    using Theta = std::conditional_t<Arithmetic<S>, double, Eigen::VectorXd>;
    const auto make = [&](Index count, Index stream) -> NoisyLikelihood {
      return [fresh = FreshEstimates<Likelihood, Theta>(target.likelihood, count, seed_, stream)](
                 const Eigen::VectorXd& point) mutable {
        if constexpr (Arithmetic<S>) {
          return fresh(point[0]);
        } else {
          return fresh(point);
        }
      };
    };
    const SteadyLikelihood<Real> likelihood(
        make, Likelihood::template Engine<Theta>::layout(target.likelihood),
        draws_.natural(draws_.last_row()));
    const Integrand prior = erase<S>(target.log_prior);
    const Integrand estimate = erase<Parameters>(likelihood, false);
    LogEstimate result = importance_sample(
        [&](const Vector<Real>& x, const Mask& wanted) {
          const Lanes height = prior(x, wanted);
          return height + estimate(x, wanted && height > -infinity);
        },
        draws_, proposals_, likelihood.affordable(), seed_);
    likelihood.doubt_noise(result);
    return result;
  }

 private:
  [[nodiscard]] Integrand in_free_coordinates(Integrand function, bool is_density) const {
    const Parameters& parameters = draws_.parameters();
    return [&parameters, is_density, of_natural = std::move(function),
            is_same = are_unconstrained(parameters), natural = Vector<Real>(parameters.size())](
               const Vector<Real>& free, const Mask& wanted) mutable {
      const Lanes log_jacobian = is_same ? Lanes(0.0) : parameters.constrain(free, natural);
      const Mask inside = wanted && log_jacobian > -infinity;
      const Lanes value =
          of_natural(is_same ? free : natural, inside) + select(is_density, log_jacobian, 0.0);
      return select(inside && value > -infinity, value, -infinity);
    };
  }

  FreeDraws<Real> draws_;
  bool is_prior_stated_;
  bool has_prior_ = false;
  bool warp_;
  std::uint64_t seed_;
  std::optional<Index> proposals_;
  LogEstimate prior_{0, 0};
  Difference difference_;
};

}  // namespace hastings::detail
