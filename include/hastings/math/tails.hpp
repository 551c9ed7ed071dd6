// Logs of distribution functions (lcdf) and of their complements (lccdf), for censored data.
#pragma once

#include "hastings/math/density_parts.hpp"

namespace hastings {

namespace detail {

/// log(Phi(z)), precise in both tails.
inline double log_normal_cdf(double z) {
  if (z > 0) return log1m(Phi(-z));
  if (z > -30) return std::log(Phi(z));
  double series = 1;  // the asymptotic one for Mills's ratio, since Phi soon underflows
  for (int k = 15; k > 0; k -= 2) series = 1 - k * series / (z * z);
  return -0.5 * z * z - log_root_two_pi + std::log(series / -z);
}
inline Lanes log_normal_cdf(const Lanes& z) {
  return by_lane([](double value) { return log_normal_cdf(value); }, z);
}

/// x, or 0 where it lies below a support that starts at 0.
template <RealType Real>
HASTINGS_INLINE Real not_below_zero(const Real& x) {
  return select(x < 0.0, 0.0, x);
}

}  // namespace detail

/// log P(Y <= y) under `normal_lpdf`.
template <Numbers Y, Numbers Mu, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Mu, Sigma> normal_lcdf(const Y& y, const Mu& mu, const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& location, const auto& scale) {
    return detail::log_normal_cdf((x - location) * scale.inverse);
  };
  return detail::sum_terms("normal_lcdf", term, y, mu, detail::positive_parameter(sigma));
}

/// log P(Y > y) under `normal_lpdf`.
template <Numbers Y, Numbers Mu, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Mu, Sigma> normal_lccdf(const Y& y, const Mu& mu, const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& location, const auto& scale) {
    return detail::log_normal_cdf((location - x) * scale.inverse);
  };
  return detail::sum_terms("normal_lccdf", term, y, mu, detail::positive_parameter(sigma));
}

/// log P(Y <= y) under `lognormal_lpdf`.
template <Numbers Y, Numbers Mu, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Mu, Sigma> lognormal_lcdf(const Y& y, const Mu& mu, const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& location, const auto& scale) {
    return detail::log_normal_cdf((log(detail::not_below_zero(x)) - location) * scale.inverse);
  };
  return detail::sum_terms("lognormal_lcdf", term, y, mu, detail::positive_parameter(sigma));
}

/// log P(Y > y) under `lognormal_lpdf`.
template <Numbers Y, Numbers Mu, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Mu, Sigma> lognormal_lccdf(const Y& y, const Mu& mu, const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& location, const auto& scale) {
    return detail::log_normal_cdf((location - log(detail::not_below_zero(x))) * scale.inverse);
  };
  return detail::sum_terms("lognormal_lccdf", term, y, mu, detail::positive_parameter(sigma));
}

/// log P(Y <= y) under `exponential_lpdf`.
template <Numbers Y, Numbers Beta>
HASTINGS_INLINE RealOf<Y, Beta> exponential_lcdf(const Y& y, const Beta& beta) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& rate) {
    return log1m_exp(-detail::if_positive(rate) * detail::not_below_zero(x));
  };
  return detail::sum_terms("exponential_lcdf", term, y, beta);
}

/// log P(Y > y) under `exponential_lpdf`.
template <Numbers Y, Numbers Beta>
HASTINGS_INLINE RealOf<Y, Beta> exponential_lccdf(const Y& y, const Beta& beta) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& rate) {
    return -detail::if_positive(rate) * detail::not_below_zero(x);
  };
  return detail::sum_terms("exponential_lccdf", term, y, beta);
}

/// log P(Y <= y) under `weibull_lpdf`.
template <Numbers Y, Numbers Alpha, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Alpha, Sigma> weibull_lcdf(const Y& y, const Alpha& alpha,
                                                     const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& shape, const auto& scale) {
    return log1m_exp(
        -exp(detail::if_positive(shape) * (log(detail::not_below_zero(x)) - scale.log)));
  };
  return detail::sum_terms("weibull_lcdf", term, y, alpha, detail::positive_parameter(sigma));
}

/// log P(Y > y) under `weibull_lpdf`.
template <Numbers Y, Numbers Alpha, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Alpha, Sigma> weibull_lccdf(const Y& y, const Alpha& alpha,
                                                      const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& shape, const auto& scale) {
    return -exp(detail::if_positive(shape) * (log(detail::not_below_zero(x)) - scale.log));
  };
  return detail::sum_terms("weibull_lccdf", term, y, alpha, detail::positive_parameter(sigma));
}

}  // namespace hastings
