// The Metropolis-Hastings kernel.
#pragma once

#include <utility>

#include "hastings/kernels/kernel.hpp"
#include "hastings/math/archive.hpp"
#include "hastings/proposals/proposal.hpp"
#include "hastings/proposals/walk_and_jump.hpp"

namespace hastings {

template <class Point>
struct MetropolisState {
  Point current;
  Point candidate;
};

namespace detail {

template <class P, class S>
HASTINGS_IN_STEP Step<typename S::Real> metropolis_step_from(typename S::Point& current,
                                                             const P& proposal, S& scorer,
                                                             typename S::Point& candidate,
                                                             Stream<typename S::Real>& stream) {
  typename S::Real correction = -0.0;  // unlike 0.0, the compiler may skip adding it
  if constexpr (!SetsEveryCoordinate<P>) candidate.position = current.position;
  if constexpr (SymmetricProposal<P, decltype(S::Point::position)>) {
    proposal.propose(current.position, candidate.position, stream);
  } else {
    correction = proposal.propose(current.position, candidate.position, stream);
  }
  // Taken first, since a density that had to outlive a refill would be summed in memory.
  const auto exponential = stream.exponential();
  scorer.score(candidate);  // the current point is never scored again
  return decide(exponential, candidate.log_density - current.log_density + correction, current,
                candidate);
}

}  // namespace detail

/// One Metropolis-Hastings transition, of one chain or of one in each lane.
template <PointScorer S, Proposal<decltype(S::Point::position)> P>
HASTINGS_IN_STEP Step<typename S::Real> metropolis_step(const P& proposal, S& scorer,
                                                        MetropolisState<typename S::Point>& state,
                                                        Stream<typename S::Real>& stream) {
  return detail::metropolis_step_from(state.current, proposal, scorer, state.candidate, stream);
}

/// Metropolis-Hastings with the given proposal. `Metropolis{}` is the default kernel.
template <class P = WalkAndJump>
class Metropolis {
  static_assert(
      detail::Proposes<P, Eigen::VectorXd> || detail::Draws<P>,
      "a proposal needs a const member propose(from, to, stream) that takes any Eigen vector, or "
      "draw(from, to, stream)");
  static_assert(!detail::Draws<P> || NaturalProposal<P>,
                "a proposal that draws needs either a const member log_density(to, from) or "
                "static constexpr bool symmetric = true, and not both");
  static_assert(!detail::Proposes<P, Eigen::VectorXd> || Proposal<P>,
                "a proposal must return its Hastings correction, or return nothing and declare "
                "static constexpr bool symmetric = true");

 public:
  static constexpr bool vectorised = WorksOnLanes<P>;

  Metropolis() = default;
  explicit Metropolis(P proposal) : proposal_(std::move(proposal)) {}

  [[nodiscard]] const P& proposal() const { return proposal_; }

  template <PointScorer S>
  MetropolisState<typename S::Point> init(S& /*scorer*/, const typename S::Point& start) const {
    return {start, start};
  }

  template <PointScorer S>
  HASTINGS_IN_STEP Step<typename S::Real> step(S& scorer, MetropolisState<typename S::Point>& state,
                                               Stream<typename S::Real>& stream) const {
    return metropolis_step(proposal_, scorer, state, stream);
  }

  void persist(Archive& archive) {
    archive.expect("kernel", "Metropolis");
    if constexpr (Persistent<P>) proposal_.persist(archive);
  }

 private:
  P proposal_;
};

}  // namespace hastings
