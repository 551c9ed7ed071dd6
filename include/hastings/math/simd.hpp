// One SIMD register, and everything in the library that depends on the processor.
//
// A register is as wide as Eigen's packets. Eigen 3.4 has no 64-bit integer packets, keeps masks in
// full registers and approximates sqrt, so those few things use the compiler's vectors instead.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "hastings/math/eigen.hpp"

/// For the small functions on lanes, which are slow unless their arguments stay in registers.
#define HASTINGS_INLINE [[gnu::always_inline]] inline
#define HASTINGS_UNROLL _Pragma("GCC unroll 16")

namespace hastings::detail::simd {

inline constexpr int eigen_packet_size = Eigen::internal::packet_traits<double>::size;
inline constexpr int bytes = 8 * (eigen_packet_size > 1 ? eigen_packet_size : 2);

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

/// a * b + c, in one rounding where the processor can.
template <class P>
HASTINGS_INLINE P multiply_add(P a, P b, P c) {
  return Eigen::internal::pmadd(a, b, c);
}

/// The correctly rounded square root.
template <class T>
HASTINGS_INLINE Packet<T> sqrt(Packet<T> x) {
  [[maybe_unused]] constexpr bool is_double = std::is_same_v<T, double>;
#if defined(EIGEN_VECTORIZE_AVX512)
  if constexpr (is_double) return _mm512_sqrt_pd(x);
  if constexpr (!is_double) return _mm512_sqrt_ps(x);
#elif defined(EIGEN_VECTORIZE_AVX)
  if constexpr (is_double) return _mm256_sqrt_pd(x);
  if constexpr (!is_double) return _mm256_sqrt_ps(x);
#elif defined(EIGEN_VECTORIZE_SSE2)
  if constexpr (is_double) return _mm_sqrt_pd(x);
  if constexpr (!is_double) return _mm_sqrt_ps(x);
#else
  for (int i = 0; i < size<T>; ++i) x[i] = std::sqrt(x[i]);
  return x;
#endif
}

/// Half a register of floats, as a register of doubles.
HASTINGS_INLINE Packet<double> widen(const float* values) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_cvtps_pd(_mm256_loadu_ps(values));
#elif defined(EIGEN_VECTORIZE_AVX)
  return _mm256_cvtps_pd(_mm_loadu_ps(values));
#else
  typename CompilerVector<float, bytes / 2>::Type half;
  std::memcpy(&half, values, sizeof half);
  return __builtin_convertvector(half, Packet<double>);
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

/// Writes the elements whose bit is set next to each other. It may write a whole register.
HASTINGS_INLINE void compress(Packet<double> values, unsigned chosen, double* out) {
#if defined(EIGEN_VECTORIZE_AVX512)
  _mm512_storeu_pd(out, _mm512_mask_compress_pd(values, static_cast<__mmask8>(chosen), values));
#else
  HASTINGS_UNROLL
  for (int i = 0; i < size<double>; ++i) {
    *out = values[i];
    out += (chosen >> i) & 1U;
  }
#endif
}

/// The number of set bits among the lowest `size<double>`. Plain x86-64 has no instruction for it.
HASTINGS_INLINE int count(unsigned chosen) {
  if constexpr (size<double> == 2) return static_cast<int>((chosen & 1U) + ((chosen >> 1) & 1U));
  return std::popcount(chosen & ((1U << size<double>)-1));
}

}  // namespace hastings::detail::simd
