// The default proposal: a random walk, mixed with jumps from a fitted approximation of the target.
#pragma once

#include <utility>

#include "hastings/math/elementary.hpp"
#include "hastings/math/triangular.hpp"
#include "hastings/proposals/student_jump.hpp"

namespace hastings {

namespace detail {

/// A Gaussian step whose length differs from chain to chain.
template <RealType Real>
struct ScaledWalk {
  static constexpr bool symmetric = true;
  static constexpr bool sets_every_coordinate = true;

  const Triangular* factor;
  Real scale;

  template <int Size>
  HASTINGS_IN_STEP void propose(const Vector<Real, Size>& from, Vector<Real, Size>& to,
                                Stream<Real>& stream) const {
    factor->affine(from, scale, stream.template normals<Size>(from.size()), to);
  }
};

/// What warm-up has fitted.
struct FittedMoves {
  Triangular walk;
  /// The sd of the logarithm of a random factor on each walk step, for targets with many scales.
  double walk_spread = 0;
  StudentJump jump;
  double jump_share = 0;
};

}  // namespace detail

/// Each step is either a random-walk step or an independent draw from a Student-t. Warm-up fits
/// both, and gives the jumps as large a share as pays. The walk keeps at least a fifth, because
/// only it can leave a region that the Student-t underrates.
class WalkAndJump {
 public:
  static constexpr bool vectorised = true;
  static constexpr bool sets_every_coordinate = true;
  static constexpr double max_jump_share = 0.8;

  WalkAndJump() = default;
  explicit WalkAndJump(detail::FittedMoves moves) : moves_(std::move(moves)) {}

  template <RealType Real, int Size>
  HASTINGS_IN_STEP Real propose(const Vector<Real, Size>& from, Vector<Real, Size>& to,
                                Stream<Real>& stream) const {
    if (stream.common_uniform() < moves_.jump_share) return moves_.jump.propose(from, to, stream);
    detail::ScaledWalk<Real> walk{&moves_.walk, 1.0};
    if (moves_.walk_spread > 0) walk.scale = hastings::exp(moves_.walk_spread * stream.normal());
    walk.propose(from, to, stream);
    return 0.0;
  }

  void persist(Archive& archive) {
    archive.expect("proposal", "WalkAndJump");
    archive(moves_.walk, moves_.walk_spread, moves_.jump, moves_.jump_share);
    archive.require(!(moves_.jump_share > 0) || moves_.jump.size() == moves_.walk.size(),
                    "a jump has the wrong size");
  }

 private:
  detail::FittedMoves moves_;
};

}  // namespace hastings
