// Square roots of covariance matrices. Eigen's LLT reports success on NaN and costs seconds of
// compile time, and its triangular products don't take lanes.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "hastings/math/archive.hpp"
#include "hastings/math/vector.hpp"

namespace hastings::detail {

/// The lower Cholesky factor, from the lower triangle. Empty unless that is finite and positive
/// definite.
inline std::optional<Eigen::MatrixXd> cholesky(Eigen::MatrixXd a) {
  const Index n = a.rows();
  for (Index j = 0; j < n; ++j) {
    for (Index k = 0; k < j; ++k) a.col(j).tail(n - j) -= a(j, k) * a.col(k).tail(n - j);
    if (!(a(j, j) > 0 && a(j, j) < infinity)) return std::nullopt;
    a.col(j).tail(n - j) /= std::sqrt(a(j, j));
    a.col(j).head(j).setZero();
  }
  return a;
}

/// A lower triangular matrix, laid out for products with one chain's vector or with lanes.
/// A diagonal one costs only its diagonal.
class Triangular {
 public:
  Triangular() = default;

  static Triangular from_diagonal(Eigen::VectorXd diagonal) {
    Triangular result;
    result.diagonal_ = std::move(diagonal);
    return result;
  }

  static Triangular from_lower(const Eigen::MatrixXd& lower) {
    const Index n = lower.rows();
    Triangular result = from_diagonal(lower.diagonal());
    if ((lower.array() != 0).count() == n) return result;
    result.panels_.setZero(panel_height, panel_start(n + panel_height - 1));
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j <= i; ++j)
        result.panels_(i % panel_height, panel_start(i) + j) = lower(i, j);
    }
    return result;
  }

  [[nodiscard]] Index size() const { return diagonal_.size(); }
  [[nodiscard]] bool is_diagonal() const { return panels_.size() == 0; }
  [[nodiscard]] const Eigen::VectorXd& diagonal() const { return diagonal_; }

  /// An entry on or below the diagonal.
  [[nodiscard]] double operator()(Index i, Index j) const {
    if (is_diagonal()) return i == j ? diagonal_[i] : 0.0;
    return panels_(i % panel_height, panel_start(i) + j);
  }

  /// The sum of the squared entries.
  [[nodiscard]] double squared_norm() const {
    return is_diagonal() ? diagonal_.squaredNorm() : panels_.squaredNorm();
  }

  [[nodiscard]] bool is_within(double bound) const {
    return (diagonal_.array() < bound && diagonal_.array() > 1 / bound).all() &&
           (panels_.array().abs() < bound).all();
  }

  [[nodiscard]] Triangular scaled(double factor) const {
    Triangular result = *this;
    result.diagonal_ *= factor;
    result.panels_ *= factor;
    return result;
  }

  [[nodiscard]] Triangular operator*(const Triangular& right) const {
    if (is_diagonal() && right.is_diagonal()) {
      return from_diagonal(diagonal_.cwiseProduct(right.diagonal_));
    }
    Eigen::MatrixXd product = Eigen::MatrixXd::Zero(size(), size());
    for (Index i = 0; i < size(); ++i) {
      for (Index k = 0; k <= i; ++k) {
        for (Index j = 0; j <= k; ++j) product(i, j) += (*this)(i, k) * right(k, j);
      }
    }
    return from_lower(product);
  }

  /// Replaces each row of `rows` by the solution y of L y = row.
  void solve_rows(Eigen::MatrixXd& rows) const {
    for (Index i = 0; i < size(); ++i) {
      for (Index j = is_diagonal() ? i : 0; j < i; ++j) rows.col(i) -= (*this)(i, j) * rows.col(j);
      rows.col(i) *= 1 / diagonal_[i];
    }
  }

  [[nodiscard]] Triangular inverse() const {
    if (is_diagonal()) return from_diagonal(diagonal_.cwiseInverse());
    Eigen::MatrixXd rows = Eigen::MatrixXd::Identity(size(), size());
    solve_rows(rows);
    return from_lower(rows.transpose());
  }

  /// out = base + scale L z, where `out` is not `z`.
  template <class Base, class Scale, class Z, class Out>
  HASTINGS_IN_STEP void affine(const Base& base, const Scale& scale, const Z& z, Out& out) const {
    if (Z::SizeAtCompileTime == 1 || is_diagonal()) {
      out = base + scale * sized_diagonal<Z>().cwiseProduct(z);
    } else {
      for_each_row(z, [&](Index i, const auto& row) { out[i] = base[i] + scale * row; });
    }
  }

  /// The squared length of L z.
  template <class Z>
  HASTINGS_IN_STEP typename Z::Scalar squared_norm_of_product(const Z& z) const {
    if (Z::SizeAtCompileTime == 1 || is_diagonal()) {
      return sized_diagonal<Z>().cwiseProduct(z).squaredNorm();
    }
    typename Z::Scalar sum = 0.0;
    for_each_row(z, [&](Index /*i*/, const auto& row) { sum += row * row; });
    return sum;
  }

  /// One that already has a size keeps it.
  void persist(Archive& archive) {
    const Index before = size();
    archive(diagonal_, panels_);
    archive.require((before == 0 || size() == before) &&
                        (is_diagonal() || panels_.cols() == panel_start(size() + panel_height - 1)),
                    "a covariance has the wrong size");
  }

 private:
  // Rows are multiplied four at a time, which shares each load of z and hides the adder's latency.
  static constexpr int panel_height = 4;

  static Index panel_start(Index row) {
    const Index panel = row / panel_height;
    return panel_height * panel * (panel + 1) / 2;
  }

  template <class Z>
  [[nodiscard]] Eigen::Map<const Vector<double, Z::SizeAtCompileTime>> sized_diagonal() const {
    return {diagonal_.data(), diagonal_.size()};
  }

  template <class Z, class Use>
  HASTINGS_IN_STEP void for_each_row(const Z& z, const Use& use) const {
    using Sums = Vector<typename Z::Scalar, panel_height>;
    const Index n = z.size();
    for (Index top = 0; top < n; top += panel_height) {
      const Index start = panel_start(top);
      const Index end = (std::min)(top + panel_height, n);
      Sums sums = panels_.col(start) * z[0];
      for (Index j = 1; j < end; ++j) sums += panels_.col(start + j) * z[j];
      HASTINGS_UNROLL
      for (Index i = 0; i < panel_height; ++i) {
        if (top + i < end) use(top + i, sums[i]);
      }
    }
  }

  Eigen::VectorXd diagonal_;
  Eigen::Matrix<double, panel_height, Eigen::Dynamic> panels_;
};

}  // namespace hastings::detail
