// A series of observations, copied from any range of numbers or vectors, or from a matrix's rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <type_traits>
#include <vector>

#include "hastings/math/elementary.hpp"

namespace hastings::detail {

template <class Series>
concept MatrixSeries = EigenDense<Series> && !Series::IsVectorAtCompileTime;

template <class Series>
auto copy_observations(const Series& series) {
  if constexpr (MatrixSeries<Series>) {
    std::vector<Eigen::VectorXd> rows;
    for (Index t = 0; t < series.rows(); ++t) {
      rows.emplace_back(series.row(t).transpose().template cast<double>());
    }
    return rows;
  } else if constexpr (EigenDense<Series>) {
    const Eigen::VectorXd values = series.reshaped().template cast<double>();
    return std::vector<double>(values.data(), values.data() + values.size());
  } else {
    using Value = RangeValue<Series>;
    if constexpr (EigenDense<Value>) {
      return std::vector<typename Value::PlainObject>(std::begin(series), std::end(series));
    } else {
      using Kept = std::conditional_t<Arithmetic<Value>, double, Value>;
      return std::vector<Kept>(std::begin(series), std::end(series));
    }
  }
}

template <class Series>
using ObservationOf = typename decltype(copy_observations(std::declval<Series>()))::value_type;

/// A vector is missing only if all of it is. What is neither a number nor a range never is.
template <class Observation>
bool is_missing(const Observation& y) {
  if constexpr (Arithmetic<Observation>) {
    return std::isnan(static_cast<double>(y));
  } else if constexpr (requires { std::begin(y); }) {
    return std::all_of(std::begin(y), std::end(y), [](const auto& x) { return is_missing(x); });
  } else {
    return false;
  }
}

}  // namespace hastings::detail
