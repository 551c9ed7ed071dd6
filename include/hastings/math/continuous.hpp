// Log densities of continuous laws. Any argument may be a vector, which gives the sum.
#pragma once

#include "hastings/math/density_parts.hpp"

namespace hastings {

/// Normal with mean 0 and standard deviation 1.
template <Numbers Y>
HASTINGS_INLINE RealOf<Y> std_normal_lpdf(const Y& y) {
  const auto term = HASTINGS_LAMBDA(const auto& z) {
    return -0.5 * z * z - detail::log_root_two_pi;
  };
  return detail::sum_terms("std_normal_lpdf", term, y);
}

/// Normal with mean `mu` and standard deviation `sigma`.
template <Numbers Y, Numbers Mu, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Mu, Sigma> normal_lpdf(const Y& y, const Mu& mu, const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& location, const auto& scale) {
    const auto z = (x - location) * scale.inverse;
    return -0.5 * z * z - (scale.log + detail::log_root_two_pi);
  };
  return detail::sum_terms("normal_lpdf", term, y, mu, detail::positive_parameter(sigma));
}

/// The law whose log is normal with mean `mu` and standard deviation `sigma`.
template <Numbers Y, Numbers Mu, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Mu, Sigma> lognormal_lpdf(const Y& y, const Mu& mu, const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& location, const auto& scale) {
    const auto log_x = detail::pure_log(x);
    const auto z = (log_x - location) * scale.inverse;
    return detail::supported(x <= 0.0, -0.5 * z * z - log_x, -scale.log - detail::log_root_two_pi);
  };
  return detail::sum_terms("lognormal_lpdf", term, y, mu, detail::positive_parameter(sigma));
}

/// Student's t with `nu` degrees of freedom, location `mu` and scale `sigma`.
template <Numbers Y, Numbers Nu, Numbers Mu, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Nu, Mu, Sigma> student_t_lpdf(const Y& y, const Nu& nu, const Mu& mu,
                                                        const Sigma& sigma) {
  const auto prepare = HASTINGS_LAMBDA(const auto& degrees) {
    const auto n = detail::as_positive(degrees);
    const auto gammas = detail::log_rising_factorial(0.5 * n.value, 0.5);
    return detail::normalised(0.5 * (n.value + 1.0), n.inverse,
                              gammas - 0.5 * (n.log + detail::log_pi));
  };
  const auto term =
      HASTINGS_LAMBDA(const auto& x, const auto& shape, const auto& location, const auto& scale) {
    const auto z = (x - location) * scale.inverse;
    return (shape.constant - scale.log) - shape.first * log1p(z * z * shape.second);
  };
  return detail::sum_terms("student_t_lpdf", term, y, detail::derive(prepare, nu), mu,
                           detail::positive_parameter(sigma));
}

/// Cauchy with location `mu` and scale `sigma`.
template <Numbers Y, Numbers Mu, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Mu, Sigma> cauchy_lpdf(const Y& y, const Mu& mu, const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& location, const auto& scale) {
    const auto z = (x - location) * scale.inverse;
    return -(scale.log + detail::log_pi) - log1p(z * z);
  };
  return detail::sum_terms("cauchy_lpdf", term, y, mu, detail::positive_parameter(sigma));
}

/// Laplace with location `mu` and scale `sigma`.
template <Numbers Y, Numbers Mu, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Mu, Sigma> double_exponential_lpdf(const Y& y, const Mu& mu,
                                                             const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& location, const auto& scale) {
    return -(scale.log + std::numbers::ln2) - abs(x - location) * scale.inverse;
  };
  return detail::sum_terms("double_exponential_lpdf", term, y, mu,
                           detail::positive_parameter(sigma));
}

/// Logistic with location `mu` and scale `sigma`.
template <Numbers Y, Numbers Mu, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Mu, Sigma> logistic_lpdf(const Y& y, const Mu& mu, const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& location, const auto& scale) {
    const auto z = -abs(x - location) * scale.inverse;
    return z - 2.0 * log1p_exp(z) - scale.log;
  };
  return detail::sum_terms("logistic_lpdf", term, y, mu, detail::positive_parameter(sigma));
}

/// Gumbel, for maxima, with location `mu` and scale `beta`.
template <Numbers Y, Numbers Mu, Numbers Beta>
HASTINGS_INLINE RealOf<Y, Mu, Beta> gumbel_lpdf(const Y& y, const Mu& mu, const Beta& beta) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& location, const auto& scale) {
    const auto z = (location - x) * scale.inverse;
    return detail::supported(z == infinity, z - exp(z), -scale.log);
  };
  return detail::sum_terms("gumbel_lpdf", term, y, mu, detail::positive_parameter(beta));
}

/// Exponential with rate `beta`.
template <Numbers Y, Numbers Beta>
HASTINGS_INLINE RealOf<Y, Beta> exponential_lpdf(const Y& y, const Beta& beta) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& rate) {
    return detail::supported(x < 0.0, -rate.value * x, rate.log);
  };
  return detail::sum_terms("exponential_lpdf", term, y, detail::positive_parameter(beta));
}

namespace detail {

inline constexpr auto gamma_term =
    HASTINGS_LAMBDA(const auto& x, const auto& shape, const auto& rate) {
  const auto kernel = log_power(pure_log(x), shape.value - 1.0) - rate.value * x;
  return supported(x < 0.0 || x == infinity, kernel, shape.value * rate.log - shape.log_gamma);
};

}  // namespace detail

/// Gamma with shape `alpha` and rate `beta`.
template <Numbers Y, Numbers Alpha, Numbers Beta>
HASTINGS_INLINE RealOf<Y, Alpha, Beta> gamma_lpdf(const Y& y, const Alpha& alpha,
                                                  const Beta& beta) {
  return detail::sum_terms("gamma_lpdf", detail::gamma_term, y,
                           detail::derive(detail::as_shape, alpha),
                           detail::positive_parameter(beta));
}

/// Chi-square with `nu` degrees of freedom.
template <Numbers Y, Numbers Nu>
HASTINGS_INLINE RealOf<Y, Nu> chi_square_lpdf(const Y& y, const Nu& nu) {
  const auto halve = HASTINGS_LAMBDA(const auto& degrees) {
    return detail::as_shape(0.5 * degrees);
  };
  return detail::sum_terms("chi_square_lpdf", detail::gamma_term, y, detail::derive(halve, nu),
                           detail::positive_parameter(0.5));
}

/// Inverse gamma with shape `alpha` and scale `beta`.
template <Numbers Y, Numbers Alpha, Numbers Beta>
HASTINGS_INLINE RealOf<Y, Alpha, Beta> inv_gamma_lpdf(const Y& y, const Alpha& alpha,
                                                      const Beta& beta) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& shape, const auto& scale) {
    const auto kernel = -(shape.value + 1.0) * detail::pure_log(x) - scale.value / x;
    return detail::supported(x <= 0.0, kernel, shape.value * scale.log - shape.log_gamma);
  };
  return detail::sum_terms("inv_gamma_lpdf", term, y, detail::derive(detail::as_shape, alpha),
                           detail::positive_parameter(beta));
}

/// Weibull with shape `alpha` and scale `sigma`.
template <Numbers Y, Numbers Alpha, Numbers Sigma>
HASTINGS_INLINE RealOf<Y, Alpha, Sigma> weibull_lpdf(const Y& y, const Alpha& alpha,
                                                     const Sigma& sigma) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& shape, const auto& scale) {
    const auto log_z = detail::pure_log(x) - scale.log;
    const auto kernel = detail::log_power(log_z, shape.value - 1.0) - exp(shape.value * log_z);
    return detail::supported(x < 0.0 || x == infinity, kernel, shape.log - scale.log);
  };
  return detail::sum_terms("weibull_lpdf", term, y, detail::positive_parameter(alpha),
                           detail::positive_parameter(sigma));
}

/// Pareto with least value `y_min` and shape `alpha`.
template <Numbers Y, Numbers YMin, Numbers Alpha>
HASTINGS_INLINE RealOf<Y, YMin, Alpha> pareto_lpdf(const Y& y, const YMin& y_min,
                                                   const Alpha& alpha) {
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& least, const auto& shape) {
    const auto kernel = (shape.value + 1.0) * (least.log - detail::pure_log(x));
    return detail::supported(x < least.value, kernel, shape.log - least.log);
  };
  return detail::sum_terms("pareto_lpdf", term, y, detail::positive_parameter(y_min),
                           detail::positive_parameter(alpha));
}

/// Beta with shapes `alpha` and `beta`.
template <Numbers Y, Numbers Alpha, Numbers Beta>
HASTINGS_INLINE RealOf<Y, Alpha, Beta> beta_lpdf(const Y& y, const Alpha& alpha, const Beta& beta) {
  const auto prepare = HASTINGS_LAMBDA(const auto& a, const auto& b) {
    return detail::normalised(a - 1.0, b - 1.0,
                              -lbeta(detail::if_positive(a), detail::if_positive(b)));
  };
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& powers) {
    const auto kernel = detail::log_power(detail::pure_log(x), powers.first) +
                        detail::log_power(log1m(x), powers.second);
    return detail::supported(x < 0.0 || x > 1.0, kernel, powers.constant);
  };
  return detail::sum_terms("beta_lpdf", term, y, detail::derive(prepare, alpha, beta));
}

/// Uniform from `alpha` to `beta`, both included.
template <Numbers Y, Numbers Alpha, Numbers Beta>
HASTINGS_INLINE RealOf<Y, Alpha, Beta> uniform_lpdf(const Y& y, const Alpha& alpha,
                                                    const Beta& beta) {
  const auto prepare = HASTINGS_LAMBDA(const auto& lower, const auto& upper) {
    return detail::normalised(lower, upper, -detail::as_positive(upper - lower).log);
  };
  const auto term = HASTINGS_LAMBDA(const auto& x, const auto& ends) {
    return detail::supported(x < ends.first || x > ends.second, detail::validity(x), ends.constant);
  };
  return detail::sum_terms("uniform_lpdf", term, y, detail::derive(prepare, alpha, beta));
}

}  // namespace hastings
