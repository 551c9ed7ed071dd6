// A log density with its type erased, so that each estimator is compiled once for all targets.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "hastings/math/stream.hpp"

namespace hastings::detail {

using Values = std::vector<double>;

/// A log density at sixteen points in free coordinates. Lanes that aren't wanted are arbitrary.
using Integrand = std::function<Lanes(const Vector<Lanes>& points, const Mask& wanted)>;

/// The uses of random numbers, each of which has streams of its own.
enum class Purpose { bridge, harmonic, mixture, importance, noise, prior, cells };

/// A chain number far beyond those of any run.
constexpr Index first_chain_for(Purpose purpose) {
  return (Index{1} << 30) + lane_count * static_cast<Index>(purpose);
}

template <RealType Real>
Stream<Real> stream_for(std::uint64_t seed, Purpose purpose) {
  return Stream<Real>(seed, first_chain_for(purpose));
}

inline Mask first_lanes(int count) {
  constexpr double numbers[lane_count] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return Lanes::load(numbers) < count;
}

/// `size` values, made sixteen at a time by `block(first, count)`.
template <class Block>
Values by_blocks(Index size, const Block& block) {
  Values values(size + lane_count);
  for (Index first = 0; first < size; first += lane_count) {
    const Lanes some = block(first, static_cast<int>((std::min)(size - first, Index{lane_count})));
    some.store(values.data() + first);
  }
  values.resize(size);
  return values;
}

/// `function(points, wanted)` for each row of a matrix.
template <class Real = Lanes>
Values at_rows(const Eigen::MatrixXd& rows, const Integrand& function) {
  Vector<Real> points(rows.cols());
  return by_blocks(rows.rows(), [&](Index first, int count) {
    for (Index j = 0; j < rows.cols(); ++j) {
      if (count == lane_count) {
        points[j] = Lanes::load(&rows(first, j));
      } else {
        points[j] = rows(first, j);
        for (int i = 1; i < count; ++i) lane(points[j], i) = rows(first + i, j);
      }
    }
    return function(points, first_lanes(count));
  });
}

template <class Real = Lanes>
Eigen::MatrixXd chosen_rows(const Eigen::MatrixXd& all, const std::vector<Index>& rows) {
  Eigen::MatrixXd result(std::ssize(rows), all.cols());
  for (Index j = 0; j < all.cols(); ++j) {
    for (Index i = 0; i < result.rows(); ++i) result(i, j) = all(rows[i], j);
  }
  return result;
}

template <class Real = Lanes>
Values chosen_values(const double* all, const std::vector<Index>& rows) {
  Values result(rows.size());
  std::transform(rows.begin(), rows.end(), result.begin(), [&](Index i) { return all[i]; });
  return result;
}

}  // namespace hastings::detail
