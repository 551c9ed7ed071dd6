// Making lanes, and comparing numbers that may be infinite or NaN.
#pragma once

#include <cmath>

#include "hastings/math/vector.hpp"
#include "support/catch.hpp"

namespace testing {

inline constexpr double inf = hastings::infinity;

/// Lanes that hold `value(0)`, `value(1)` and so on.
template <class Value>
hastings::Lanes lanes_of(Value value) {
  hastings::Lanes result = 0.0;
  for (int i = 0; i < hastings::lane_count; ++i) hastings::detail::lane(result, i) = value(i);
  return result;
}

/// The point that one chain holds.
template <class Derived>
Eigen::VectorXd chain_of(const Eigen::DenseBase<Derived>& x, int i) {
  Eigen::VectorXd result(x.size());
  for (hastings::Index j = 0; j < x.size(); ++j) result[j] = hastings::detail::lane(x[j], i);
  return result;
}

/// Checks that two numbers agree to 12 digits (or places, near 0), or are the same non-number.
inline void check_close(double actual, double expected) {
  CAPTURE(actual, expected, actual - expected);
  if (std::isfinite(expected)) {
    CHECK(std::abs(actual - expected) <= 1e-12 * std::fmax(1, std::abs(expected)));
  } else {
    CHECK((std::isnan(expected) ? std::isnan(actual) : actual == expected));
  }
}

}  // namespace testing
