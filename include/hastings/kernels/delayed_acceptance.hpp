// Delayed acceptance (Christen and Fox 2005): a cheap surrogate screens candidates for the target.
#pragma once

#include <stdexcept>
#include <tuple>
#include <utility>

#include "hastings/kernels/block.hpp"

namespace hastings {

/// Only candidates that the surrogate accepts are shown to the target, which corrects its error, so
/// the draws are exact. The surrogate is a log density of all parameters, written like a target.
/// It must be finite wherever the target is, and should have tails at least as heavy.
template <class Surrogate, class P = WalkAndJump>
struct DelayedAcceptance {
  explicit DelayedAcceptance(Surrogate cheap_target, P first_proposal = P())
      : surrogate(std::move(cheap_target)), proposal(std::move(first_proposal)) {}

  Surrogate surrogate;
  P proposal;
};

namespace detail {

/// A step that is reversible for the surrogate is a proposal whose Hastings correction is the
/// surrogate's inverse ratio.
template <class Surrogate, class PointShape, class K>
struct Screened : Composite {
  static constexpr bool vectorised = WorksOnLanes<K>;

  mutable Surrogate surrogate;
  const Parameters* all;
  std::tuple<OnColumns<K>> parts;

  template <class S>
  struct State : MetropolisState<typename S::Point> {
    using Cheap = BasicScorer<Surrogate, typename S::Real, PointShape>;

    Cheap cheap;
    typename Cheap::Point before;
    std::tuple<StateOf<OnColumns<K>, Cheap>> parts;
  };

  template <PointScorer S>
  State<S> init(S& /*scorer*/, const typename S::Point& start) const {
    typename State<S>::Cheap cheap(surrogate, *all);
    auto point = cheap.point_at(all->unconstrain(all->start()));
    rescore(cheap, point, point.position);
    auto screen = std::get<0>(parts).init(cheap, point);
    return {{start, start}, cheap, point, decltype(State<S>::parts)(std::move(screen))};
  }

  template <PointScorer S>
  Step<typename S::Real> step(S& scorer, State<S>& state, Stream<typename S::Real>& stream) const {
    using Real = typename S::Real;
    auto& screen = std::get<0>(state.parts);
    const auto& position = whole_of(state.current).position;
    MaskOf<Real> is_stale = false;  // another kernel may have moved the chain
    for (Index j = 0; j < position.size(); ++j) {
      is_stale = is_stale || position[j] != screen.current.position[j];
    }
    if (any(is_stale)) rescore(state.cheap, screen.current, position);

    state.before = screen.current;
    const Step<Real> first = std::get<0>(parts).step(state.cheap, screen, stream);
    if (!any(first.accepted)) return first;
    gather(screen.current.position, std::get<0>(parts).columns(), state.candidate.position);
    scorer.score(state.candidate);
    const Real log_ratio = (state.candidate.log_density - state.current.log_density) -
                           (screen.current.log_density - state.before.log_density);
    const Step<Real> second = accept_or_reject(select(first.accepted, log_ratio, -infinity),
                                               state.current, state.candidate, stream);
    move_if<Real>(!second.accepted, screen.current, state.before);
    return second;
  }

  void persist(Archive& archive) {
    archive.expect("kernel", "DelayedAcceptance");
    archive(parts);
  }

  template <class Cheap, class Position>
  void rescore(Cheap& cheap, typename Cheap::Point& point, const Position& position) const {
    point.position = position;
    cheap.score(point);
    for (int i = 0; i < width_of<typename Cheap::Real>; ++i) {
      if (lane(point.log_density, i) > -infinity) continue;
      const auto in_lane = [i](const typename Cheap::Real& x) { return lane(x, i); };
      fail<std::domain_error>("the surrogate is not finite at ",
                              all->describe(point.natural().unaryExpr(in_lane)),
                              ", where the target is. No chain could enter or leave that region");
    }
  }
};

}  // namespace detail
}  // namespace hastings
