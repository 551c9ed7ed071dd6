// Overwrites values where a test passed, without a branch: whether a move is accepted is a coin
// toss, which no processor can predict.
#pragma once

#include <cstdint>

#include "hastings/math/vector.hpp"

namespace hastings::detail {

/// One chain's test, kept in a vector register. Compilers turn a `bool` back into a branch.
struct ScalarMask {
  using Pair = simd::CompilerVector<double, 16>::Type;
  using Bits = simd::CompilerVector<std::int64_t, 16>::Type;

  Bits both;

  HASTINGS_INLINE operator bool() const { return (both[0] & 1) != 0; }  // NOLINT(*-explicit-*)

  [[nodiscard]] HASTINGS_INLINE Pair blend(Pair a, Pair b) const {
    return std::bit_cast<Pair>((both & std::bit_cast<Bits>(a)) | (~both & std::bit_cast<Bits>(b)));
  }
};

HASTINGS_INLINE ScalarMask less(double a, double b) {
  return {std::bit_cast<ScalarMask::Bits>(ScalarMask::Pair{a, a} < ScalarMask::Pair{b, b})};
}
HASTINGS_INLINE Mask less(const Lanes& a, const Lanes& b) { return a < b; }

HASTINGS_INLINE void commit(const ScalarMask& passed, double& to, const double& from) {
  to = passed.blend(ScalarMask::Pair{from, from}, ScalarMask::Pair{to, to})[0];
}
HASTINGS_INLINE void commit(const Mask& passed, Lanes& to, const Lanes& from) {
  to = select(passed, from, to);
}

/// `from` may be left with any values.
template <class Test, class Values>
requires requires(Values& values) { values.data(); }
HASTINGS_INLINE void commit(const Test& passed, Values& to, Values& from) {
  if constexpr (std::same_as<Test, ScalarMask> && Values::SizeAtCompileTime != 1) {
    // For more than one value, choosing where to copy from is cheaper than blending.
    const double* const sources[] = {to.data(), from.data()};
    to = Eigen::Map<const Values>(sources[passed ? 1 : 0], to.size());
  } else {
    for (Index i = 0; i < to.size(); ++i) commit(passed, to[i], from[i]);
  }
}

}  // namespace hastings::detail
