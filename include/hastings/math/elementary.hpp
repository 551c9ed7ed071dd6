// Elementary functions: those of <cmath>, and the log-scale ones that statistics adds to them.
#pragma once

#include <iterator>

#include "hastings/math/cmath.hpp"
#include "hastings/math/log1p_exp_table.hpp"

namespace hastings {

template <Number T>
HASTINGS_INLINE CommonReal<T> square(const T& x) {
  const CommonReal<T> real = x;
  return real * real;
}
HASTINGS_FOR_EIGEN(square)

/// log(1 + exp(x)), without overflow.
template <detail::Arithmetic T>
HASTINGS_INLINE double log1p_exp(T x) {
  return detail::plain::log1p_exp(static_cast<double>(x));
}
template <class Precise = long double>
HASTINGS_INLINE Lanes log1p_exp(const Lanes& x) {
  if constexpr (detail::simd::has_register_tables || std::numeric_limits<Precise>::digits < 64) {
    HASTINGS_BY_PACKET(Lanes, detail::packet::log1p_exp(x.packets[p]));
  } else {
    HASTINGS_BY_PACKET(Lanes, detail::packet::log1p_exp_by_table<Precise>(x.packets[p]));
  }
}
HASTINGS_FOR_EIGEN(log1p_exp)

/// 1 / (1 + exp(-x)).
template <detail::Arithmetic T>
HASTINGS_INLINE double inv_logit(T x) {
  return detail::plain::inv_logit(static_cast<double>(x));
}
HASTINGS_INLINE Lanes inv_logit(const Lanes& x) {
  HASTINGS_BY_PACKET(Lanes, detail::packet::inv_logit(x.packets[p]));
}
HASTINGS_FOR_EIGEN(inv_logit)

/// log(p / (1 - p)).
template <Number T>
CommonReal<T> logit(const T& p) {
  // The odds of the likelier side, less one, keep their precision near 0, 1/2 and 1.
  const CommonReal<T> real = p;
  const CommonReal<T> gap = 2.0 * real - 1.0;
  const CommonReal<T> rarer = select(real < 0.5, real, 1.0 - real);
  const CommonReal<T> size = log1p(abs(gap) / rarer);
  const auto overflows = rarer < 1e-300;
  return copysign(any(overflows) ? select(overflows, -log(rarer), size) : size, gap);
}
HASTINGS_FOR_EIGEN(logit)

/// log(1 - x).
template <Number T>
HASTINGS_INLINE CommonReal<T> log1m(const T& x) {
  return log1p(-static_cast<CommonReal<T>>(x));
}
HASTINGS_FOR_EIGEN(log1m)

/// log(1 - exp(x)), for x <= 0.
template <Number T>
CommonReal<T> log1m_exp(const T& x) {
  const CommonReal<T> real = x;
  const auto near_zero = real > -std::numbers::ln2;
  if (all(near_zero)) return log(-expm1(real));
  const CommonReal<T> far = log1m(exp(real));
  return any(near_zero) ? select(near_zero, log(-expm1(real)), far) : far;
}
HASTINGS_FOR_EIGEN(log1m_exp)

/// log(inv_logit(x)).
template <Number T>
HASTINGS_INLINE CommonReal<T> log_inv_logit(const T& x) {
  return -log1p_exp(-static_cast<CommonReal<T>>(x));
}
HASTINGS_FOR_EIGEN(log_inv_logit)

/// log(1 - inv_logit(x)).
template <Number T>
HASTINGS_INLINE CommonReal<T> log1m_inv_logit(const T& x) {
  return -log1p_exp(x);
}
HASTINGS_FOR_EIGEN(log1m_inv_logit)

/// The standard normal distribution function.
template <Number T>
CommonReal<T> Phi(const T& x) {  // NOLINT(readability-identifier-naming): Stan's name
  return 0.5 * erfc(static_cast<CommonReal<T>>(x) * (-std::numbers::sqrt2 / 2));
}
HASTINGS_FOR_EIGEN(Phi)  // NOLINT(readability-identifier-naming)

/// log(exp(a) + exp(b)), without overflow.
template <Number A, Number B>
CommonReal<A, B> log_sum_exp(const A& a, const B& b) {
  const CommonReal<A, B> x = a;
  const CommonReal<A, B> y = b;
  const CommonReal<A, B> gap = select(x == y, 0.0, -abs(x - y));  // equal infinities have no gap
  return select(x > y, x, y) + log1p_exp(gap);
}

namespace detail {

/// The log of the sum of exp(value), over the values that `for_each` hands to its argument.
template <RealType Real, class ForEach>
Real log_sum_exp_over(ForEach for_each) {
  Real largest = -infinity;
  for_each([&](const Real& value) { largest = select(value > largest, value, largest); });
  const Real shift = select(isfinite(largest), largest, 0.0);
  Real sum = 0.0;
  for_each([&](const Real& value) { sum += exp(value - shift); });
  return shift + log(sum);
}

template <class Derived>
void as_dense(const Eigen::DenseBase<Derived>&);

template <class T>
concept EigenDense = requires(const T& x) {
  as_dense(x);
};

template <class Range>
using RangeValue = std::remove_cvref_t<decltype(*std::begin(std::declval<const Range&>()))>;

}  // namespace detail

/// The log of the sum of exp over all coefficients: -infinity if there are none.
template <class Derived>
CommonReal<typename Derived::Scalar> log_sum_exp(const Eigen::DenseBase<Derived>& x) {
  const detail::Evaluator<Derived> values(x.derived());
  return detail::log_sum_exp_over<CommonReal<typename Derived::Scalar>>([&](auto visit) {
    for (Index j = 0; j < x.cols(); ++j) {
      for (Index i = 0; i < x.rows(); ++i) visit(values.coeff(i, j));
    }
  });
}

template <class Range>
requires(!detail::EigenDense<Range> && Number<detail::RangeValue<Range>>)
    CommonReal<detail::RangeValue<Range>> log_sum_exp(const Range& x) {
  return detail::log_sum_exp_over<CommonReal<detail::RangeValue<Range>>>([&](auto visit) {
    for (const auto& value : x) visit(value);
  });
}

/// log(weight exp(a) + (1 - weight) exp(b)): a mixture of two log densities.
template <Number Weight, Number A, Number B>
CommonReal<Weight, A, B> log_mix(const Weight& weight, const A& a, const B& b) {
  return log_sum_exp(log(static_cast<CommonReal<Weight>>(weight)) + a, log1m(weight) + b);
}

namespace detail {

/// What Stirling's formula leaves out of lgamma(x), from `stirling_start` on.
template <RealType Real>
Real stirling_remainder(const Real& x) {
  const Real inverse = 1.0 / x;
  Real sum = 0.0;
  for (int i = std::ssize(packet::stirling_series) - 1; i >= 0; --i) {
    sum = sum * (inverse * inverse) + packet::stirling_series[i];
  }
  return sum * inverse;
}

/// lgamma(a + n) - lgamma(a) for n >= 0, without the cancellation that a large `a` brings.
template <RealType A, RealType N>
CommonReal<A, N> log_rising_factorial(const A& a, const N& n, const A& lgamma_a) {
  const auto large = a >= packet::stirling_start;
  CommonReal<A, N> result = 0.0;
  if (!all(large)) result = lgamma(a + n) - lgamma_a;
  if (!any(large)) return result;
  const auto remainders = stirling_remainder(a + n) - stirling_remainder(a);
  return select(large, (a - 0.5) * log1p(n / a) + n * (log(a + n) - 1.0) + remainders, result);
}

template <RealType A, RealType N>
CommonReal<A, N> log_rising_factorial(const A& a, const N& n) {
  return log_rising_factorial(a, n, positive_lgamma(a));
}

}  // namespace detail

/// The log of the beta function, for a, b >= 0.
template <Number A, Number B>
CommonReal<A, B> lbeta(const A& a, const B& b) {
  using Real = CommonReal<A, B>;
  const Real x = a;
  const Real y = b;
  const Real small = select(x < y, x, y);
  const Real large = select(x < y, y, x);
  const Real usual = lgamma(small) - detail::log_rising_factorial(large, small);
  const Real edged = select(small == 0.0, infinity, select(large == infinity, -infinity, usual));
  return select(x >= 0.0 && y >= 0.0, edged, not_a_number);
}

/// The log of the binomial coefficient, for n >= 0: -infinity unless 0 <= k <= n.
template <Number N, Number K>
CommonReal<N, K> lchoose(const N& n, const K& k) {
  using Real = CommonReal<N, K>;
  const Real total = n;
  const Real chosen = k;
  const Real fewer = select(total - chosen > chosen, chosen, total - chosen);
  const Real usual = detail::log_rising_factorial(total - fewer + 1.0, fewer) - lgamma(fewer + 1.0);
  const Real edged = select(fewer < 0.0, -infinity, select(fewer == 0.0, 0.0, usual));
  return select(total >= 0.0, edged, not_a_number);
}

}  // namespace hastings
