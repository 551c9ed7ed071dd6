// Targets as kernels see them: something that scores a point in free coordinates.
#pragma once

#include <cstdint>
#include <stdexcept>

#include "hastings/math/message.hpp"
#include "hastings/math/spans.hpp"
#include "hastings/model/caller.hpp"
#include "hastings/model/parameters.hpp"
#include "hastings/model/point.hpp"

namespace hastings {

/// What a kernel is given. `score(point)` fills in the rest of a point from its position.
template <class T>
concept PointScorer = RealType<typename T::Real> && requires(T& scorer, typename T::Point& point) {
  scorer.score(point);
  { point.log_density } -> std::convertible_to<typename T::Real>;
};

namespace detail {

/// The points at which a target gave NaN.
struct NanTally {
  std::int64_t count = 0;
  Eigen::VectorXd first;
};

/// Scores points for one group of chains, and owns that group's scratch memory.
template <class UserTarget, RealType RealT, class PointShape>
class BasicScorer {
 public:
  using Real = RealT;
  using Point = hastings::Point<Real, PointShape::size, PointShape::is_constrained>;

  /// Lanes beyond `chains` are padding.
  BasicScorer(UserTarget& target, const Parameters& parameters, Index chains = width_of<Real>)
      : caller_(target, parameters.size()),
        parameters_(&parameters),
        chains_(static_cast<int>(chains)),
        nans_{0, spans::filled(parameters.size(), 0)} {
    if constexpr (std::same_as<Real, Lanes> && requires { caller_.use_only(0); })
      caller_.use_only(chains_);
  }

  /// A point with every lane at `position`, not yet scored.
  [[nodiscard]] Point point_at(const Eigen::VectorXd& position) const {
    Point point{};
    point.position.resize(position.size());
    for (Index j = 0; j < position.size(); ++j) point.position[j] = position[j];
    if constexpr (PointShape::is_constrained) point.constrained.resize(parameters_->size());
    return point;
  }

  /// A NaN is tallied and left in place, where the accept rule rejects it. +inf is an error.
  [[gnu::flatten]] void score(Point& point) {
    if constexpr (PointShape::is_constrained) {
      const Real log_jacobian = parameters_->constrain(point.position, point.constrained);
      const MaskOf<Real> inside = log_jacobian > -infinity;
      point.log_density =
          select(inside, caller_(point.constrained, inside) + log_jacobian, -infinity);
    } else {
      point.log_density = caller_(point.position, true);
    }
    if (!all(point.log_density < infinity)) [[unlikely]] {
      point.log_density = report(point);
    }
  }

  [[nodiscard]] const NanTally& nans() const { return nans_; }
  void forget_nans() { nans_.count = 0; }
  void persist_nans(Archive& archive) { archive.sized(nans_.count, nans_.first); }

 protected:
  Caller<UserTarget, Real, PointShape>& caller() { return caller_; }
  [[nodiscard]] const Parameters& parameters() const { return *parameters_; }

 private:
  // A lone chain's small point goes by value: its address escaping would keep it out of registers.
  using ReportedPoint =
      std::conditional_t<sizeof(Point) <= 32 && PointShape::size != Eigen::Dynamic, Point,
                         const Point&>;

  /// Hands the density back, since one that had to outlive the call would be summed in memory.
  [[gnu::noinline, gnu::cold]] Real report(ReportedPoint point) {
    for (int i = 0; i < chains_; ++i) {
      const double value = lane(point.log_density, i);
      if (value < infinity) continue;
      if (value == infinity || nans_.count++ == 0) {
        for (Index j = 0; j < nans_.first.size(); ++j) nans_.first[j] = lane(point.natural()[j], i);
      }
      if (value == infinity) {
        fail<std::domain_error>("the log density is +inf at ", parameters_->describe(nans_.first),
                                ". A chain could never leave that point: check the model there, "
                                "or exclude it with a constraint");
      }
    }
    return point.log_density;
  }

  Caller<UserTarget, Real, PointShape> caller_;
  const Parameters* parameters_;
  int chains_;
  NanTally nans_;
};

/// A kind of target whose chains have a state of their own specialises this. It may then have the
/// members `start(point, setup)` and `place(point)`, which score the points that no move led to.
template <class UserTarget, RealType Real, class PointShape>
class Scorer : public BasicScorer<UserTarget, Real, PointShape> {
 public:
  using BasicScorer<UserTarget, Real, PointShape>::BasicScorer;
};

/// What such a scorer is told of its run.
struct ChainSetup {
  std::uint64_t seed = 0;
  Index chain = 0;
  Index chains = 1;
  double max_bytes = infinity;
};

}  // namespace detail
}  // namespace hastings
