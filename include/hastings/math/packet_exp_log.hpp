// The exponential, the logarithm and their relatives on one register, without branches.
//
// The polynomials are Taylor series, shortened by Chebyshev economisation on the stated range.
#pragma once

#include <array>
#include <numbers>

#include "hastings/math/simd.hpp"

namespace hastings::detail::packet {

using Doubles = simd::Packet<double>;
using Words = simd::Packet<std::uint64_t>;
using simd::at_least;
using simd::at_most;
using simd::broadcast;
using simd::multiply_add;

inline constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

/// log(2) in two parts, the first so short that its product with an exponent is exact.
inline constexpr std::array log_two{0x1.62e42fefa2p-1, 0x1.9ef35793c7673p-41};

HASTINGS_INLINE Doubles where(simd::Packet<std::int64_t> mask, Doubles a, Doubles b) {
  return simd::blend<double>(mask, a, b);
}

HASTINGS_INLINE Doubles abs(Doubles x) {
  return std::bit_cast<Doubles>(std::bit_cast<Words>(x) & ~sign_bit);
}

HASTINGS_INLINE Doubles negative_abs(Doubles x) {
  return std::bit_cast<Doubles>(std::bit_cast<Words>(x) | sign_bit);
}

HASTINGS_INLINE Doubles copysign(Doubles size, Doubles sign) {
  return std::bit_cast<Doubles>(std::bit_cast<Words>(abs(size)) |
                                (std::bit_cast<Words>(sign) & sign_bit));
}

/// c[0] + c[1] x + ..., with the even and odd powers apart, which halves the latency.
template <class P, class T, std::size_t N>
HASTINGS_INLINE P polynomial(P x, const std::array<T, N>& c) {
  const P x2 = x * x;
  P sums[2];
  sums[(N - 1) % 2] = broadcast(c[N - 1]);
  sums[N % 2] = broadcast(c[N - 2]);
  HASTINGS_UNROLL
  for (int i = static_cast<int>(N) - 3; i >= 0; --i) {
    sums[i % 2] = multiply_add(sums[i % 2], x2, broadcast(c[i]));
  }
  return multiply_add(sums[1], x, sums[0]);
}

template <class T>
struct ExpConstants;

template <>
struct ExpConstants<double> {
  static constexpr double limit = 750;  // beyond it, exp is 0 or infinite
  static constexpr std::array log_two = packet::log_two;
  // (exp(r) - 1 - r) / r^2 for |r| < log(2) / 2
  static constexpr std::array series{
      0.5000000000000001,     0.1666666666666667,     0.04166666666662413,    0.008333333333326136,
      0.001388888891721154,   0.00019841269874817515, 2.4801521299750923e-05, 2.75572554044176e-06,
      2.7620086491464514e-07, 2.5105215165649368e-08};
};

template <>
struct ExpConstants<float> {
  static constexpr float limit = 105;
  static constexpr std::array log_two{0.693359375F, -2.12194440e-4F};
  static constexpr std::array series{0.500000001F, 0.16666577F, 0.0416664649F, 0.00836318012F,
                                     0.00139336504F};
};

/// exp(x) as (1 + fraction) * 2^exponent.
template <class T>
struct ExpParts {
  simd::Packet<T> fraction, exponent;
};

/// The parts of exp(x + tail), for x within the limit and a tiny tail.
template <class P, class... Tail, class T = simd::Element<P>>
HASTINGS_INLINE ExpParts<T> exp_parts(P x, Tail... tail) {
  using Constants = ExpConstants<T>;
  const P rounder = broadcast(simd::rounder<T>);
  const P k = multiply_add(x, broadcast(std::numbers::log2e_v<T>), rounder) - rounder;
  const P rough = multiply_add(k, broadcast(-Constants::log_two[0]), x);
  const P r = (multiply_add(k, broadcast(-Constants::log_two[1]), rough) + ... + tail);
  return {multiply_add(r * r, polynomial(r, Constants::series), r), k};
}

template <class P, class... Tail>
HASTINGS_INLINE P exp_of_sum(P x, Tail... tail) {
  using T = simd::Element<P>;
  const P limit = broadcast(ExpConstants<T>::limit);
  const auto parts = exp_parts(at_most(limit, at_least(-limit, x)), tail...);
  return simd::scale(parts.fraction + T{1}, parts.exponent);
}

template <class P>
HASTINGS_KERNEL P exp(P x) {
  return exp_of_sum(x);
}

/// exp(x) for x <= 0, to an absolute error of 5e-16, which is all that 1 + exp(x) can use.
HASTINGS_INLINE Doubles exp_beside_one(Doubles x) {
  // exp(r) for |r| < log(2) / 2
  constexpr std::array series{1.0,
                              1.0000000000000067,
                              0.5000000000000019,
                              0.16666666666554325,
                              0.041666666666487974,
                              0.008333333385695266,
                              0.001388888895234707,
                              0.00019841170236135905,
                              2.480148544815057e-05,
                              2.7640194893802356e-06,
                              2.763265216957956e-07};
  const Doubles bounded = at_least(broadcast(-100.0), x);
  const Doubles rounder = broadcast(simd::rounder<double>);
  const Doubles k = multiply_add(bounded, broadcast(std::numbers::log2e), rounder) - rounder;
  const Doubles r = multiply_add(k, broadcast(-std::numbers::ln2), bounded);
  return simd::scale_normal(polynomial(r, series), k);
}

HASTINGS_KERNEL Doubles expm1(Doubles x) {
  const auto parts = exp_parts(at_most(broadcast(710.0), at_least(broadcast(-40.0), x)));
  // Half the result, since 2^exponent alone may overflow where the result does not.
  const Doubles power = simd::scale_normal(broadcast(1.0), parts.exponent - 1.0);
  const Doubles half = multiply_add(parts.fraction, power, power - 0.5);
  return where(abs(x) < 0x1p-60, x, half + half);
}

HASTINGS_KERNEL Doubles tanh(Doubles x) {
  const Doubles t = expm1(2.0 * at_most(broadcast(20.0), abs(x)));
  return copysign(t / (t + 2.0), x);
}

/// log((1 + f) * 2^k), for 1 + f between sqrt(1/2) and sqrt(2). It is 2 atanh(s) + k log(2).
HASTINGS_INLINE Doubles log_of_parts(Doubles f, Doubles k) {
  // (2 atanh(s) - 2 s) / s^3 in powers of s^2, for |s| < 0.1716
  constexpr std::array series{0.666666666666667,   0.3999999999989895, 0.28571428626199113,
                              0.22222211101879027, 0.18182891314269,   0.15331654528864483,
                              0.1461722010170369};
  const Doubles s = f / (f + 2.0);
  const Doubles z = s * s;
  const Doubles rest = multiply_add(z, polynomial(z, series), -f);  // as 2 s = f - s f
  const Doubles small = multiply_add(s, rest, k * log_two[1]);
  return multiply_add(k, broadcast(log_two[0]), f + small);
}

/// `usual` where x is positive and finite, and log(x) elsewhere.
HASTINGS_INLINE Doubles with_log_edges(Doubles x, Doubles usual) {
  const Doubles not_positive = where(x == 0.0, broadcast(-infinity), broadcast(not_a_number));
  return where(x > 0.0, where(x < infinity, usual, x), not_positive);
}

HASTINGS_KERNEL Doubles log(Doubles x) {
  const simd::Factors factors = simd::factorise(x);
  return with_log_edges(x, log_of_parts(factors.mantissa - 1.0, factors.exponent));
}

HASTINGS_KERNEL Doubles log1p(Doubles x) {
  const Doubles sum = x + 1.0;
  const Doubles k = simd::factorise(sum).exponent;
  // (1 + x) / 2^k - 1, without the rounding of 1 + x. The two steps keep the power normal.
  const Doubles power = simd::scale_normal(broadcast(1.0), 2.0 - k) * 0.25;
  const Doubles usual = log_of_parts(multiply_add(x, power, power - 1.0), k);
  return where(x == 0.0, x, with_log_edges(sum, usual));
}

HASTINGS_KERNEL Doubles log1p_exp(Doubles x) {
  const Doubles t = exp_of_sum(negative_abs(x));
  const auto halved = t > std::numbers::sqrt2 - 1;
  const Doubles f = where(halved, multiply_add(t, broadcast(0.5), broadcast(-0.5)), t);
  return at_least(Doubles{}, x) + log_of_parts(f, where(halved, broadcast(1.0), Doubles{}));
}

HASTINGS_KERNEL Doubles inv_logit(Doubles x) {
  const Doubles t = exp_of_sum(negative_abs(x));
  return where(x < 0.0, t, broadcast(1.0)) / (t + 1.0);
}

}  // namespace hastings::detail::packet
