// The exponential and the logarithm of one double, written so that a loop over them vectorises.
//
// A call of <cmath> keeps a loop scalar. So does a choice between two sums or products, which the
// compiler turns into a branch and may not turn back, since arithmetic can raise a flag. Here the
// choices are made on bits.
#pragma once

#include "hastings/math/packet_exp_log.hpp"

namespace hastings::detail::plain {

using packet::where;

HASTINGS_INLINE std::uint64_t bits_of(double x) { return std::bit_cast<std::uint64_t>(x); }

HASTINGS_INLINE double exp(double x) {
  if constexpr (!simd::vectorises_plain_loops) return std::exp(x);
  constexpr double limit = packet::ExpConstants<double>::limit;
  return packet::exp_parts(std::abs(x) > limit ? std::copysign(limit, x) : x).value();
}

HASTINGS_INLINE double log(double x) {
  if constexpr (!simd::vectorises_plain_loops) return std::log(x);
  constexpr auto one = std::bit_cast<std::uint64_t>(1.0);
  constexpr auto lowest = std::bit_cast<std::uint64_t>(0.7071067811865476);
  // The bits of x * 2^64, with an exponent that can't overflow. The rest is as in
  // `simd::factorise`.
  const std::uint64_t bits = bits_of(x);
  const std::uint64_t raised = bits + (std::uint64_t{64} << 52);
  const std::uint64_t is_subnormal = -((bits - bits_of(0x1p-1022)) >> 63);
  const std::uint64_t shifted =
      raised + ((bits_of(x * 0x1p64) - raised) & is_subnormal) + (one - lowest);
  const auto mantissa = std::bit_cast<double>((shifted & 0xfffffffffffffU) + lowest);
  // The edges go by way of the exponent. A scalar loop branches round this, as it is all integers.
  std::uint64_t biased = (shifted >> 52) | bits_of(0x1p52);
  if (bits - 1 >= bits_of(infinity) - 1) [[unlikely]] {
    const std::uint64_t is_zero = bits << 1 == 0;
    const std::uint64_t is_undefined = std::uint64_t{bits != bits_of(infinity)} - is_zero;
    biased = bits_of(infinity) | is_zero << 63 | is_undefined << 51;
  }
  return packet::log_of_parts(mantissa - 1, std::bit_cast<double>(biased) - (0x1p52 + 1087));
}

HASTINGS_INLINE double log1p_exp(double x) {
  const double small = exp(-std::abs(x));
  if constexpr (!simd::vectorises_plain_loops) return (x > 0 ? x : 0.0) + std::log1p(small);
  return where(x > 0, x, 0) + packet::log1p_of_fraction(small);
}

HASTINGS_INLINE double inv_logit(double x) {
  const double small = exp(-std::abs(x));
  return where(x < 0, small, 1) / (1 + small);
}

}  // namespace hastings::detail::plain
