// Teaches Eigen to use lanes as its scalar, alone or mixed with doubles.
#pragma once

#include "hastings/math/lanes.hpp"

namespace hastings {

/// A point in parameter space, of one chain or of one in each lane.
template <RealType Real, int Size = Eigen::Dynamic>
using Vector = Eigen::Matrix<Real, Size, 1>;

namespace detail {

template <class T>
concept HoldsLanes =
    std::same_as<typename Eigen::internal::traits<std::remove_cvref_t<T>>::Scalar, Lanes>;

/// Reads the coefficients of an Eigen expression. Unlike `T::coeff`, it computes a product once.
template <class T>
using Evaluator =
    Eigen::internal::evaluator<std::remove_cvref_t<decltype(std::declval<const T&>().derived())>>;

}  // namespace detail

/// A zero that can hold whatever is computed from `x`, as in `auto lp = hs::zero_like(x)`.
template <Number T>
CommonReal<T> zero_like(const T& /*x*/) {
  return 0.0;
}

template <class Derived>
CommonReal<typename Derived::Scalar> zero_like(const Eigen::EigenBase<Derived>& /*x*/) {
  return 0.0;
}

}  // namespace hastings

namespace Eigen {

template <>
struct NumTraits<hastings::Lanes> : NumTraits<double> {
  using Real = hastings::Lanes;
  using NonInteger = hastings::Lanes;
  using Nested = hastings::Lanes;
  using Literal = double;
  enum { RequireInitialization = 0, ReadCost = 2, AddCost = 2, MulCost = 2 };
};

template <class Operation>
struct ScalarBinaryOpTraits<hastings::Lanes, double, Operation> {
  using ReturnType = hastings::Lanes;
};

template <class Operation>
struct ScalarBinaryOpTraits<double, hastings::Lanes, Operation> {
  using ReturnType = hastings::Lanes;
};

namespace internal {

// Eigen's blocked products branch on their scalars, so products with lanes go by coefficient.
template <class Lhs, class Rhs>
requires hastings::detail::HoldsLanes<Lhs> || hastings::detail::HoldsLanes<Rhs>
struct product_type<Lhs, Rhs> {
  static constexpr bool is_scalar = traits<std::remove_cvref_t<Lhs>>::RowsAtCompileTime == 1 &&
                                    traits<std::remove_cvref_t<Rhs>>::ColsAtCompileTime == 1;
  enum { value = is_scalar ? InnerProduct : CoeffBasedProductMode, ret = value };
};

}  // namespace internal
}  // namespace Eigen
