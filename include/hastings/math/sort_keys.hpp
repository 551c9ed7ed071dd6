// Sorts integers with a bitonic network (Batcher 1968), a register at a time and without branches
// on their values.
#pragma once

#include <cstdint>
#include <utility>

#include "hastings/math/simd_moves.hpp"

namespace hastings::detail {

using Keys = simd::Packet<std::int32_t>;
inline constexpr int keys_per_packet = simd::size<std::int32_t>;

HASTINGS_INLINE Keys lesser(Keys a, Keys b) { return a < b ? a : b; }
HASTINGS_INLINE Keys greater(Keys a, Keys b) { return a < b ? b : a; }

/// Two registers of doubles as one of a four-byte type. Joining them in memory would stall the
/// load.
template <class T>
HASTINGS_INLINE simd::Packet<T> narrowed(simd::Packet<double> low, simd::Packet<double> high) {
  using Half = typename simd::CompilerVector<T, sizeof low / 2>::Type;
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return __builtin_shufflevector(__builtin_convertvector(low, Half),
                                   __builtin_convertvector(high, Half), I...);
  }
  (std::make_integer_sequence<int, keys_per_packet>{});
}

/// Element i of the result is the greatest of elements 0 to i.
template <int Gap = 1>
HASTINGS_INLINE Keys running_greatest(Keys x) {
  if constexpr (Gap == keys_per_packet) {
    return x;
  } else {
    const Keys earlier = [x]<int... I>(std::integer_sequence<int, I...>) {
      return __builtin_shufflevector(x, x, (I < Gap ? I : I - Gap)...);
    }
    (std::make_integer_sequence<int, keys_per_packet>{});
    return running_greatest<2 * Gap>(greater(x, earlier));
  }
}

/// Orders each element with element `i ^ Flip`, whose highest bit is `Top`.
template <int Flip, int Top>
HASTINGS_INLINE Keys order_pairs(Keys x) {
  const Keys other = simd::flipped<Flip>(x);
  return (simd::iota<std::int32_t>() & Top) == 0 ? lesser(x, other) : greater(x, other);
}

/// Sorts each bitonic run of `Width` elements.
template <int Width>
HASTINGS_INLINE Keys merge_runs(Keys x) {
  if constexpr (Width == 1) {
    return x;
  } else {
    return merge_runs<Width / 2>(order_pairs<Width / 2, Width / 2>(x));
  }
}

template <int Width>
HASTINGS_INLINE Keys sort_runs_of(Keys x) {
  if constexpr (Width == 1) {
    return x;
  } else {
    return merge_runs<Width / 2>(order_pairs<Width - 1, Width / 2>(sort_runs_of<Width / 2>(x)));
  }
}

/// Sorts `count` keys, a whole number of registers. Every comparison puts the lesser key first, so
/// those that a power of two would add, with infinite keys, can be left out.
[[gnu::noinline]] inline void sort_keys(std::int32_t* keys, Index count) {
  constexpr int width = keys_per_packet;
  const auto order = [keys]<int Flip>(Index low, Index high) {
    const Keys a = simd::load(keys + low);
    const Keys b = simd::flipped<Flip>(simd::load(keys + high));
    simd::store(lesser(a, b), keys + low);
    simd::store(simd::flipped<Flip>(greater(a, b)), keys + high);
  };
  for (Index i = 0; i < count; i += width) {
    simd::store(sort_runs_of<width>(simd::load(keys + i)), keys + i);
  }
  for (Index run = width; run < count; run *= 2) {
    // Each of these loops visits the registers whose place has one bit set.
    for (Index i = run; i < count; i = (i + width) | run) {
      order.template operator()<width - 1>(i ^ (2 * run - width), i);
    }
    for (Index gap = run / 2; gap >= width; gap /= 2) {
      for (Index i = gap; i < count; i = (i + width) | gap)
        order.template operator()<0>(i - gap, i);
    }
    for (Index i = 0; i < count; i += width) {
      simd::store(merge_runs<width>(simd::load(keys + i)), keys + i);
    }
  }
}

}  // namespace hastings::detail
