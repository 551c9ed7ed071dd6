// The Gaussian random walk.
#pragma once

#include <cmath>
#include <concepts>
#include <utility>

#include "hastings/math/message.hpp"
#include "hastings/math/spans.hpp"
#include "hastings/math/stream.hpp"
#include "hastings/math/triangular.hpp"

namespace hastings {

/// Gaussian steps in the free coordinates: for a `positive` parameter, that is in its logarithm.
class RandomWalk {
 public:
  static constexpr bool symmetric = true;
  static constexpr bool vectorised = true;
  static constexpr bool sets_every_coordinate = true;

  /// Steps whose scale and covariance are learned in warm-up.
  RandomWalk() = default;

  /// Steps of this sd in every coordinate.
  explicit RandomWalk(detail::Arithmetic auto sd) : shared_sd_(checked(static_cast<double>(sd))) {}

  /// Steps with a vector of sds, or with a covariance matrix.
  template <class Derived>
  requires std::same_as<typename Derived::Scalar, double>
  explicit RandomWalk(const Eigen::EigenBase<Derived>& spread) {
    if (spread.size() == 0) detail::fail("RandomWalk was given no sds");
    if constexpr (Derived::ColsAtCompileTime == 1) {
      Eigen::VectorXd sds = spread.derived();
      for (const double sd : sds) checked(sd);
      factor_ = detail::Triangular::from_diagonal(std::move(sds));
    } else {
      factor_ = factor_of(spread.derived());
    }
  }

  explicit RandomWalk(detail::Triangular factor) : factor_(std::move(factor)) {}

  [[nodiscard]] bool is_given() const { return shared_sd_ > 0 || factor_.size() > 0; }

  [[nodiscard]] const detail::Triangular& factor() const { return factor_; }

  /// The same given steps, ready to propose in `dimension` coordinates.
  [[nodiscard]] RandomWalk for_dimension(Index dimension) const {
    if (shared_sd_ > 0)
      return RandomWalk(
          detail::Triangular::from_diagonal(detail::spans::filled(dimension, shared_sd_)));
    if (factor_.size() != dimension) {
      detail::fail("RandomWalk has steps for ", factor_.size(), " coordinates, but the start has ",
                   dimension, " free ones");
    }
    return *this;
  }

  template <RealType Real, int Size>
  HASTINGS_IN_STEP void propose(const Vector<Real, Size>& from, Vector<Real, Size>& to,
                                Stream<Real>& stream) const {
    factor_.affine(from, 1.0, stream.template normals<Size>(from.size()), to);
  }

  void persist(Archive& archive) {
    archive.expect("proposal", "RandomWalk");
    archive(shared_sd_, factor_);
  }

 private:
  static double checked(double sd) {
    if (!(sd > 0 && sd < infinity)) {
      detail::fail("RandomWalk's sd is ", sd, ", but must be positive and finite");
    }
    return sd;
  }

  static detail::Triangular factor_of(const Eigen::MatrixXd& covariance) {
    if (covariance.rows() != covariance.cols()) {
      detail::fail("RandomWalk's covariance is ", covariance.rows(), " x ", covariance.cols(),
                   ", but must be square; give sds as a column vector");
    }
    for (Index i = 0; i < covariance.rows(); ++i) {
      for (Index j = 0; j < covariance.cols(); ++j) {
        const double scale = std::sqrt(covariance(i, i)) * std::sqrt(covariance(j, j));
        if (!std::isfinite(covariance(i, j))) {
          detail::fail("RandomWalk's covariance holds NaN or infinity at (", i, ", ", j, ")");
        }
        if (std::abs(covariance(i, j) - covariance(j, i)) > 1e-6 * scale) {
          detail::fail("RandomWalk's covariance is not symmetric at (", i, ", ", j, ")");
        }
      }
    }
    const auto lower = detail::cholesky(covariance);
    if (!lower) detail::fail("RandomWalk's covariance is not positive definite");
    return detail::Triangular::from_lower(*lower);
  }

  double shared_sd_ = 0;
  detail::Triangular factor_;
};

}  // namespace hastings
