// The inverse of the standard normal distribution function (Wichura 1988, algorithm AS 241).
#pragma once

#include <cmath>

#include "hastings/math/eigen.hpp"

namespace hastings {
namespace detail {

/// The polynomial with these coefficients, lowest power first.
template <class T, class... Rest>
constexpr auto polynomial_at([[maybe_unused]] T x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + x * polynomial_at(x, rest...);
  }
}

inline constexpr double central_half_width = 0.425;

/// The quantile of 0.5 + q, for |q| <= central_half_width. It takes a register of them too.
template <class T>
T central_normal_quantile(T q) {
  const T r = 0.180625 - q * q;
  return q *
         polynomial_at(r, 3.3871328727963666080, 1.3314166789178437745e2, 1.9715909503065514427e3,
                       1.3731693765509461125e4, 4.5921953931549871457e4, 6.7265770927008700853e4,
                       3.3430575583588128105e4, 2.5090809287301226727e3) /
         polynomial_at(r, 1.0, 4.2313330701600911252e1, 6.8718700749205790830e2,
                       5.3941960214247511077e3, 2.1213794301586595867e4, 3.9307895800092710610e4,
                       2.8729085735721942674e4, 5.2264952788528545610e3);
}

/// The point above which the normal has the probability exp(-r * r), for 1.6 <= r <= 5.
inline double near_tail_normal_quantile(double r) {
  r -= 1.6;
  return polynomial_at(r, 1.42343711074968357734, 4.63033784615654529590, 5.76949722146069140550,
                       3.64784832476320460504, 1.27045825245236838258, 2.41780725177450611770e-1,
                       2.27238449892691845833e-2, 7.74545014278341407640e-4) /
         polynomial_at(r, 1.0, 2.05319162663775882187, 1.67638483018380384940,
                       6.89767334985100004550e-1, 1.48103976427480074590e-1,
                       1.51986665636164571966e-2, 5.47593808499534494600e-4,
                       1.05075007164441684324e-9);
}

/// The same for r > 5.
inline double far_tail_normal_quantile(double r) {
  r -= 5;
  return polynomial_at(r, 6.65790464350110377720, 5.46378491116411436990, 1.78482653991729133580,
                       2.96560571828504891230e-1, 2.65321895265761230930e-2,
                       1.24266094738807843860e-3, 2.71155556874348757815e-5,
                       2.01033439929228813265e-7) /
         polynomial_at(r, 1.0, 5.99832206555887937690e-1, 1.36929880922735805310e-1,
                       1.48753612908506148525e-2, 7.86869131145613259100e-4,
                       1.84631831751005468180e-5, 1.42151175831644588870e-7,
                       2.04426310338993978564e-15);
}

}  // namespace detail

/// The point below which a standard normal has probability `p`, to full precision.
/// Infinite at 0 and 1, and NaN outside them.
inline double normal_quantile(double p) {
  const double q = p - 0.5;
  if (std::abs(q) <= detail::central_half_width) return detail::central_normal_quantile(q);
  const double tail = q < 0 ? p : 1 - p;
  if (!(tail > 0)) return tail == 0 ? std::copysign(infinity, q) : not_a_number;
  const double r = std::sqrt(-std::log(tail));
  return std::copysign(
      r <= 5 ? detail::near_tail_normal_quantile(r) : detail::far_tail_normal_quantile(r), q);
}

}  // namespace hastings
