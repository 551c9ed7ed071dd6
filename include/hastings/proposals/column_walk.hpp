// Independent Gaussian steps in some coordinates of a point.
#pragma once

#include "hastings/math/stream.hpp"
#include "hastings/model/selection.hpp"

namespace hastings::detail {

/// Moves a block where it lies. Copying its coordinates out and back costs a third of a cheap step.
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
};

}  // namespace hastings::detail
