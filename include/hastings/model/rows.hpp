// A likelihood that is a sum over rows of data, which stay the caller's.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

#include "hastings/math/message.hpp"
#include "hastings/model/caller.hpp"

namespace hastings {

namespace detail {

/// A count of any numeric type, checked to be a whole number in the range.
template <Arithmetic T>
Index checked_count(const char* name, T count, Index least, Index most = Index{1} << 62) {
  const auto value = static_cast<double>(count);
  if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
        value == std::floor(value))) {
    fail(name, " is ", count, ", but must be a whole number from ", least, " to ", most);
  }
  return static_cast<Index>(count);
}

/// Rows are summed this many at a time, which keeps rounding small and the rows in cache.
inline constexpr Index rows_per_chunk = 1024;

}  // namespace detail

/// The sum of `f(theta, i)` over the rows `i` from 0 to `count - 1`, where `i` is an `Index`.
/// Only `f` knows where the data are. Wrapped in `vectorised`, it gets sixteen points per row.
template <class Function>
class Rows {
  template <class Theta>
  using Sum = CommonReal<std::remove_cvref_t<std::invoke_result_t<Function&, const Theta&, Index>>>;

 public:
  template <detail::Arithmetic Count>
  Rows(Count count, Function f)
      : size_(detail::checked_count("the number of rows", count, 1)), f_(std::move(f)) {}

  [[nodiscard]] Index size() const { return size_; }

  /// The log likelihood of the rows from `begin` up to but not including `end`.
  template <class Theta>
  HASTINGS_INLINE Sum<Theta> sum(const Theta& theta, Index begin, Index end) const {
    Sum<Theta> total = 0.0;
    for (Index i = begin; i < end; ++i) total += f_(theta, i);
    return total;
  }

  /// The log likelihood of all rows.
  template <class Theta>
  [[gnu::flatten, gnu::noinline]] Sum<Theta> operator()(const Theta& theta) const {
    Sum<Theta> total = 0.0;
    for (Index begin = 0; begin < size_; begin += detail::rows_per_chunk) {
      total += sum(theta, begin, (std::min)(size_, begin + detail::rows_per_chunk));
    }
    return total;
  }

 private:
  Index size_;
  mutable Function f_;
};

namespace detail {

template <class Function>
inline constexpr bool is_vectorised<Rows<Function>> = is_vectorised<Function>;

template <class T>
inline constexpr bool is_posterior_of_rows = false;
template <class Prior, class Function>
inline constexpr bool is_posterior_of_rows<Posterior<Prior, Rows<Function>>> = true;

template <class Result, class Argument, class Row>
std::function<Result(Argument)> without_row(const std::function<Result(Argument, Row)>&);

template <class Function>
using WithoutRow = decltype(without_row(std::function{std::declval<Function&>()}));

/// Rows take the vector that their function declares, since converting would allocate at each row.
template <class Function, class PointShape>
requires requires { typename WithoutRow<Function>; }
struct PlainArgument<Rows<Function>, PointShape> : PlainArgument<WithoutRow<Function>, PointShape> {
};

}  // namespace detail
}  // namespace hastings
