// One SIMD register and its arithmetic. Only this file and simd_moves.hpp know the processor.
//
// A register is as wide as Eigen's packets. Eigen 3.4 has no 64-bit integer packets, keeps masks in
// full registers and approximates sqrt, so those few things use the compiler's vectors instead.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "hastings/math/eigen.hpp"

/// For the small functions on lanes, which are slow unless their arguments stay in registers.
#define HASTINGS_INLINE [[gnu::always_inline]] inline
#define HASTINGS_UNROLL _Pragma("GCC unroll 16")

/// For the parts of a step, which the sampling loop flattens into itself. Clang's `flatten` goes
/// one call deep, and GCC's loses its way in functions that are always inlined.
#if defined(__clang__)
#define HASTINGS_IN_STEP HASTINGS_INLINE
#else
#define HASTINGS_IN_STEP inline
#endif

/// For the long functions of one register, such as exp. Where lanes take many registers, copies of
/// them would swell the program, so they are called; `const` still lets the call leave a loop.
#if defined(EIGEN_VECTORIZE_AVX512)
#define HASTINGS_KERNEL HASTINGS_INLINE
#else
#define HASTINGS_KERNEL HASTINGS_CALLED_KERNEL
#endif
#define HASTINGS_CALLED_KERNEL [[gnu::const, gnu::noinline]] inline

#if defined(EIGEN_VECTORIZE_AVX512)
#define HASTINGS_X86(name) _mm512_##name
#elif defined(EIGEN_VECTORIZE_AVX)
#define HASTINGS_X86(name) _mm256_##name
#elif defined(EIGEN_VECTORIZE_SSE2)
#define HASTINGS_X86(name) _mm_##name
#endif

namespace hastings::detail::simd {

inline constexpr int eigen_packet_size = Eigen::internal::packet_traits<double>::size;
inline constexpr int bytes = 8 * (eigen_packet_size > 1 ? eigen_packet_size : 2);

/// Whether a table of sixteen doubles fits in two registers, where one instruction looks it up.
inline constexpr bool has_register_tables = bytes == 64;

/// Whether compilers can vectorise a loop that mixes doubles, their bits and fused multiply-adds.
#if defined(EIGEN_VECTORIZE_AVX2) && defined(EIGEN_VECTORIZE_FMA)
inline constexpr bool vectorises_plain_loops = true;
#else
inline constexpr bool vectorises_plain_loops = false;
#endif

template <class T, int Bytes>
struct CompilerVector {
  using Type [[gnu::vector_size(Bytes)]] = T;
};

/// A register of T. It has C++'s arithmetic, bit and comparison operators, element by element.
template <class T>
using Packet = typename CompilerVector<T, bytes>::Type;

template <class T>
inline constexpr int size = bytes / static_cast<int>(sizeof(T));

/// The signed integer that is as wide as T. Comparisons give packets of it, each 0 or -1.
template <class T>
using Signed = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;

template <class P>
auto first_of(P x) -> decltype(+x[0]);
double first_of(double x);

/// The type of a packet's elements. A plain double counts as a packet of one.
template <class P>
using Element = decltype(first_of(P{}));

/// The same value in every element.
template <class T>
HASTINGS_INLINE Packet<T> broadcast(T value) {
  return value - Packet<T>{};
}

/// a * b + c, in one rounding where the processor can.
template <class P>
HASTINGS_INLINE P multiply_add(P a, P b, P c) {
#if defined(HASTINGS_X86) && defined(EIGEN_VECTORIZE_FMA)
  if constexpr (sizeof(Element<P>) == 8) return HASTINGS_X86(fmadd_pd)(a, b, c);
  if constexpr (sizeof(Element<P>) == 4) return HASTINGS_X86(fmadd_ps)(a, b, c);
#else
  return a * b + c;
#endif
}

/// Only for processors that have the instruction.
HASTINGS_INLINE double multiply_add(double a, double b, double c) { return std::fma(a, b, c); }

/// What rounding took from `product`, which is a * b.
HASTINGS_INLINE Packet<double> product_error(Packet<double> a, Packet<double> b,
                                             Packet<double> product) {
#if defined(HASTINGS_X86) && defined(EIGEN_VECTORIZE_FMA)
  return multiply_add(a, b, -product);
#elif defined(__aarch64__) || defined(__FP_FAST_FMA)
  for (int i = 0; i < size<double>; ++i) product[i] = std::fma(a[i], b[i], -product[i]);
  return product;
#else  // Dekker's product: the upper halves multiply exactly.
  using Bits = Packet<std::int64_t>;
  constexpr std::int64_t upper = -(std::int64_t{1} << 27);
  const auto a1 = std::bit_cast<Packet<double>>(std::bit_cast<Bits>(a) & upper);
  const auto b1 = std::bit_cast<Packet<double>>(std::bit_cast<Bits>(b) & upper);
  return (a1 * b1 - product) + a1 * (b - b1) + (a - a1) * b1 + (a - a1) * (b - b1);
#endif
}

/// The larger of the two, and `x` if either is NaN.
template <class P>
HASTINGS_INLINE P at_least(P bound, P x) {
#if defined(HASTINGS_X86)
  if constexpr (sizeof(Element<P>) == 8) return HASTINGS_X86(max_pd)(bound, x);
  if constexpr (sizeof(Element<P>) == 4) return HASTINGS_X86(max_ps)(bound, x);
#else
  return bound > x ? bound : x;
#endif
}

/// The smaller of the two, and `x` if either is NaN.
template <class P>
HASTINGS_INLINE P at_most(P bound, P x) {
#if defined(HASTINGS_X86)
  if constexpr (sizeof(Element<P>) == 8) return HASTINGS_X86(min_pd)(bound, x);
  if constexpr (sizeof(Element<P>) == 4) return HASTINGS_X86(min_ps)(bound, x);
#else
  return bound < x ? bound : x;
#endif
}

/// The correctly rounded square root.
template <class T>
HASTINGS_INLINE Packet<T> sqrt(Packet<T> x) {
#if defined(HASTINGS_X86)
  if constexpr (sizeof(T) == 8) return HASTINGS_X86(sqrt_pd)(x);
  if constexpr (sizeof(T) == 4) return HASTINGS_X86(sqrt_ps)(x);
#else
  for (int i = 0; i < size<T>; ++i) x[i] = std::sqrt(x[i]);
  return x;
#endif
}

/// Bit i is set where element i of the mask is.
template <class T>
HASTINGS_INLINE unsigned bits(Packet<Signed<T>> mask) {
  if constexpr (sizeof(T) == 8) {
#if defined(EIGEN_VECTORIZE_AVX512DQ)
    return _mm512_movepi64_mask(std::bit_cast<__m512i>(mask));
#elif defined(EIGEN_VECTORIZE_AVX) && !defined(EIGEN_VECTORIZE_AVX512)
    return static_cast<unsigned>(_mm256_movemask_pd(std::bit_cast<__m256d>(mask)));
#elif defined(EIGEN_VECTORIZE_SSE2) && !defined(EIGEN_VECTORIZE_AVX)
    return static_cast<unsigned>(_mm_movemask_pd(std::bit_cast<__m128d>(mask)));
#endif
  }
  unsigned result = 0;
  for (int i = 0; i < size<T>; ++i) result |= static_cast<unsigned>(mask[i] & 1) << i;
  return result;
}

/// `a` where the mask is set, and `b` elsewhere.
template <class T>
HASTINGS_INLINE Packet<T> blend(Packet<Signed<T>> mask, Packet<T> a, Packet<T> b) {
#if defined(EIGEN_VECTORIZE_AVX2)
  return mask ? a : b;
#else  // Older processors can't compare 64-bit integers, which `mask ? a : b` would ask for.
  using Bits = Packet<Signed<T>>;
  return std::bit_cast<Packet<T>>((mask & std::bit_cast<Bits>(a)) |
                                  (~mask & std::bit_cast<Bits>(b)));
#endif
}

/// Adding this rounds a small number to an integer, and leaves that integer in the lowest bits.
template <class T>
inline constexpr T rounder = sizeof(T) == 8 ? 0x1.8p52 : 0x1.8p23;

/// x * 2^k, for an integer k such that 2^k is a normal number. With register tables, k may be any
/// number, and is rounded down.
template <class P>
HASTINGS_INLINE P scale_normal(P x, P k) {
  using T = Element<P>;
#if defined(EIGEN_VECTORIZE_AVX512)
  if constexpr (sizeof(T) == 8) return _mm512_scalef_pd(x, k);
  if constexpr (sizeof(T) == 4) return _mm512_scalef_ps(x, k);
#else
  using Bits = Packet<std::make_unsigned_t<Signed<T>>>;
  const P biased = k + (rounder<T> + (std::numeric_limits<T>::max_exponent - 1));
  return x * std::bit_cast<P>(std::bit_cast<Bits>(biased) << (std::numeric_limits<T>::digits - 1));
#endif
}

struct Factors {
  Packet<double> mantissa, exponent;
};

/// A positive finite x as mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
HASTINGS_INLINE Factors factorise(Packet<double> x) {
#if defined(EIGEN_VECTORIZE_AVX512)
  const Packet<double> m = _mm512_getmant_pd(x, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_zero);
  const Packet<double> e = _mm512_getexp_pd(x);
  const auto high = m > 1.4142135623730951;
  return {high ? m * 0.5 : m, high ? e + 1.0 : e};
#else
  using P = Packet<double>;
  using Bits = Packet<std::uint64_t>;
  constexpr auto one = std::bit_cast<std::uint64_t>(1.0);
  constexpr auto lowest = std::bit_cast<std::uint64_t>(0.7071067811865476);
  const auto subnormal = x < 0x1p-1022;
  const Bits shifted =
      std::bit_cast<Bits>(blend<double>(subnormal, x * 0x1p54, x)) + (one - lowest);
  const P biased = std::bit_cast<P>((shifted >> 52) | std::bit_cast<std::uint64_t>(0x1p52));
  return {std::bit_cast<P>((shifted & 0xfffffffffffffU) + lowest),
          biased - blend<double>(subnormal, broadcast(0x1p52 + 1077), broadcast(0x1p52 + 1023))};
#endif
}

/// Element i of the result is element `i ^ Flip` of `x`.
template <int Flip, class P>
HASTINGS_INLINE P flipped(P x) {
  return [x]<int... I>(std::integer_sequence<int, I...>) {
    return __builtin_shufflevector(x, x, (I ^ Flip)...);
  }
  (std::make_integer_sequence<int, size<Element<P>>>{});
}

/// 0, 1, 2 and so on.
template <class T>
HASTINGS_INLINE Packet<T> iota() {
  return []<int... I>(std::integer_sequence<int, I...>) { return Packet<T>{static_cast<T>(I)...}; }
  (std::make_integer_sequence<int, size<T>>{});
}

template <class T>
HASTINGS_INLINE Packet<T> load(const T* values) {
  Packet<T> result;
  std::memcpy(&result, values, sizeof result);
  return result;
}

template <class P>
HASTINGS_INLINE void store(P packet, Element<P>* values) {
  std::memcpy(values, &packet, sizeof packet);
}

/// The sum of a register's elements.
template <int Width = size<double>>
HASTINGS_INLINE double total(Packet<double> x) {
  if constexpr (Width == 1) {
    return x[0];
  } else {
    return total<Width / 2>(x + flipped<Width / 2>(x));
  }
}

}  // namespace hastings::detail::simd

#undef HASTINGS_X86
