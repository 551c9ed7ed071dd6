// A scored point of one chain, or of one chain in each lane.
#pragma once

#include <type_traits>

#include "hastings/math/vector.hpp"

namespace hastings {

/// Where chains stand, with the log density there. `position` is in free coordinates, and the
/// density includes their Jacobian.
template <RealType Real, int Size, bool IsConstrained>
struct Point {
  struct Same {};

  Vector<Real, Size> position;
  [[no_unique_address]] std::conditional_t<IsConstrained, Vector<Real, Size>, Same> constrained;
  Real log_density;

  /// The point on the natural scale: what targets see and draws hold.
  [[nodiscard]] const Vector<Real, Size>& natural() const {
    if constexpr (IsConstrained) {
      return constrained;
    } else {
      return position;
    }
  }

  /// Calls `visit(mine, theirs)` for each part, so that `commit` can't forget one.
  template <class Visit>
  HASTINGS_IN_STEP void pair_with(Point& other, const Visit& visit) {
    visit(position, other.position);
    if constexpr (IsConstrained) visit(constrained, other.constrained);
    visit(log_density, other.log_density);
  }
};

}  // namespace hastings
