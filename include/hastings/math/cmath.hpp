// The functions of <cmath>, for plain numbers, lanes, and Eigen vectors of either.
//
// For plain numbers most are the standard library's own, so that no call can be ambiguous.
#pragma once

#include <cmath>
#include <cstdlib>

#include "hastings/math/packet_special.hpp"
#include "hastings/math/plain_exp_log.hpp"
#include "hastings/math/vector.hpp"

#if defined(__APPLE__)
extern "C" double lgamma_r(double, int*);  // its headers declare it only under _REENTRANT
#endif

namespace hastings {

/// What a function of each coefficient gives: a matrix or array that owns its coefficients.
template <class Derived, class Other = double>
using Evaluated = typename std::remove_cvref_t<
    decltype(std::declval<const Derived&>()
                 .template cast<CommonReal<typename Derived::Scalar, Other>>())>::PlainObject;

namespace detail {

/// `function`, called for one lane at a time.
template <class Function, class... Rest>
Lanes by_lane(Function function, const Lanes& x, const Rest&... rest) {
  Lanes result;
  for (int i = 0; i < lane_count; ++i) lane(result, i) = function(lane(x, i), lane(rest, i)...);
  return result;
}

/// `usual`, except that the lanes which a kernel does not cover get `function` of `x`.
template <class Function>
HASTINGS_INLINE Lanes except_where(const Mask& uncovered, Function function, const Lanes& x,
                                   const Lanes& usual) {
  if (!any(uncovered)) return usual;
  return select(uncovered, by_lane(function, x), usual);
}

/// `function` of each coefficient. Doubles go through it as lanes, sixteen at a time.
template <class Result, class Derived, class Function>
Result by_coefficient(const Eigen::DenseBase<Derived>& x, Function function) {
  using Real = typename Result::Scalar;
  Result result = x.derived().template cast<Real>();
  Real* values = result.data();
  Index left = result.size();
  if constexpr (std::same_as<Real, double>) {
    for (; left >= lane_count; left -= lane_count, values += lane_count) {
      function(Lanes::load(values)).store(values);
    }
  }
  for (Index i = 0; i < left; ++i) values[i] = function(values[i]);
  return result;
}

}  // namespace detail

/// Extends a function of numbers to each coefficient of an Eigen vector, matrix or array.
#define HASTINGS_FOR_EIGEN(name)                                     \
  template <class Derived>                                           \
  Evaluated<Derived> name(const Eigen::DenseBase<Derived>& x) {      \
    return detail::by_coefficient<Evaluated<Derived>>(               \
        x, [](const auto& value) { return hastings::name(value); }); \
  }

#define HASTINGS_FOR_EIGEN_AND_NUMBER(name)                                    \
  template <class Derived, Number T>                                           \
  Evaluated<Derived, T> name(const Eigen::DenseBase<Derived>& x, const T& y) { \
    return detail::by_coefficient<Evaluated<Derived, T>>(                      \
        x, [&](const auto& value) { return hastings::name(value, y); });       \
  }

#define HASTINGS_ON_LANES(name, ...)                                                     \
  HASTINGS_INLINE Lanes name(const Lanes& x) { HASTINGS_BY_PACKET(Lanes, __VA_ARGS__); } \
  HASTINGS_FOR_EIGEN(name)

// As templates, these give way to those of <cmath> wherever a call can see both.
#define HASTINGS_ALSO_ON_DOUBLES(name)                                    \
  template <class = void>                                                 \
  HASTINGS_INLINE double name(double x) {                                 \
    return detail::plain::name(x);                                        \
  }                                                                       \
  template <std::floating_point T>                                        \
  requires(!std::same_as<T, double>) T name(T x) { return std::name(x); } \
  HASTINGS_ON_LANES(name, detail::packet::name(x.packets[p]))

HASTINGS_ALSO_ON_DOUBLES(exp)
HASTINGS_ALSO_ON_DOUBLES(log)
#undef HASTINGS_ALSO_ON_DOUBLES

#define HASTINGS_VECTORISED(name, ...) \
  using std::name;                     \
  HASTINGS_ON_LANES(name, __VA_ARGS__)

HASTINGS_VECTORISED(expm1, detail::packet::expm1(x.packets[p]))
HASTINGS_VECTORISED(log1p, detail::packet::log1p(x.packets[p]))
HASTINGS_VECTORISED(log2, detail::packet::log(x.packets[p]) / std::numbers::ln2)
HASTINGS_VECTORISED(log10, detail::packet::log(x.packets[p]) / std::numbers::ln10)
HASTINGS_VECTORISED(tanh, detail::packet::tanh(x.packets[p]))
HASTINGS_VECTORISED(sqrt, detail::simd::sqrt<double>(x.packets[p]))
HASTINGS_VECTORISED(abs, detail::packet::abs(x.packets[p]))
HASTINGS_VECTORISED(fabs, detail::packet::abs(x.packets[p]))
HASTINGS_VECTORISED(floor, detail::packet::floor(x.packets[p]))
HASTINGS_VECTORISED(ceil, -detail::packet::floor(-x.packets[p]))
HASTINGS_VECTORISED(round, detail::packet::round(x.packets[p]))
HASTINGS_VECTORISED(
    trunc, detail::packet::copysign(detail::packet::floor(detail::packet::abs(x.packets[p])),
                                    x.packets[p]))
#undef HASTINGS_VECTORISED
#undef HASTINGS_ON_LANES

/// exp in single precision, at twice the speed.
template <std::same_as<float> T>
HASTINGS_INLINE BasicLanes<T> exp(const BasicLanes<T>& x) {
  HASTINGS_BY_PACKET(BasicLanes<T>, detail::packet::exp(x.packets[p]));
}

#define HASTINGS_BY_LANE(name)                                                \
  using std::name;                                                            \
  inline Lanes name(const Lanes& x) {                                         \
    return detail::by_lane([](double value) { return std::name(value); }, x); \
  }                                                                           \
  HASTINGS_FOR_EIGEN(name)

HASTINGS_BY_LANE(exp2)
HASTINGS_BY_LANE(cbrt)
HASTINGS_BY_LANE(tan)
HASTINGS_BY_LANE(asin)
HASTINGS_BY_LANE(acos)
HASTINGS_BY_LANE(atan)
HASTINGS_BY_LANE(sinh)
HASTINGS_BY_LANE(cosh)
HASTINGS_BY_LANE(asinh)
HASTINGS_BY_LANE(acosh)
HASTINGS_BY_LANE(atanh)
HASTINGS_BY_LANE(erf)
HASTINGS_BY_LANE(erfc)
HASTINGS_BY_LANE(tgamma)
#undef HASTINGS_BY_LANE

#define HASTINGS_BINARY_BY_LANE(name)                                                 \
  using std::name;                                                                    \
  inline Lanes name(const Lanes& x, const Lanes& y) {                                 \
    return detail::by_lane([](double a, double b) { return std::name(a, b); }, x, y); \
  }                                                                                   \
  HASTINGS_FOR_EIGEN_AND_NUMBER(name)

HASTINGS_BINARY_BY_LANE(atan2)
HASTINGS_BINARY_BY_LANE(hypot)
HASTINGS_BINARY_BY_LANE(fmod)
#undef HASTINGS_BINARY_BY_LANE

using std::isfinite;
using std::isinf;
using std::isnan;
// NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself
HASTINGS_INLINE Mask isnan(const Lanes& x) { return x != x; }
HASTINGS_INLINE Mask isinf(const Lanes& x) { return abs(x) == infinity; }
HASTINGS_INLINE Mask isfinite(const Lanes& x) { return abs(x) < infinity; }

/// As in <cmath>, these ignore an argument that is NaN.
using std::fmax;
using std::fmin;
HASTINGS_INLINE Lanes fmin(const Lanes& x, const Lanes& y) {
  return select(isnan(x), y, select(y < x, y, x));
}
HASTINGS_INLINE Lanes fmax(const Lanes& x, const Lanes& y) {
  return select(isnan(x), y, select(y > x, y, x));
}
HASTINGS_FOR_EIGEN_AND_NUMBER(fmin)
HASTINGS_FOR_EIGEN_AND_NUMBER(fmax)

using std::copysign;
HASTINGS_INLINE Lanes copysign(const Lanes& size, const Lanes& sign) {
  HASTINGS_BY_PACKET(Lanes, detail::packet::copysign(size.packets[p], sign.packets[p]));
}

using std::pow;
HASTINGS_INLINE Lanes pow(const Lanes& x, const Lanes& y) {
  HASTINGS_BY_PACKET(Lanes, detail::packet::pow(x.packets[p], y.packets[p]));
}
HASTINGS_INLINE Lanes pow(const Lanes& x, double y) {
  if (y == 2) return x * x;
  if (y == 3) return x * x * x;
  if (y == -1) return 1.0 / x;
  return pow(x, Lanes(y));
}
HASTINGS_FOR_EIGEN_AND_NUMBER(pow)

namespace detail {

template <unsigned Quarters>
HASTINGS_INLINE Lanes sine(const Lanes& x) {
  HASTINGS_BY_PACKET(Lanes, packet::sine<Quarters>(x.packets[p]));
}

HASTINGS_INLINE Lanes positive_lgamma(const Lanes& x) {
  HASTINGS_BY_PACKET(Lanes, packet::lgamma(x.packets[p]));
}

/// Unlike std::lgamma, it writes no global sign, so threads may call it and loops may hoist it.
HASTINGS_CALLED_KERNEL double plain_lgamma(double x) {
#if defined(_WIN32)
  return std::lgamma(x);
#else
  int sign = 0;
  return ::lgamma_r(x, &sign);
#endif
}

HASTINGS_INLINE double positive_lgamma(double x) { return plain_lgamma(x); }

}  // namespace detail

using std::cos;
using std::sin;
inline Lanes sin(const Lanes& x) {
  const auto plain = [](double value) { return std::sin(value); };
  return detail::except_where(abs(x) > detail::packet::largest_angle, plain, x, detail::sine<0>(x));
}
inline Lanes cos(const Lanes& x) {
  const auto plain = [](double value) { return std::cos(value); };
  return detail::except_where(abs(x) > detail::packet::largest_angle, plain, x, detail::sine<1>(x));
}
HASTINGS_FOR_EIGEN(sin)
HASTINGS_FOR_EIGEN(cos)

/// log |Gamma(x)|. Unlike std::lgamma, it is safe on several threads.
template <detail::Arithmetic T>
double lgamma(T x) {
  return detail::plain_lgamma(static_cast<double>(x));
}
inline Lanes lgamma(const Lanes& x) {
  return detail::except_where(x < 0.0, detail::plain_lgamma, x, detail::positive_lgamma(abs(x)));
}
HASTINGS_FOR_EIGEN(lgamma)

}  // namespace hastings
