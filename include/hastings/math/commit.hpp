// Overwrites values where a test passed, without a branch: whether a move is accepted is a coin
// toss, which no processor can predict. Only vectors on the heap, which can be swapped, take one.
#pragma once

#include <algorithm>
#include <concepts>

#include "hastings/math/vector.hpp"

namespace hastings::detail {

/// One chain's test `bound < value`, not yet made: from a `bool`, compilers go back to a branch.
struct ScalarMask {
  double bound;
  double value;

  HASTINGS_INLINE operator bool() const { return bound < value; }
};

HASTINGS_INLINE ScalarMask less(double a, double b) { return {a, b}; }
HASTINGS_INLINE Mask less(const Lanes& a, const Lanes& b) { return a < b; }

HASTINGS_INLINE void commit(ScalarMask passed, double& to, const double& from) {
  // A lone selection becomes a blend, but several on one test become a branch. This empty statement
  // hides that the tests are the same.
  asm volatile("" : "+r"(passed.bound));
  const double kept = to;
  const double offered = from;
  to = passed.bound < passed.value ? offered : kept;
}
HASTINGS_INLINE void commit(const Mask& passed, Lanes& to, const Lanes& from) {
  to = select(passed, from, to);
}

/// Blends a few values in pieces as wide as those that Eigen stores and loads, since a load that
/// spans two stores has to wait for both.
template <int Size>
HASTINGS_INLINE void commit_few(ScalarMask passed, double* to, const double* from) {
  constexpr int width = (std::max)(2, (std::min)(Size & -Size, simd::size<double>));
  using Register = typename simd::CompilerVector<double, 8 * width>::Type;
  const auto mask = passed.bound - Register{} < passed.value - Register{};
  HASTINGS_UNROLL
  for (int i = 0; i < Size / width * width; i += width) {
    std::remove_const_t<decltype(mask)> kept, offered;
    std::memcpy(&kept, to + i, sizeof kept);
    std::memcpy(&offered, from + i, sizeof offered);
    const auto chosen = std::bit_cast<Register>((offered & mask) | (kept & ~mask));
    std::memcpy(to + i, &chosen, sizeof chosen);
  }
  if constexpr (Size % 2 == 1) commit(passed, to[Size - 1], from[Size - 1]);
}

/// `from` may be left with any values.
template <class Test, class Values>
requires requires(Values& values) { values.data(); }
HASTINGS_INLINE void commit(const Test& passed, Values& to, Values& from) {
  constexpr int size = Values::SizeAtCompileTime;
  if constexpr (std::same_as<Test, ScalarMask> && size > 1 && size <= 16) {
    commit_few<size>(passed, to.data(), from.data());
  } else if constexpr (std::same_as<Test, ScalarMask> && size == Eigen::Dynamic) {
    // Here a branch wins: a swap copies nothing, and a right guess lets the next step begin.
    if (passed) to.swap(from);
  } else if constexpr (std::same_as<Test, ScalarMask> && size != 1) {
    // For many values, choosing where to copy from is cheaper than blending.
    const double* const sources[] = {to.data(), from.data()};
    to = Eigen::Map<const Values>(sources[passed ? 1 : 0], to.size());
  } else {
    for (Index i = 0; i < to.size(); ++i) commit(passed, to[i], from[i]);
  }
}

}  // namespace hastings::detail
