// Ready-made steps of a given size, other than the Gaussian walk.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "hastings/math/archive.hpp"
#include "hastings/math/triangular.hpp"
#include "hastings/model/parameters.hpp"
#include "hastings/proposals/proposal.hpp"
#include "hastings/proposals/variates.hpp"

namespace hastings {

/// Steps that are uniform between -half_width and half_width, in each free coordinate.
class UniformWalk {
 public:
  using Kind = detail::FreeStepTag;
  static constexpr bool symmetric = true;
  static constexpr bool vectorised = true;

  explicit UniformWalk(double half_width) : half_width_(half_width) {
    detail::check_positive("UniformWalk's half width", half_width);
  }

  template <RealType Real, int Size>
  void propose(const Vector<Real, Size>& from, Vector<Real, Size>& to, Stream<Real>& stream) const {
    for (Index i = 0; i < from.size(); ++i) {
      to[i] = from[i] + half_width_ * (2 * stream.uniform() - 1);
    }
  }

  void persist(Archive& archive) const {
    archive.expect("proposal", "UniformWalk");
    archive.expect("half width", half_width_);
  }

 private:
  double half_width_;
};

/// Multivariate Student-t steps in the free coordinates, whose rare long ones suit heavy tails.
class StudentWalk {
 public:
  using Kind = detail::FreeStepTag;
  static constexpr bool symmetric = true;
  static constexpr bool vectorised = true;

  StudentWalk(double degrees, double scale) : degrees_(degrees), scale_(scale) {
    detail::check_positive("StudentWalk's number of degrees of freedom", degrees);
    detail::check_positive("StudentWalk's scale", scale);
  }

  template <RealType Real, int Size>
  void propose(const Vector<Real, Size>& from, Vector<Real, Size>& to, Stream<Real>& stream) const {
    const Real length = scale_ / hastings::sqrt(gamma_rng(degrees_ / 2, degrees_ / 2, stream));
    to = from + length * stream.template normals<Size>(from.size());
  }

  void persist(Archive& archive) const {
    archive.expect("proposal", "StudentWalk");
    archive.expect("degrees of freedom", degrees_);
    archive.expect("scale", scale_);
  }

 private:
  double degrees_;
  double scale_;
};

/// Multiplies each value, on the natural scale, by exp(sd z). No value ever changes its sign.
class MultiplicativeWalk {
 public:
  static constexpr bool vectorised = true;

  explicit MultiplicativeWalk(double sd) : sd_(sd) {
    detail::check_positive("MultiplicativeWalk's sd", sd);
  }

  static void check(const Parameters& parameters) {
    const Eigen::VectorXd start = parameters.start();
    if (std::count(start.data(), start.data() + start.size(), 0.0) == 0) return;
    detail::fail("MultiplicativeWalk can never leave 0, and the start is ",
                 parameters.describe(start));
  }

  template <RealType Real>
  void draw(const Vector<Real>& /*from*/, Vector<Real>& to, Stream<Real>& stream) const {
    for (Real& value : to) value *= hastings::exp(sd_ * stream.normal());
  }

  /// Without the term that is the same in both directions.
  template <RealType Real>
  [[nodiscard]] Real log_density(const Vector<Real>& to, const Vector<Real>& /*from*/) const {
    Real sum = 0.0;
    for (const Real& value : to) sum -= hastings::log(hastings::abs(value));
    return sum;
  }

  void persist(Archive& archive) const {
    archive.expect("proposal", "MultiplicativeWalk");
    archive.expect("sd", sd_);
  }

 private:
  double sd_;
};

/// x' = mean + sqrt(1 - step^2) (x - mean) + step noise, where the noise has the covariance of a
/// Gaussian prior. Only the likelihood then decides acceptance, however many dimensions there are
/// (Cotter, Roberts, Stuart and White 2013). The target must still include that prior.
class PreconditionedCrankNicolson {
 public:
  static constexpr bool vectorised = true;

  /// `spread` is the prior's covariance matrix, or a column of its sds.
  template <class Derived>
  PreconditionedCrankNicolson(double step, Eigen::VectorXd mean,
                              const Eigen::EigenBase<Derived>& spread)
      : step_(step), mean_(std::move(mean)), factor_(factor_of(spread.derived())) {
    if (!(step > 0 && step <= 1)) refuse("step is ", step, ", but must be above 0 and at most 1");
    for (Index j = 0; j < mean_.size(); ++j) {
      if (!std::isfinite(mean_[j])) refuse("mean holds NaN or infinity");
    }
    inverse_ = factor_.inverse();
  }

  void check(const Parameters& parameters) const {
    if (parameters.size() == mean_.size()) return;
    refuse("prior has ", mean_.size(), " values, but it is to move ", parameters.size());
  }

  template <RealType Real>
  void draw(const Vector<Real>& from, Vector<Real>& to, Stream<Real>& stream) const {
    const double kept = std::sqrt((1 - step_) * (1 + step_));
    factor_.affine(mean_ + kept * (from - mean_), step_, stream.normals(from.size()), to);
  }

  /// The step is reversible for the prior, so the rest is the same in both directions.
  template <RealType Real>
  [[nodiscard]] Real log_density(const Vector<Real>& to, const Vector<Real>& /*from*/) const {
    return -0.5 * inverse_.squared_norm_of_product(to - mean_);
  }

  void persist(std::same_as<Archive> auto& archive) const {
    archive.expect("proposal", "PreconditionedCrankNicolson");
    archive.expect("step", step_);
    archive.expect("prior mean", mean_);
    archive.expect("prior covariance", factor_);
  }

 private:
  [[noreturn]] static void refuse(const auto&... cause) {
    detail::fail("PreconditionedCrankNicolson's ", cause...);
  }

  template <class Spread>
  [[nodiscard]] detail::Triangular factor_of(const Spread& given) const {
    const auto spread = Eigen::MatrixX<typename Spread::Scalar>(given);
    if (spread.size() == 0 || spread.rows() != mean_.size()) {
      refuse("mean has ", mean_.size(), " values, but its spread has ", spread.rows(), " rows");
    }
    if constexpr (Spread::ColsAtCompileTime == 1) {
      for (const double sd : spread.col(0)) {
        detail::check_positive("PreconditionedCrankNicolson's sd", sd);
      }
      return detail::Triangular::from_diagonal(spread.col(0));
    } else {
      const bool is_symmetric =
          spread.rows() == spread.cols() && spread.isApprox(spread.transpose(), 1e-6);
      const auto lower = is_symmetric ? detail::cholesky(spread) : std::nullopt;
      if (!lower) refuse("covariance is not symmetric and positive definite");
      return detail::Triangular::from_lower(*lower);
    }
  }

  double step_;
  Eigen::VectorXd mean_;
  detail::Triangular factor_;
  detail::Triangular inverse_;
};

}  // namespace hastings
