// Moves values into and out of a register: conversions, tables and transposes.
#pragma once

#include <array>

#include "hastings/math/simd.hpp"

namespace hastings::detail::simd {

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

template <class T>
concept Loadable = std::is_same_v<T, double> || std::is_same_v<T, int>;

/// A register of doubles from as many consecutive values.
template <Loadable T>
HASTINGS_INLINE Packet<double> load_as_doubles(const T* values) {
  typename CompilerVector<T, size<double> * sizeof(T)>::Type loaded;
  std::memcpy(&loaded, values, sizeof loaded);
  return __builtin_convertvector(loaded, Packet<double>);
}

/// A register of `entry(first)`, `entry(first + 1)` and so on, built without a trip to memory.
template <class Entry, std::size_t... K>
HASTINGS_INLINE Packet<double> gather(Index first, Entry entry, std::index_sequence<K...> /*all*/) {
  return Packet<double>{entry(first + Index{K})...};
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

/// The inverse of `compress`: consecutive values replace the elements whose bit is set. It may read
/// a whole register.
HASTINGS_INLINE Packet<double> expand(Packet<double> old, unsigned chosen, const double* in) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_mask_expand_pd(old, static_cast<__mmask8>(chosen), load(in));
#else
  const auto bit = [&](Index i) { return (chosen >> i) & 1U; };
  Index places[size<double>]{};
  HASTINGS_UNROLL
  for (Index i = 1; i < size<double>; ++i) places[i] = places[i - 1] + bit(i - 1);
  constexpr auto all = std::make_index_sequence<size<double>>{};
  const auto mask = gather(
      0, [&](Index i) { return std::bit_cast<double>(-std::int64_t{bit(i)}); }, all);
  return blend<double>(std::bit_cast<Packet<std::int64_t>>(mask),
                       gather(
                           0, [&](Index i) { return in[places[i]]; }, all),
                       old);
#endif
}

/// The number of set bits among the lowest `size<double>`. Plain x86-64 has no instruction for it.
HASTINGS_INLINE int count(unsigned chosen) {
  if constexpr (size<double> == 2) return static_cast<int>((chosen & 1U) + ((chosen >> 1) & 1U));
  return std::popcount(chosen & ((1U << size<double>)-1));
}

/// The entries of a table of sixteen that the lowest four bits of each element choose.
HASTINGS_INLINE Packet<double> look_up(const double* table, Packet<std::uint64_t> index) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_permutex2var_pd(load(table), std::bit_cast<__m512i>(index), load(table + 8));
#else
  const auto entry = [&](Index i) { return table[index[i] % 16]; };
  return gather(0, entry, std::make_index_sequence<size<double>>{});
#endif
}

/// Converts a register of doubles, and stores it as half a register of a four-byte type.
template <class T>
HASTINGS_INLINE void store_narrowed(Packet<double> packet, T* values) {
  const auto half = __builtin_convertvector(packet, typename CompilerVector<T, bytes / 2>::Type);
  std::memcpy(values, &half, sizeof half);
}

/// Stores a register of floats as two of doubles.
HASTINGS_INLINE void store_widened(Packet<float> packet, double* values) {
#if defined(EIGEN_VECTORIZE_SSE2) && !defined(EIGEN_VECTORIZE_AVX)
  store<Packet<double>>(_mm_cvtps_pd(packet), values);
  store<Packet<double>>(_mm_cvtps_pd(_mm_movehl_ps(packet, packet)), values + 2);
#else
  const auto* floats = reinterpret_cast<const float*>(&packet);
  store(widen(floats), values);
  store(widen(floats + size<double>), values + size<double>);
#endif
}

/// The doubles that have these halves, which fill two registers.
HASTINGS_INLINE std::array<Packet<double>, 2> join_halves(Packet<std::uint32_t> lower,
                                                          Packet<std::uint32_t> upper) {
  if constexpr (std::endian::native == std::endian::big) std::swap(lower, upper);
  constexpr int count = size<std::uint32_t>;
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return std::array{std::bit_cast<Packet<double>>(
                          __builtin_shufflevector(lower, upper, (I / 2 + I % 2 * count)...)),
                      std::bit_cast<Packet<double>>(__builtin_shufflevector(
                          lower, upper, ((count + I) / 2 + I % 2 * count)...))};
  }
  (std::make_integer_sequence<int, count>{});
}

/// Entries `at` and `at + 1` of a row for each element.
HASTINGS_INLINE std::array<Packet<double>, 2> load_pairs(const double* const* rows, int at) {
#if defined(EIGEN_VECTORIZE_AVX) && !defined(EIGEN_VECTORIZE_AVX512)
  const __m256d even = _mm256_loadu2_m128d(rows[2] + at, rows[0] + at);
  const __m256d odd = _mm256_loadu2_m128d(rows[3] + at, rows[1] + at);
  return {_mm256_unpacklo_pd(even, odd), _mm256_unpackhi_pd(even, odd)};
#else
  constexpr auto all = std::make_index_sequence<size<double>>{};
  return {gather(
              0, [&](Index i) { return rows[i][at]; }, all),
          gather(
              0, [&](Index i) { return rows[i][at + 1]; }, all)};
#endif
}

/// The sums of two vectors of two doubles, or of four vectors of four.
template <class V>
HASTINGS_INLINE V totals(const V* x) {
  if constexpr (sizeof(V) == 16) {
    return __builtin_shufflevector(x[0], x[1], 0, 2) + __builtin_shufflevector(x[0], x[1], 1, 3);
  } else {
    const auto pairs = [](V a, V b) {
      return __builtin_shufflevector(a, b, 0, 4, 2, 6) + __builtin_shufflevector(a, b, 1, 5, 3, 7);
    };
    const V low = pairs(x[0], x[1]);
    const V high = pairs(x[2], x[3]);
    return __builtin_shufflevector(low, high, 0, 1, 6, 7) +
           __builtin_shufflevector(low, high, 2, 3, 4, 5);
  }
}

}  // namespace hastings::detail::simd
