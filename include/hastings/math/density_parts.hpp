// What the log densities share: checked parameters, and the rules at the edge of the support.
#pragma once

#include "hastings/math/arguments.hpp"

namespace hastings::detail {

inline constexpr double log_root_two_pi = 0.91893853320467274;
inline constexpr double log_pi = 1.1447298858494002;

// A log that the compiler may fold or move out of a loop, which errno forbids for std::log.
#if defined(__clang__) && defined(__ELF__)
[[gnu::const]] double pure_log(double x) noexcept __asm__("log");
#else
HASTINGS_CALLED_KERNEL double log_without_errno(double x) { return std::log(x); }
HASTINGS_INLINE double pure_log(double x) {
  return __builtin_constant_p(x) != 0 ? std::log(x) : log_without_errno(x);
}
#endif
HASTINGS_INLINE Lanes pure_log(const Lanes& x) { return log(x); }

/// x where it is positive and finite, and NaN elsewhere, which then spreads to the density.
template <RealType Real>
HASTINGS_INLINE Real if_positive(const Real& x) {
  return select(x > 0.0, select(x < infinity, x, not_a_number), not_a_number);
}

/// -infinity where y is outside the support. The constant comes last, so that its NaN prevails.
template <class Outside, RealType Kernel, RealType Constant>
HASTINGS_INLINE auto supported(const Outside& outside, const Kernel& kernel,
                               const Constant& constant) {
  return select(outside, -infinity, kernel) + constant;
}

/// 0, or NaN if x is: a constant that only says whether a parameter is valid.
template <RealType Real>
HASTINGS_INLINE Real validity(const Real& x) {
  return select(isnan(x), x, 0.0);
}

/// The log of x^power, given log(x), where 0^0 is 1.
template <RealType Power, RealType Log>
HASTINGS_INLINE CommonReal<Power, Log> log_power(const Log& log_x, const Power& power) {
  return power * select(power == 0.0, validity(log_x), log_x);
}

/// A parameter that must be positive and finite. The compiler drops the members that go unused.
template <RealType Real>
struct Positive {
  Real value, inverse, log;
};

inline constexpr auto as_positive = HASTINGS_LAMBDA(const auto& x) {
  const auto value = if_positive(x);
  return Positive<std::remove_cvref_t<decltype(x)>>{value, 1.0 / value, pure_log(value)};
};

template <class T>
HASTINGS_INLINE auto positive_parameter(const T& x) {
  return derive(as_positive, x);
}

/// A positive parameter whose gamma function is needed too.
template <RealType Real>
struct Shape {
  Real value, log, log_gamma;
};

inline constexpr auto as_shape = HASTINGS_LAMBDA(const auto& x) {
  const auto value = if_positive(x);
  return Shape<std::remove_cvref_t<decltype(x)>>{value, pure_log(value), positive_lgamma(value)};
};

/// Two parameters, and the log of the normalising constant that they imply.
template <RealType First, RealType Second>
struct Normalised {
  First first;
  Second second;
  CommonReal<First, Second> constant;
};

template <RealType First, RealType Second>
HASTINGS_INLINE Normalised<First, Second> normalised(const First& first, const Second& second,
                                                     const CommonReal<First, Second>& constant) {
  return {first, second, constant};
}

template <RealType Real>
HASTINGS_INLINE MaskOf<Real> is_not_count(const Real& n) {
  return n < 0.0 || floor(n) < n || n == infinity;
}

inline constexpr int small_counts = 256;

/// log(n!) for small n, from log(n) = log(n - 1) + 2 atanh(1 / (2n - 1)).
inline constexpr std::array<double, small_counts> log_factorials = [] {
  std::array<double, small_counts> table{};
  long double log_n = 0;
  long double sum = 0;
  for (int n = 2; n < small_counts; ++n) {
    const long double s = 1.0L / (2 * n - 1);
    long double series = 0;
    const int last_power = n < 8 ? 41 : (n < 32 ? 17 : 9);  // the next is under 2^-60
    for (int k = last_power; k > 0; k -= 2) series = series * s * s + 1.0L / k;
    log_n += 2 * s * series;
    sum += log_n;
    table[n] = static_cast<double>(sum);
  }
  return table;
}();

/// log(n!) where n is a count, and NaN where n is.
HASTINGS_INLINE double log_factorial(double n) {
  return n >= 0 && n < small_counts ? log_factorials[static_cast<int>(n)] : lgamma(n + 1);
}
HASTINGS_INLINE Lanes log_factorial(const Lanes& n) { return positive_lgamma(n + 1.0); }

/// The same where n is a count below 16.
HASTINGS_INLINE packet::Doubles small_log_factorial(packet::Doubles n) {
  // GCC 12.2 may take a constant register that begins with two equal words for a repeat of them.
  const double* table = log_factorials.data();
  asm("" : "+r"(table));
  return simd::look_up(table, std::bit_cast<packet::Words>(n + 0x1p52));
}

/// lchoose(n, k) where both are counts.
template <RealType N, RealType K>
HASTINGS_INLINE CommonReal<N, K> log_combinations(const N& n, const K& k) {
  if constexpr (std::same_as<CommonReal<N, K>, double>) {
    if (n < small_counts) return log_factorial(n) - log_factorial(k) - log_factorial(n - k);
  }
  return lchoose(n, k);
}

}  // namespace hastings::detail
