// The exponential, the logarithm and their relatives on one register, without branches.
//
// The polynomials are Taylor series, shortened by Chebyshev economisation on the stated range.
#pragma once

#include <array>
#include <numbers>

#include "hastings/math/simd_moves.hpp"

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

HASTINGS_INLINE double where(bool condition, double a, double b) {
  const std::uint64_t mask = -static_cast<std::uint64_t>(condition);
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(a) & mask) |
                               (std::bit_cast<std::uint64_t>(b) & ~mask));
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
  sums[(N - 1) % 2] = c[N - 1] - P{};
  sums[N % 2] = c[N - 2] - P{};
  HASTINGS_UNROLL
  for (int i = static_cast<int>(N) - 3; i >= 0; --i) {
    sums[i % 2] = multiply_add(sums[i % 2], x2, c[i] - P{});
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
template <class P>
struct ExpParts {
  using T = simd::Element<P>;
  /// Adding this leaves the sum of two biased exponents in the lowest bits.
  static constexpr T rounder = simd::rounder<T> + 2 * (std::numeric_limits<T>::max_exponent - 1);

  P fraction;
  P shifted;  // exponent + rounder

  [[nodiscard]] HASTINGS_INLINE P exponent() const { return shifted - rounder; }

  /// The power comes in two halves, so that the result can overflow and underflow.
  [[nodiscard]] HASTINGS_INLINE P value() const {
    using Word = std::make_unsigned_t<simd::Signed<T>>;
    using Bits = std::conditional_t<std::is_same_v<P, T>, Word, simd::Packet<Word>>;
    constexpr int shift = std::numeric_limits<T>::digits - 1;
    const auto both = std::bit_cast<Bits>(shifted);
    const Bits half = both >> 1 << shift;
    const auto power = std::bit_cast<P>(half);
    return multiply_add(fraction, power, power) * std::bit_cast<P>((both << shift) - half);
  }
};

/// x - k log(2), without losing digits to a large k.
template <class P>
HASTINGS_INLINE P less_log_twos(P x, P k) {
  constexpr auto parts = ExpConstants<simd::Element<P>>::log_two;
  return multiply_add(k, -parts[1] - P{}, multiply_add(k, -parts[0] - P{}, x));
}

/// The parts of exp(x + tail), for x within the limit and a tiny tail.
template <class P, class... Tail, class T = simd::Element<P>>
HASTINGS_INLINE ExpParts<P> exp_parts(P x, Tail... tail) {
  const P rounder = ExpParts<P>::rounder - P{};
  const P shifted = multiply_add(x, std::numbers::log2e_v<T> - P{}, rounder);
  const P r = (less_log_twos(x, shifted - rounder) + ... + tail);
  return {multiply_add(r * r, polynomial(r, ExpConstants<T>::series), r), shifted};
}

/// exp(x) where registers hold tables: one of 2^(j / 16) leaves a short series. `rest(k)` is
/// x - k log(2).
template <class Rest>
HASTINGS_INLINE Doubles exp_by_table(Doubles x, Rest rest) {
  alignas(64) static constexpr double powers[]{
      0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
      0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
      0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
      0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};
  // (exp(r) - 1 - r) / r^2 for |r| < log(2) / 32
  constexpr std::array series{0.5000000000000001, 0.16666666665301688, 0.04166666666359547,
                              0.008333449701291374, 0.0013889063440693241};
  const Doubles rounder = broadcast(simd::rounder<double> / 16);
  const Doubles shifted = multiply_add(x, broadcast(std::numbers::log2e), rounder);
  const Doubles k = shifted - rounder;
  const Doubles r = rest(k);
  const Doubles power = simd::look_up(powers, std::bit_cast<Words>(shifted));
  const Doubles fraction = multiply_add(r * r, polynomial(r, series), r);
  return simd::scale_normal(multiply_add(power, fraction, power), k);
}

template <class P, class... Tail>
HASTINGS_INLINE P exp_of_sum(P x, Tail... tail) {
  using T = simd::Element<P>;
  const P limit = broadcast(ExpConstants<T>::limit);
  const P bounded = at_most(limit, at_least(-limit, x));
  if constexpr (simd::has_register_tables && sizeof(T) == 8) {
    return exp_by_table(bounded, [&](P k) { return (less_log_twos(bounded, k) + ... + tail); });
  } else {
    return exp_parts(bounded, tail...).value();
  }
}

template <class P>
HASTINGS_KERNEL P exp(P x) {
  return exp_of_sum(x);
}

/// exp(x) to a relative error of (2 + |x| / 3) 2^-53, for a term of a sum. Where it should
/// overflow, it may give NaN or an infinity of either sign.
HASTINGS_INLINE Doubles exp_for_sum(Doubles x) {
  if constexpr (!simd::has_register_tables) return exp_of_sum(x);
  const Doubles bounded = at_least(broadcast(-ExpConstants<double>::limit), x);
  return exp_by_table(
      bounded, [&](Doubles k) { return multiply_add(k, broadcast(-std::numbers::ln2), bounded); });
}

/// exp(x) for x <= 0, to an absolute error of 5e-16, which is all that 1 + exp(x) can use.
HASTINGS_INLINE Doubles exp_beside_one(Doubles x) {
  if constexpr (simd::has_register_tables) return exp_for_sum(x);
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
  const Doubles power = simd::scale_normal(broadcast(1.0), parts.exponent() - 1.0);
  const Doubles half = multiply_add(parts.fraction, power, power - 0.5);
  return where(abs(x) < 0x1p-60, x, half + half);
}

HASTINGS_KERNEL Doubles tanh(Doubles x) {
  const Doubles t = expm1(2.0 * at_most(broadcast(20.0), abs(x)));
  return copysign(t / (t + 2.0), x);
}

/// log((1 + f) * 2^k), for 1 + f between sqrt(1/2) and sqrt(2). It is 2 atanh(s) + k log(2).
template <class P>
HASTINGS_INLINE P log_of_parts(P f, P k) {
  // (2 atanh(s) - 2 s) / s^3 in powers of s^2, for |s| < 0.1716
  constexpr std::array series{0.666666666666667,   0.3999999999989895, 0.28571428626199113,
                              0.22222211101879027, 0.18182891314269,   0.15331654528864483,
                              0.1461722010170369};
  const P s = f / (f + 2.0);
  const P z = s * s;
  const P rest = multiply_add(z, polynomial(z, series), -f);  // as 2 s = f - s f
  const P small = multiply_add(s, rest, k * log_two[1]);
  return multiply_add(k, log_two[0] - P{}, f + small);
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

/// log(1 + t) for t from 0 to 1.
template <class P>
HASTINGS_INLINE P log1p_of_fraction(P t) {
  const auto halved = t > std::numbers::sqrt2 - 1;
  const P f = where(halved, multiply_add(t, 0.5 - P{}, -0.5 - P{}), t);
  return log_of_parts(f, where(halved, 1.0 - P{}, P{}));
}

HASTINGS_KERNEL Doubles log1p_exp(Doubles x) {
  return at_least(Doubles{}, x) + log1p_of_fraction(exp_of_sum(negative_abs(x)));
}

HASTINGS_KERNEL Doubles inv_logit(Doubles x) {
  const Doubles t = exp_of_sum(negative_abs(x));
  return where(x < 0.0, t, broadcast(1.0)) / (t + 1.0);
}

}  // namespace hastings::detail::packet
