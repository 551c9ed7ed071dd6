// Powers, sines and the log of the gamma function on one register, without branches.
//
// The polynomials are Taylor series, shortened by Chebyshev economisation on the stated range.
#pragma once

#include "hastings/math/packet_exp_log.hpp"

namespace hastings::detail::packet {

/// The nearest integer, with ties to the even one.
HASTINGS_INLINE Doubles rint(Doubles x) {
  const Doubles size = abs(x);
  return where(size < 0x1p52, copysign((size + 0x1p52) - 0x1p52, x), x);
}

HASTINGS_INLINE Doubles floor(Doubles x) {
  const Doubles nearest = rint(x);
  return where(nearest > x, nearest - 1.0, nearest);
}

/// The nearest integer, with ties away from zero.
HASTINGS_INLINE Doubles round(Doubles x) {
  const Doubles below = floor(abs(x));
  return copysign(where(abs(x) - below >= 0.5, below + 1.0, below), x);
}

/// A number of twice the usual precision: head + tail.
struct Extended {
  Doubles head, tail;
};

HASTINGS_INLINE Extended exact_product(Doubles a, Doubles b) {
  const Doubles product = a * b;
  return {product, simd::product_error(a, b, product)};
}

/// `large` must be zero or no smaller than `small`.
HASTINGS_INLINE Extended exact_sum(Doubles large, Doubles small) {
  const Doubles sum = large + small;
  return {sum, small - (sum - large)};
}

/// log(x) to 63 bits, for a positive finite x, since pow magnifies its error up to 745 times.
HASTINGS_INLINE Extended extended_log(Doubles x) {
  // (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 in powers of s^2, for |s| < 0.1716
  constexpr std::array series{0.4,
                              0.2857142857142937,
                              0.2222222222165363,
                              0.18181818335852384,
                              0.15384594917928573,
                              0.13334806914288386,
                              0.11706181517158074,
                              0.11723710329431089};
  constexpr std::array two_thirds{2.0 / 3, 0x1p-53 / 3};
  const auto [mantissa, k] = simd::factorise(x);
  const Doubles f = mantissa - 1.0;
  const Extended divisor = exact_sum(broadcast(2.0), f);
  const Doubles s = f / divisor.head;
  const Extended back = exact_product(s, divisor.head);
  const Doubles s_tail = ((f - back.head) - back.tail - s * divisor.tail) / divisor.head;

  const Extended z = exact_product(s, s);
  const Extended cube = exact_product(z.head, s);
  const Extended cubic = exact_product(cube.head, broadcast(two_thirds[0]));
  const Doubles rest = cube.head * (z.head * polynomial(z.head, series) + two_thirds[1]) +
                       (cubic.tail + (cube.tail + z.tail * s) * two_thirds[0]) +
                       (2.0 * s_tail / (1.0 - z.head) + k * log_two[1]);
  const Extended first = exact_sum(k * log_two[0], s + s);
  const Extended second = exact_sum(first.head, cubic.head);
  return exact_sum(second.head, (first.tail + second.tail) + rest);
}

HASTINGS_CALLED_KERNEL Doubles pow(Doubles x, Doubles y) {
  const Doubles one = broadcast(1.0);
  const Doubles base = abs(x);
  const Extended logarithm = extended_log(base);
  const Extended power = exact_product(with_log_edges(base, logarithm.head), y);
  const Doubles tail = where(abs(power.head) < 750.0, power.tail + logarithm.tail * y, Doubles{});
  const Doubles size = where(base == 1.0, where(y == y, one, y), exp_of_sum(power.head, tail));

  const Doubles if_integer = where(rint(y * 0.5) * 2.0 != y, copysign(size, x), size);
  const Doubles if_fraction =
      where(x < 0.0, where(base < infinity, broadcast(not_a_number), size), size);
  return where(x == 1.0, one, where(y == 0.0, one, where(rint(y) == y, if_integer, if_fraction)));
}

/// Beyond this, `sine` can't subtract the multiple of pi / 2 exactly.
inline constexpr double largest_angle = 1e6;

/// sin(x + Quarters * pi / 2), for |x| up to `largest_angle`.
template <unsigned Quarters>
HASTINGS_KERNEL Doubles sine(Doubles x) {
  constexpr std::array half_pi{0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                               0x1.b839a252049c1p-104};
  // (sin(r) - r) / r^3 and (cos(r) - 1 + r^2 / 2) / r^4 in powers of r^2, for |r| < pi / 4
  constexpr std::array sin_series{-0.16666666666666666,    0.008333333333330946,
                                  -0.00019841269836755419, 2.7557316100836803e-06,
                                  -2.5051131474663988e-08, 1.5918101877910613e-10};
  constexpr std::array cos_series{0.041666666666666664,   -0.0013888888888887395,
                                  2.480158729876363e-05,  -2.755731727061801e-07,
                                  2.0876146029590015e-09, -1.1382614811253895e-11};
  const Doubles rounder = broadcast(simd::rounder<double>);
  const Doubles shifted = multiply_add(x, broadcast(2 * std::numbers::inv_pi), rounder);
  const Doubles k = shifted - rounder;
  Doubles r = x;
  HASTINGS_UNROLL
  for (const double part : half_pi) r = multiply_add(k, broadcast(-part), r);

  const Doubles z = r * r;
  const Doubles sin_r = multiply_add(r * z, polynomial(z, sin_series), r);
  const Doubles cos_r =
      multiply_add(z, multiply_add(z, polynomial(z, cos_series), broadcast(-0.5)), broadcast(1.0));
  const Words quadrant = std::bit_cast<Words>(shifted) + Quarters;
  const auto odd = std::bit_cast<simd::Packet<std::int64_t>>(Words{} - (quadrant & 1U));
  const auto result = std::bit_cast<Doubles>(std::bit_cast<Words>(where(odd, cos_r, sin_r)) ^
                                             ((quadrant << 62) & sign_bit));
  return Quarters == 0 ? where(x == 0.0, x, result) : result;
}

/// From here on, Stirling's series gives lgamma to full precision.
inline constexpr double stirling_start = 8;

/// x (lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2), in powers of 1 / x^2.
inline constexpr std::array stirling_series{1.0 / 12,    -1.0 / 360,      1.0 / 1260,
                                            -1.0 / 1680, 1.0 / 1188,      -691.0 / 360360,
                                            1.0 / 156,   -3617.0 / 122400};

/// lgamma(x) for x >= 0.
HASTINGS_CALLED_KERNEL Doubles lgamma(Doubles x) {
  // lgamma(2 + t) / t for |t| < 1/2
  constexpr std::array series{
      0.42278433509846713,    0.32246703342411326,     -0.0673523010531956,
      0.020580808427780335,   -0.007385551028937974,   0.002890510331036772,
      -0.0011927539009204018, 0.0005096695153484373,   -0.00022315497868931943,
      9.945767440096761e-05,  -4.4923717083746606e-05, 2.0505584372897095e-05,
      -9.45633812061005e-06,  4.3847319318285655e-06,  -1.974188453290763e-06,
      9.199898075692759e-07,  -5.812501250596899e-07,  2.78800133922589e-07};
  constexpr double stirling_constant = 0.41893853320467274;  // (log(2 pi) - 1) / 2
  const Doubles one = broadcast(1.0);

  // A small x is n + t. Gamma(x) is Gamma(2 + t) times the factors, or over them if n < 2.
  const Doubles n = rint(x);
  const Doubles t = x - n;
  Doubles factors = where(n == 0.0, multiply_add(x, x, x), where(n == 1.0, x, one));
  HASTINGS_UNROLL
  for (int i = 1; i <= 6; ++i) factors *= where(n >= i + 2.0, x - static_cast<double>(i), one);

  const auto large = x >= stirling_start;
  const Doubles logarithm = log(where(large, x, factors));
  const Doubles inverse = 1.0 / x;
  const Doubles correction = inverse * polynomial(inverse * inverse, stirling_series);
  return where(large, multiply_add(x - 0.5, logarithm - 1.0, correction + stirling_constant),
               multiply_add(t, polynomial(t, series), where(n < 2.0, -logarithm, logarithm)));
}

}  // namespace hastings::detail::packet
