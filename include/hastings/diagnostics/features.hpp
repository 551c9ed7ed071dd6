// Bounded functions of a point, on whose means two samples of one distribution must agree.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "hastings/math/eigen.hpp"
#include "hastings/math/message.hpp"

namespace hastings::detail {

/// For each column of a reference sample: a value's rank in it, the square of that, whether it is
/// in either tail, and the product of its rank with that of each of the next few columns.
template <class Matrix>
class RankFeatures {
 public:
  RankFeatures(Matrix reference, std::vector<std::string> names)
      : sorted_(std::move(reference)), names_(std::move(names)) {
    for (Index j = 0; j < sorted_.cols(); ++j) {
      std::sort(sorted_.col(j).begin(), sorted_.col(j).end());
    }
  }

  /// Calls `visit(name, values)` for each feature, with its value at each row.
  template <class Visit>
  void for_each(const Matrix& rows, const Visit& visit) const {
    Eigen::ArrayXX<typename Matrix::Scalar> ranks(rows.rows(), rows.cols());
    for (Index j = 0; j < rows.cols(); ++j) {
      for (Index i = 0; i < rows.rows(); ++i) ranks(i, j) = rank(rows(i, j), j);
    }
    for (Index j = 0; j < rows.cols(); ++j) {
      const auto r = ranks.col(j);
      visit("the location of " + name(j), Eigen::ArrayXd(r));
      visit("the spread of " + name(j), Eigen::ArrayXd(r.square()));
      visit("the lower tail of " + name(j), Eigen::ArrayXd((r < -0.45).template cast<double>()));
      visit("the upper tail of " + name(j), Eigen::ArrayXd((r > 0.45).template cast<double>()));
      for (Index k = j + 1; k < (std::min)(j + 8, rows.cols()); ++k) {
        visit(message("the dependence of ", name(j), " and ", name(k)),
              Eigen::ArrayXd(r * ranks.col(k)));
      }
    }
  }

 private:
  /// From -1/2 to 1/2, with ties at their middle.
  [[nodiscard]] double rank(double value, Index j) const {
    const double* first = sorted_.col(j).data();
    const auto [low, high] = std::equal_range(first, first + sorted_.rows(), value);
    return static_cast<double>((low - first) + (high - first)) /
               static_cast<double>(2 * sorted_.rows()) -
           0.5;
  }

  [[nodiscard]] const std::string& name(Index j) const {
    return names_[static_cast<std::size_t>(j)];
  }

  Matrix sorted_;
  std::vector<std::string> names_;
};

}  // namespace hastings::detail
