// Arithmetic on consecutive doubles, for the code that every program compiles. Each distinct Eigen
// expression takes a tenth of a second to compile, and these few loops serve for dozens of them.
#pragma once

#include <algorithm>
#include <cmath>

#include "hastings/math/simd.hpp"

namespace hastings::detail::spans {

/// Like `std::span`, with Eigen's signed sizes.
template <class T>
struct Span {
  T* data;
  Index size;

  [[nodiscard]] T* begin() const { return data; }
  [[nodiscard]] T* end() const { return data + size; }
  [[nodiscard]] T& operator[](Index i) const { return data[i]; }
  [[nodiscard]] Span part(Index first, Index count) const { return {data + first, count}; }
  operator Span<const double>() const requires(!std::is_const_v<T>) { return {data, size}; }
};

using Input = Span<const double>;
using Output = Span<double>;

/// All entries of a matrix or vector, and those of one column.
template <class Matrix>
auto all(Matrix& x) -> Span<std::remove_pointer_t<decltype(x.data())>> {
  return {x.data(), x.size()};
}
template <class Matrix>
auto column(Matrix& x, Index j) -> decltype(all(x)) {
  return {x.data() + j * x.rows(), x.rows()};
}

inline Eigen::MatrixXd filled(Index rows, Index columns, double value) {
  Eigen::MatrixXd x(rows, columns);
  std::fill_n(x.data(), x.size(), value);
  return x;
}

inline Eigen::VectorXd filled(Index size, double value) {
  Eigen::VectorXd x(size);
  std::fill_n(x.data(), size, value);
  return x;
}

inline Eigen::VectorXd copy_of(Input values) {
  Eigen::VectorXd x(values.size);
  std::copy_n(values.data, values.size, x.data());
  return x;
}

inline Eigen::VectorXd copy_of_row(const Eigen::MatrixXd& x, Index i) {
  Eigen::VectorXd row(x.cols());
  for (Index j = 0; j < x.cols(); ++j) row[j] = x(i, j);
  return row;
}

/// The sum of `term(a[i], b[i])`, which takes numbers or registers of them.
template <class Term>
double sum_of_terms(Input a, Input b, const Term& term) {
  constexpr Index width = simd::size<double>;
  const auto at = [&](Index i) { return term(simd::load(a.data + i), simd::load(b.data + i)); };
  simd::Packet<double> even{};
  simd::Packet<double> odd{};
  Index i = 0;
  for (; i + 2 * width <= a.size; i += 2 * width) {
    even += at(i);
    odd += at(i + width);
  }
  double sum = simd::total(even + odd);
  for (; i < a.size; ++i) sum += term(a[i], b[i]);
  return sum;
}

template <class Term>
double sum_of_terms(Input values, const Term& term) {
  return sum_of_terms(values, values, [&](auto x, auto /*same*/) { return term(x); });
}

/// Sets each `y[i]` to `value(y[i], x[i])`.
template <class Value>
void update(Output y, Input x, const Value& value) {
  Index i = 0;
  for (; i + simd::size<double> <= y.size; i += simd::size<double>) {
    simd::store(value(simd::load<double>(y.data + i), simd::load(x.data + i)), y.data + i);
  }
  for (; i < y.size; ++i) y[i] = value(y[i], x[i]);
}

/// Sets each `y[i]` to `value(x[i])`.
template <class Value>
void transform(Output y, Input x, const Value& value) {
  update(y, x, [&](auto /*old*/, auto from) { return value(from); });
}

[[gnu::noinline]] inline double dot(Input a, Input b) {
  return sum_of_terms(a, b, [](auto x, auto y) { return x * y; });
}

/// The sums of the distances from `centre`, and of their squares.
[[gnu::noinline]] inline double sum(Input values, double centre = 0) {
  return sum_of_terms(values, [=](auto x) { return x - centre; });
}
[[gnu::noinline]] inline double squares(Input values, double centre = 0) {
  return sum_of_terms(values, [=](auto x) { return (x - centre) * (x - centre); });
}

/// Summing distances from the first value keeps digits, and is exact for equal values.
inline double mean(Input values) {
  const double first = std::isfinite(values[0]) ? values[0] : 0;
  return first + sum(values, first) / static_cast<double>(values.size);
}

/// The squared distances from the mean.
inline double scatter(Input values) { return squares(values, mean(values)); }

[[gnu::noinline]] inline void add_scaled(Output y, double factor, Input x) {
  update(y, x, [=](auto old, auto added) {
    // Clang would fuse one statement, and a saved tape knows its points by their bits.
    const auto term = factor * added;
    return old + term;
  });
}

[[gnu::noinline]] inline void scale(Output y, double factor) {
  transform(y, y, [=](auto x) { return x * factor; });
}

/// Subtracts the mean, and returns it.
[[gnu::noinline]] inline double centre(Output y) {
  const double middle = mean(y);
  transform(y, y, [=](auto x) { return x - middle; });
  return middle;
}

struct Range {
  double least;
  double greatest;
};

[[gnu::noinline]] inline Range range(Input values) {
  constexpr Index width = simd::size<double>;
  simd::Packet<double> low = simd::broadcast(values[0]);
  simd::Packet<double> high = low;
  Index i = 0;
  for (; i + width <= values.size; i += width) {
    low = simd::at_most(simd::load(values.data + i), low);
    high = simd::at_least(simd::load(values.data + i), high);
  }
  Range result{values[0], values[0]};
  const auto widen = [&](double least, double greatest) {
    result = {(std::min)(result.least, least), (std::max)(result.greatest, greatest)};
  };
  for (int k = 0; k < width; ++k) widen(low[k], high[k]);
  for (; i < values.size; ++i) widen(values[i], values[i]);
  return result;
}

}  // namespace hastings::detail::spans
