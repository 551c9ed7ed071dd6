// Metropolis steps of given sds in some coordinates of a point. They move a block where it lies,
// since copying its coordinates out and back costs a third of a cheap step.
#pragma once

#include <concepts>

#include "hastings/kernels/metropolis.hpp"
#include "hastings/model/selection.hpp"

namespace hastings::detail {

struct ColumnWalk {
  static constexpr bool symmetric = true;

  const Columns& columns;
  const Eigen::VectorXd& sds;

  template <RealType Real, int Size>
  HASTINGS_IN_STEP void propose(const Vector<Real, Size>& from, Vector<Real, Size>& to,
                                Stream<Real>& stream) const {
    const Real* z = stream.normals(std::ssize(columns)).data();
    const double* sd = sds.data();
    for (const Index j : columns) to[j] = from[j] + *sd++ * *z++;
  }

  template <class S, class Point, RealType Real>
  HASTINGS_IN_STEP Step<Real> step_from(Point& current, S& scorer, Point& spare,
                                        Stream<Real>& stream) const {
    constexpr int size = decltype(current.position)::SizeAtCompileTime;
    if constexpr (std::same_as<Point, hastings::Point<Lanes, size, false>>) {
      // Lanes are dear to copy, so the point itself moves, and a rejection undoes that.
      for (const Index j : columns) spare.position[j] = current.position[j];
      spare.log_density = current.log_density;
      propose(current.position, current.position, stream);
      scorer.score(current);
      Changed<Point> before{spare, columns};
      Changed<Point> after{current, columns};
      return accept_or_reject(current.log_density - spare.log_density, before, after, stream);
    } else {
      return metropolis_step_from(current, *this, scorer, spare, stream);
    }
  }

  /// What a step changes of a point. The outcome of the accept rule is left in the other point.
  template <class Point>
  struct Changed {
    Point& point;
    const Columns& columns;

    template <class Visit>
    HASTINGS_IN_STEP void pair_with(Changed& other, const Visit& visit) {
      const auto settle = [&](Lanes kept, Lanes& moved) {
        visit(kept, moved);
        moved = kept;
      };
      for (const Index j : columns) settle(point.position[j], other.point.position[j]);
      settle(point.log_density, other.point.log_density);
    }
  };
};

}  // namespace hastings::detail
