// The library's one include of Eigen, and the build settings that it cannot work under.
#pragma once

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "hastings needs infinities and NaNs: remove -ffast-math, -Ofast and -ffinite-math-only"
#endif

// GCC 12 warns about the deliberately undefined registers in its own AVX-512 intrinsics, wherever
// Eigen inlines them and even under -isystem. Under -I it also warns of variables that Eigen 3.4
// leaves unused, and of its copying lanes by memcpy, which is safe.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wclass-memaccess"
#pragma GCC diagnostic ignored "-Wuse-after-free"  // in Eigen 5's resize
#include <Eigen/Core>
#pragma GCC diagnostic pop
#else
#include <Eigen/Core>
#endif

// Where a program has included Eigen first, those warnings are silenced at the other end of the
// inlined calls: the public headers put the library between these two.
#if defined(EIGEN_VECTORIZE_AVX512) && __GNUC__ == 12
#define HASTINGS_BEGIN_QUIET                                                           \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wuninitialized\"") \
      _Pragma("GCC diagnostic ignored \"-Wmaybe-uninitialized\"")
#define HASTINGS_END_QUIET _Pragma("GCC diagnostic pop")
#else
#define HASTINGS_BEGIN_QUIET
#define HASTINGS_END_QUIET
#endif

#include <limits>

namespace hastings {

using Index = Eigen::Index;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

}  // namespace hastings
