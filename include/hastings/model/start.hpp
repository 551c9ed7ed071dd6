// The three kinds of start, and what each says about the points of a run.
#pragma once

#include <concepts>
#include <type_traits>

#include "hastings/model/parameters.hpp"

namespace hastings {

/// A number, an Eigen column vector of doubles, or `Parameters`.
template <class T>
concept Start = detail::Arithmetic<T> || ColumnOfDoubles<T> || std::same_as<T, Parameters>;

namespace detail {

/// What is known about the points at compile time.
template <int Size, bool IsScalar = false, bool IsConstrained = false>
struct StartShape {
  static constexpr int size = Size;
  static constexpr bool is_scalar = IsScalar;
  static constexpr bool is_constrained = IsConstrained;

  /// What a generic target is handed.
  template <RealType Real>
  using Argument = std::conditional_t<IsScalar, Real, Vector<Real, Size>>;
};

template <Start S>
constexpr auto shape_of() {
  if constexpr (Arithmetic<S>) {
    return StartShape<1, true>{};
  } else if constexpr (ColumnOfDoubles<S>) {
    return StartShape<S::RowsAtCompileTime>{};
  } else {
    return StartShape<Eigen::Dynamic, false, true>{};
  }
}

template <Start S>
using ShapeOf = decltype(shape_of<S>());

template <Start S>
Parameters parameters_of(const S& start) {
  if constexpr (std::same_as<S, Parameters>) {
    if (start.size() == 0) fail("the start holds no parameters");
    return start;
  } else {
    return {Parameter("x", start)};
  }
}

}  // namespace detail
}  // namespace hastings
