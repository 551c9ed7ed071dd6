// log(1 + exp(x)) from a table of short polynomials. In narrow registers, fetching a polynomial for
// each element is faster than an exponential and a logarithm.
#pragma once

#include "hastings/math/packet_exp_log.hpp"

namespace hastings::detail::packet {

/// log(1 + exp(-a)) near each multiple of 1/8, in powers of the distance from it.
/// The table is made in `Precise`, and only by programs that use it.
template <class Precise>
struct Log1pExpTable {
  static constexpr int per_unit = 8;
  static constexpr int limit = 38;  // from here on, the function is exp(-a)
  static constexpr int terms = 8;

  alignas(64) double pieces[limit * per_unit + 1][terms]{};

  constexpr Log1pExpTable() {
    Precise ratio = 1;  // exp(-1 / per_unit)
    for (int n = 20; n > 0; --n) ratio = 1 - ratio / (per_unit * n);
    Precise odds = 1;
    for (auto& piece : pieces) {
      expand(odds, piece);
      odds *= ratio;
    }
  }

 private:
  static constexpr void expand(Precise odds, double* piece) {
    Precise c[terms + 1]{};
    const Precise s = odds / (2 + odds);  // the value is 2 atanh(s)
    Precise power = 2 * s;
    for (int k = 1; power > s * 0x1p-64; k += 2, power *= s * s) c[0] += power / k;

    // The slope is -p, where p = odds / (1 + odds), and p' = p^2 - p gives the Taylor series of p.
    Precise p[terms]{odds / (1 + odds)};
    for (int n = 1; n <= terms; ++n) {
      c[n] = -p[n - 1] / n;
      if (n == terms) break;
      for (int k = 0; k < n; ++k) p[n] += p[k] * p[n - 1 - k];
      p[n] = (p[n] - p[n - 1]) / n;
    }

    // Chebyshev economisation spreads the eighth power over the lower ones.
    constexpr Precise h2 = Precise{1} / (4 * per_unit * per_unit);
    c[6] += c[8] * h2 * 2;
    c[4] -= c[8] * h2 * h2 * 5 / 4;
    c[2] += c[8] * h2 * h2 * h2 / 4;
    c[0] -= c[8] * h2 * h2 * h2 * h2 / 128;
    for (int n = 0; n < terms; ++n) piece[n] = static_cast<double>(c[n]);
  }
};

template <class Precise>
inline constexpr Log1pExpTable<Precise> log1p_exp_table;

template <class Precise>
HASTINGS_KERNEL Doubles log1p_exp_by_table(Doubles x) {
  using Table = Log1pExpTable<Precise>;
  const Doubles a = abs(x);
  const Doubles limit = broadcast(double{Table::limit});
  const Doubles rounder = broadcast(simd::rounder<double> / Table::per_unit);
  const Doubles shifted = at_most(a, limit) + rounder;  // NaN goes to the limit too
  const Doubles r = a - (shifted - rounder);

  const double* pieces[simd::size<double>];
  HASTINGS_UNROLL
  for (int i = 0; i < simd::size<double>; ++i) {
    const auto row = static_cast<std::uint32_t>(std::bit_cast<Words>(shifted)[i]);
    pieces[i] = log1p_exp_table<Precise>.pieces[row];
  }
  // Each pair of coefficients is one load for each element.
  const Doubles r2 = r * r;
  auto [even, odd] = simd::load_pairs(pieces, Table::terms - 2);
  HASTINGS_UNROLL
  for (int n = Table::terms - 4; n > 0; n -= 2) {
    const auto [low, high] = simd::load_pairs(pieces, n);
    even = multiply_add(even, r2, low);
    odd = multiply_add(odd, r2, high);
  }
  const auto [value, slope] = simd::load_pairs(pieces, 0);
  Doubles rest = multiply_add(multiply_add(multiply_add(odd, r, even), r, slope), r, value);
  if (simd::bits<double>(a > limit) != 0) [[unlikely]] {
    rest = where(a > limit, exp(-a), rest);
  }
  return at_least(Doubles{}, x) + rest;
}

}  // namespace hastings::detail::packet
