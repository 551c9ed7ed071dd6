// A Gaussian fitted to draws: the stand-in for the posterior that every estimator starts from.
#pragma once

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "hastings/adaptation/shape.hpp"
#include "hastings/evidence/average.hpp"
#include "hastings/math/density_parts.hpp"

namespace hastings::detail {

inline constexpr const char* no_spread = "The draws don't vary in every direction.";

template <class Real = Lanes>
class Gaussian {
 public:
  /// Empty if the rows have no spread. If heavy tails make it far wider than their bulk, it is
  /// fitted again without them.
  static std::optional<Gaussian> fitted_to(const Eigen::MatrixXd& rows) {
    std::optional<Gaussian> fit = from_moments(rows);
    for (int pass = 0; pass < 4 && fit; ++pass) {
      const Values distances =
          at_rows(rows, [&](const Vector<Real>& x, const Mask&) { return fit->distance(x); });
      const double typical = median(as_vector(distances));
      if (!(typical < 0.5 * (static_cast<double>(rows.cols()) - 2.0 / 3))) break;
      std::vector<Index> bulk;
      for (Index i = 0; i < rows.rows(); ++i) {
        if (distances[i] <= 10 * typical) bulk.push_back(i);
      }
      std::optional<Gaussian> narrower = from_moments(chosen_rows(rows, bulk));
      if (!narrower) break;
      fit = std::move(narrower);
    }
    return fit;
  }

  [[nodiscard]] Index dimension() const { return mean_.size(); }

  /// The log of the volume that a unit cube of standard coordinates takes up.
  [[nodiscard]] double log_volume() const { return log_volume_; }

  [[nodiscard]] Gaussian scaled(double factor) const { return {mean_, factor_.scaled(factor)}; }

  /// The squared Mahalanobis distance from the mean.
  [[nodiscard]] Lanes distance(const Vector<Real>& x) const {
    for (Index j = 0; j < dimension(); ++j) centred_[j] = x[j] - mean_[j];
    return inverse_.squared_norm_of_product(centred_);
  }

  [[nodiscard]] Lanes log_density(const Vector<Real>& x) const {
    return -0.5 * distance(x) - (log_volume_ + static_cast<double>(dimension()) * log_root_two_pi);
  }

  /// Sets `x` to the point with the standard coordinates `scale * z`.
  void place(const Lanes& scale, const Eigen::Map<const Vector<Real>>& z, Vector<Real>& x) const {
    factor_.affine(mean_, scale, z, x);
  }

  /// Sets `image` to the point opposite `x` through the mean.
  void reflect(const Vector<Real>& x, Vector<Real>& image) const {
    for (Index j = 0; j < dimension(); ++j) image[j] = mean_[j] - (x[j] - mean_[j]);
  }

 private:
  Gaussian(Eigen::VectorXd mean, Triangular factor)
      : mean_(std::move(mean)),
        factor_(std::move(factor)),
        inverse_(factor_.inverse()),
        centred_(mean_.size()) {
    for (Index j = 0; j < dimension(); ++j) log_volume_ += std::log(factor_.diagonal()[j]);
  }

  /// A sample covariance in many dimensions is mostly noise, so it is shrunk. What that hides of a
  /// strong correlation is found by fitting again.
  static std::optional<Gaussian> from_moments(Eigen::MatrixXd rows) {
    Eigen::VectorXd mean(rows.cols());
    for (Index j = 0; j < rows.cols(); ++j) {
      mean[j] = spans::centre(spans::column(rows, j));
    }
    std::optional<Triangular> factor;
    for (int pass = 0; pass < 4; ++pass) {
      const std::optional<Triangular> update = shrunk_factor(rows);
      if (!update) break;
      factor = factor ? *factor * *update : *update;
      update->solve_rows(rows);
      if (update->is_diagonal()) break;
    }
    if (!factor) return std::nullopt;
    if (rows.cols() <= 50) {
      // Shrinkage is all or nothing, and in few dimensions often wrong. Some of the sample's own
      // covariance is a hedge, which makes one run's precision like another's.
      Eigen::MatrixXd hedged = mean_products(rows, true);
      spans::scale(spans::all(hedged), 0.5);
      for (Index j = 0; j < rows.cols(); ++j) hedged(j, j) += 0.5;
      if (const auto root = cholesky(hedged)) factor = *factor * Triangular::from_lower(*root);
    }
    return Gaussian(std::move(mean), *factor);
  }

  Eigen::VectorXd mean_;
  Triangular factor_;
  Triangular inverse_;
  double log_volume_ = 0;
  mutable Vector<Real> centred_;
};

}  // namespace hastings::detail
