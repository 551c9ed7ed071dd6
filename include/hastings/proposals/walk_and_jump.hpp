// The default proposal: a random walk, mixed with jumps from a fitted approximation of the target.
#pragma once

#include <utility>

#include "hastings/proposals/random_walk.hpp"
#include "hastings/proposals/student_jump.hpp"

namespace hastings {

/// Each step is either a random-walk step or an independent draw from a Student-t. Warm-up fits both,
/// and gives the jumps as large a share as pays. The walk keeps at least a fifth, because only it
/// can leave a region that the Student-t underrates.
class WalkAndJump {
 public:
  static constexpr bool vectorised = true;
  static constexpr double max_jump_share = 0.8;

  WalkAndJump() = default;

  /// What warm-up makes of it.
  WalkAndJump(RandomWalk walk, detail::StudentJump jump, double jump_share)
      : walk_(std::move(walk)), jump_(std::move(jump)), jump_share_(jump_share) {}

  template <RealType Real, int Size>
  HASTINGS_INLINE Real propose(const Vector<Real, Size>& from, Vector<Real, Size>& to,
                               Stream<Real>& stream) const {
    if (stream.common_uniform() < jump_share_) return jump_.propose(from, to, stream);
    walk_.propose(from, to, stream);
    return 0.0;
  }

 private:
  RandomWalk walk_;
  detail::StudentJump jump_;
  double jump_share_ = 0;
};

}  // namespace hastings
