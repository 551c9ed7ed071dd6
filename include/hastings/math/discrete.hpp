// Log probabilities of laws on the counts. Any argument may be a vector, which gives the sum.
#pragma once

#include "hastings/math/density_parts.hpp"

namespace hastings {

namespace detail {

/// The logs of a probability and of its complement, and 0 or NaN for whether it is valid.
template <RealType Real>
struct Chance {
  Real log_success, log_failure, validity;
};

inline constexpr auto from_probability = HASTINGS_LAMBDA(const auto& p) {
  using Real = std::remove_cvref_t<decltype(p)>;
  return Chance<Real>{pure_log(p), log1m(p), select(p >= 0.0 && p <= 1.0, 0.0, not_a_number)};
};

inline constexpr auto from_logit = HASTINGS_LAMBDA(const auto& x) {
  using Real = std::remove_cvref_t<decltype(x)>;
  const Real likelier = -log1p_exp(-abs(x));
  return Chance<Real>{select(x < 0.0, likelier + x, likelier),
                      select(x > 0.0, likelier - x, likelier), validity(x)};
};

/// An outcome, with the log of its factorial.
template <RealType Real>
struct Count {
  Real value, log_factorial;
  MaskOf<Real> impossible;
};

inline constexpr auto as_count = HASTINGS_LAMBDA(const auto& n) {
  return Count<std::remove_cvref_t<decltype(n)>>{n, log_factorial(n), is_not_count(n)};
};

/// The outcome of some trials, with the log of the number of orders in which it can come about.
template <RealType Real>
struct Tally {
  Real successes, failures, log_orders, validity;
  MaskOf<Real> impossible;
};

inline constexpr auto as_tally = HASTINGS_LAMBDA(const auto& n, const auto& trials) {
  return Tally<decltype(trials - n)>{n, trials - n, log_combinations(trials, n),
                                     select(is_not_count(trials), not_a_number, 0.0),
                                     is_not_count(n) || n > trials};
};

inline constexpr auto bernoulli_term = HASTINGS_LAMBDA(const auto& n, const auto& chance) {
  const auto otherwise = select(n == 0.0, chance.log_failure, validity(n) - infinity);
  return select(n == 1.0, chance.log_success, otherwise) + chance.validity;
};

inline constexpr auto binomial_term = HASTINGS_LAMBDA(const auto& tally, const auto& chance) {
  const auto kernel = tally.log_orders + log_power(chance.log_success, tally.successes) +
                      log_power(chance.log_failure, tally.failures);
  return supported(tally.impossible, kernel, tally.validity + chance.validity);
};

template <RealType Real>
struct Rate {
  Real value, log;
};

template <RealType Real>
HASTINGS_INLINE Rate<Real> with_log(const Real& value, const Real& log) {
  return {value, log};
}

inline constexpr auto poisson_term = HASTINGS_LAMBDA(const auto& n, const auto& rate) {
  const auto kernel = log_power(rate.log, n.value) - rate.value - n.log_factorial;
  return supported(n.impossible || rate.value == infinity, kernel, validity(rate.log));
};

/// The probability of n successes before failure number `shape`.
inline constexpr auto neg_binomial_term =
    HASTINGS_LAMBDA(const auto& n, const auto& shape, const auto& chance) {
  const auto kernel = log_rising_factorial(shape.value, n.value, shape.log_gamma) -
                      n.log_factorial + log_power(chance.log_success, n.value) +
                      shape.value * chance.log_failure;
  return supported(n.impossible, kernel, validity(shape.value) + chance.validity);
};

/// The same by its mean, whose ratio to the shape is the odds of a success.
inline constexpr auto neg_binomial_2_term =
    HASTINGS_LAMBDA(const auto& n, const auto& log_mean, const auto& shape) {
  return neg_binomial_term(n, shape, from_logit(log_mean - shape.log));
};

}  // namespace detail

/// 1 with probability `theta`, and otherwise 0.
template <Numbers N, Numbers Theta>
HASTINGS_INLINE RealOf<N, Theta> bernoulli_lpmf(const N& n, const Theta& theta) {
  return detail::sum_terms("bernoulli_lpmf", detail::bernoulli_term, n,
                           detail::derive(detail::from_probability, theta));
}

/// Bernoulli with log odds `alpha`.
template <Numbers N, Numbers Alpha>
HASTINGS_INLINE RealOf<N, Alpha> bernoulli_logit_lpmf(const N& n, const Alpha& alpha) {
  return detail::sum_terms("bernoulli_logit_lpmf", detail::bernoulli_term, n,
                           detail::derive(detail::from_logit, alpha));
}

/// `n` successes in `trials`, each with probability `theta`.
template <Numbers N, Numbers Trials, Numbers Theta>
HASTINGS_INLINE RealOf<N, Trials, Theta> binomial_lpmf(const N& n, const Trials& trials,
                                                       const Theta& theta) {
  return detail::sum_terms("binomial_lpmf", detail::binomial_term,
                           detail::derive(detail::as_tally, n, trials),
                           detail::derive(detail::from_probability, theta));
}

/// Binomial with log odds `alpha`.
template <Numbers N, Numbers Trials, Numbers Alpha>
HASTINGS_INLINE RealOf<N, Trials, Alpha> binomial_logit_lpmf(const N& n, const Trials& trials,
                                                             const Alpha& alpha) {
  return detail::sum_terms("binomial_logit_lpmf", detail::binomial_term,
                           detail::derive(detail::as_tally, n, trials),
                           detail::derive(detail::from_logit, alpha));
}

/// Binomial whose probability has a beta law with shapes `alpha` and `beta`.
template <Numbers N, Numbers Trials, Numbers Alpha, Numbers Beta>
HASTINGS_INLINE RealOf<N, Trials, Alpha, Beta> beta_binomial_lpmf(const N& n, const Trials& trials,
                                                                  const Alpha& alpha,
                                                                  const Beta& beta) {
  const auto term = HASTINGS_LAMBDA(const auto& tally, const auto& a, const auto& b) {
    const auto kernel =
        tally.log_orders + detail::log_rising_factorial(a.value, tally.successes, a.log_gamma) +
        detail::log_rising_factorial(b.value, tally.failures, b.log_gamma) -
        detail::log_rising_factorial(a.value + b.value, tally.successes + tally.failures);
    return detail::supported(tally.impossible, kernel,
                             tally.validity + detail::validity(a.value + b.value));
  };
  return detail::sum_terms("beta_binomial_lpmf", term, detail::derive(detail::as_tally, n, trials),
                           detail::derive(detail::as_shape, alpha),
                           detail::derive(detail::as_shape, beta));
}

/// Poisson with mean `lambda`, which may be 0.
template <Numbers N, Numbers Lambda>
HASTINGS_INLINE RealOf<N, Lambda> poisson_lpmf(const N& n, const Lambda& lambda) {
  const auto prepare = HASTINGS_LAMBDA(const auto& rate) {
    return detail::with_log(rate, detail::pure_log(rate));
  };
  return detail::sum_terms("poisson_lpmf", detail::poisson_term,
                           detail::derive(detail::as_count, n), detail::derive(prepare, lambda));
}

/// Poisson with mean exp(`alpha`).
template <Numbers N, Numbers Alpha>
HASTINGS_INLINE RealOf<N, Alpha> poisson_log_lpmf(const N& n, const Alpha& alpha) {
  const auto prepare = HASTINGS_LAMBDA(const auto& log_rate) {
    return detail::with_log(exp(log_rate), log_rate);
  };
  return detail::sum_terms("poisson_log_lpmf", detail::poisson_term,
                           detail::derive(detail::as_count, n), detail::derive(prepare, alpha));
}

/// Poisson whose mean has a gamma law with shape `alpha` and rate `beta`.
template <Numbers N, Numbers Alpha, Numbers Beta>
HASTINGS_INLINE RealOf<N, Alpha, Beta> neg_binomial_lpmf(const N& n, const Alpha& alpha,
                                                         const Beta& beta) {
  const auto prepare = HASTINGS_LAMBDA(const auto& rate) {
    return detail::from_logit(-detail::as_positive(rate).log);
  };
  return detail::sum_terms("neg_binomial_lpmf", detail::neg_binomial_term,
                           detail::derive(detail::as_count, n),
                           detail::derive(detail::as_shape, alpha), detail::derive(prepare, beta));
}

/// Negative binomial with mean `mu` and variance mu + mu^2 / `phi`.
template <Numbers N, Numbers Mu, Numbers Phi>
HASTINGS_INLINE RealOf<N, Mu, Phi> neg_binomial_2_lpmf(const N& n, const Mu& mu, const Phi& phi) {
  const auto prepare = HASTINGS_LAMBDA(const auto& mean) { return detail::pure_log(mean); };
  return detail::sum_terms("neg_binomial_2_lpmf", detail::neg_binomial_2_term,
                           detail::derive(detail::as_count, n), detail::derive(prepare, mu),
                           detail::derive(detail::as_shape, phi));
}

/// The same with mean exp(`eta`).
template <Numbers N, Numbers Eta, Numbers Phi>
HASTINGS_INLINE RealOf<N, Eta, Phi> neg_binomial_2_log_lpmf(const N& n, const Eta& eta,
                                                            const Phi& phi) {
  return detail::sum_terms("neg_binomial_2_log_lpmf", detail::neg_binomial_2_term,
                           detail::derive(detail::as_count, n), eta,
                           detail::derive(detail::as_shape, phi));
}

}  // namespace hastings
