// Square roots of covariance matrices. Eigen's LLT reports success on NaN and costs seconds of
// compile time, and its triangular products don't take lanes.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "hastings/math/archive.hpp"
#include "hastings/math/spans.hpp"
#include "hastings/math/vector.hpp"

namespace hastings::detail {

/// Work on every pair of a tall matrix's columns goes through this many rows at a time.
inline constexpr Index rows_in_cache = 256;

/// A single number is spared Eigen's reduction, which is slow to compile.
template <class Z>
HASTINGS_IN_STEP typename Z::Scalar squared_length(const Z& z) {
  if constexpr (Z::SizeAtCompileTime == 1) {
    return z[0] * z[0];
  } else {
    return z.squaredNorm();
  }
}

/// The lower Cholesky factor, from the lower triangle. Empty unless that is finite and positive
/// definite.
inline std::optional<Eigen::MatrixXd> cholesky(Eigen::MatrixXd a) {
  const Index n = a.rows();
  for (Index j = 0; j < n; ++j) {
    const auto from_row_j = [&](Index k) { return spans::column(a, k).part(j, n - j); };
    for (Index k = 0; k < j; ++k) spans::add_scaled(from_row_j(j), -a(j, k), from_row_j(k));
    if (!(a(j, j) > 0 && a(j, j) < infinity)) return std::nullopt;
    const double root = std::sqrt(a(j, j));
    for (Index i = 0; i < n; ++i) a(i, j) = i < j ? 0 : a(i, j) / root;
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

  /// Entries above the diagonal are ignored.
  static Triangular from_lower(const Eigen::MatrixXd& lower) {
    const Index n = lower.rows();
    Triangular result = from_diagonal(Eigen::VectorXd(n));
    Eigen::MatrixXd panels = spans::filled(panel_height, panel_start(n + panel_height - 1), 0);
    bool is_dense = false;
    for (Index i = 0; i < n; ++i) {
      result.diagonal_[i] = lower(i, i);
      for (Index j = 0; j <= i; ++j) {
        panels(i % panel_height, panel_start(i) + j) = lower(i, j);
        is_dense = is_dense || (j < i && lower(i, j) != 0);
      }
    }
    if (is_dense) result.panels_ = std::move(panels);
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

  [[nodiscard]] Eigen::MatrixXd matrix() const {
    Eigen::MatrixXd result = spans::filled(size(), size(), 0);
    for (Index j = 0; j < size(); ++j) {
      for (Index i = j; i < size(); ++i) result(i, j) = (*this)(i, j);
    }
    return result;
  }

  /// The sum of the squared entries.
  [[nodiscard]] double squared_norm() const {
    return spans::squares(is_diagonal() ? spans::all(diagonal_) : spans::all(panels_));
  }

  [[nodiscard]] bool is_within(double bound) const {
    bool result = true;
    for (const double x : spans::all(diagonal_)) result = result && x < bound && x > 1 / bound;
    for (const double x : spans::all(panels_)) result = result && std::abs(x) < bound;
    return result;
  }

  [[nodiscard]] Triangular scaled(double factor) const {
    Triangular result = *this;
    spans::scale(spans::all(result.diagonal_), factor);
    spans::scale(spans::all(result.panels_), factor);
    return result;
  }

  [[nodiscard]] Triangular operator*(const Triangular& right) const {
    if (is_diagonal() && right.is_diagonal()) {
      Triangular result = right;
      for (Index i = 0; i < size(); ++i) result.diagonal_[i] *= diagonal_[i];
      return result;
    }
    const Eigen::MatrixXd left = matrix();
    Eigen::MatrixXd product = spans::filled(size(), size(), 0);
    for (Index j = 0; j < size(); ++j) {
      for (Index k = j; k < (right.is_diagonal() ? j + 1 : size()); ++k) {
        spans::add_scaled(spans::column(product, j), right(k, j), spans::column(left, k));
      }
    }
    return from_lower(product);
  }

  /// Replaces each row of `rows` by the solution y of L y = row.
  void solve_rows(Eigen::MatrixXd& rows) const {
    for (Index top = 0; top < rows.rows(); top += rows_in_cache) {
      const Index count = (std::min)(rows_in_cache, rows.rows() - top);
      const auto column = [&](Index j) { return spans::column(rows, j).part(top, count); };
      for (Index i = 0; i < size(); ++i) {
        for (Index j = is_diagonal() ? i : 0; j < i; ++j) {
          spans::add_scaled(column(i), -(*this)(i, j), column(j));
        }
        spans::scale(column(i), 1 / diagonal_[i]);
      }
    }
  }

  [[nodiscard]] Triangular inverse() const {
    if (is_diagonal()) {
      Triangular result = *this;
      for (double& x : spans::all(result.diagonal_)) x = 1 / x;
      return result;
    }
    Eigen::MatrixXd rows = from_diagonal(spans::filled(size(), 1)).matrix();
    solve_rows(rows);
    for (Index j = 0; j < size(); ++j) {
      for (Index i = j + 1; i < size(); ++i) rows(i, j) = rows(j, i);
    }
    return from_lower(rows);
  }

  /// out = base + scale L z, where `out` is not `z`.
  template <class Base, class Scale, class Z, class Out>
  HASTINGS_IN_STEP void affine(const Base& base, const Scale& scale, const Z& z, Out& out) const {
    if constexpr (Z::SizeAtCompileTime != 1) {
      if (is_diagonal()) {
        out = base + scale * sized_diagonal<Z>().cwiseProduct(z);
        return;
      }
    }
    for_each_row(z, [&](Index i, const auto& row) { out[i] = base[i] + scale * row; });
  }

  /// The squared length of L z.
  template <class Z>
  HASTINGS_IN_STEP typename Z::Scalar squared_norm_of_product(const Z& z) const {
    if constexpr (Z::SizeAtCompileTime != 1) {
      if (is_diagonal()) return sized_diagonal<Z>().cwiseProduct(z).squaredNorm();
    }
    typename Z::Scalar sum = 0.0;
    for_each_row(z, [&](Index /*i*/, const auto& row) { sum += row * row; });
    return sum;
  }

  /// One that already has a size keeps it.
  void persist(Archive& archive) {
    const Index before = size();
    archive(diagonal_, panels_);
    archive.require((before == 0 || size() == before) && panels_.rows() == panel_height &&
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
  requires(Z::SizeAtCompileTime == 1) HASTINGS_IN_STEP
      void for_each_row(const Z& z, const Use& use) const {
    use(0, diagonal_[0] * z[0]);
  }

  template <class Z, class Use>
  HASTINGS_IN_STEP void for_each_row(const Z& z, const Use& use) const {
    using Sums = Vector<typename Z::Scalar, panel_height>;
    const auto panel = [&](Index column) {
      return Vector<double, Sums::SizeAtCompileTime>::Map(&panels_(0, column));
    };
    const Index n = z.size();
    for (Index top = 0; top < n; top += panel_height) {
      const Index start = panel_start(top);
      const Index end = (std::min)(top + panel_height, n);
      Sums sums = panel(start) * z[0];
      for (Index j = 1; j < end; ++j) sums += panel(start + j) * z[j];
      HASTINGS_UNROLL
      for (Index i = 0; i < panel_height; ++i) {
        if (top + i < end) use(top + i, sums[i]);
      }
    }
  }

  Eigen::VectorXd diagonal_;
  Eigen::MatrixXd panels_ = Eigen::MatrixXd(Index{panel_height}, Index{0});
};

}  // namespace hastings::detail
