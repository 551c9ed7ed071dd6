// The first stage of warm-up: finds each coordinate's scale, leaves a far start, and disperses the
// chains. It moves one coordinate at a time, so that no scale can hide another.
#pragma once

#include <algorithm>
#include <cmath>

#include "hastings/adaptation/budget.hpp"
#include "hastings/kernels/metropolis.hpp"
#include "hastings/math/elementary.hpp"
#include "hastings/math/spans.hpp"

namespace hastings::detail {

/// Step sizes stay between this and its inverse, so that an improper target overflows nothing.
inline constexpr double largest_scale = 1e130;

template <RealType Real>
struct CoordinateStep {
  static constexpr bool symmetric = true;

  Index coordinate;
  const Real* scale;

  template <class Position>
  void propose(const Position& /*from*/, Position& to, Stream<Real>& stream) const {
    to[coordinate] += *scale * stream.normal();
  }
};

template <class Chains>
class Scout {
 public:
  explicit Scout(Chains& chains)
      : chains_(chains),
        steps_(spans::filled(chains.dimension(), chains.size(), 1)),
        heights_(1, chains.size()) {
    chains_.for_each_group_in_order(
        [&](auto& group) { group.store(&group.point.log_density, heights_); });
  }

  /// Returns each coordinate's sd given the others, roughly.
  Eigen::VectorXd run(WarmupBudget& budget) {
    const Index sweeps = 8 * few_chains_factor(chains_.size());
    const Index round_steps = sweeps * chains_.dimension();
    const Index rounds = (std::min)(max_rounds, budget.left() / 3 / round_steps);
    if (rounds == 0) return spans::filled(chains_.dimension(), 1);

    bool steady = false;
    for (Index round = 1; round < rounds && !steady; ++round) {
      const Eigen::VectorXd before = pooled_log_steps();
      const double height_before = spans::mean(spans::all(heights_));
      sweep(sweeps, false);
      budget.spend(round_steps);
      const double climb = spans::mean(spans::all(heights_)) - height_before;
      steady = climb < 1 + std::sqrt(static_cast<double>(steps_.rows()));
      const Eigen::VectorXd after = pooled_log_steps();
      for (Index j = 0; j < after.size(); ++j)
        steady = steady && std::abs(after[j] - before[j]) < 2.5;
    }
    sweep(sweeps, steady);
    budget.spend(round_steps);
    Eigen::VectorXd sds = pooled_log_steps();
    for (double& x : spans::all(sds)) x = std::exp(x) / step_in_sds;
    return sds;
  }

 private:
  static constexpr Index max_rounds = 40;
  // A step grows fast enough to cross many powers of ten on a slope, where half of all moves are
  // accepted. It is steady at an acceptance of 0.3, which on a Gaussian is a step of four sds.
  static constexpr double growth = 4;
  static constexpr double shrinkage = 0.55;
  static constexpr double step_in_sds = 4;

  [[nodiscard]] Eigen::VectorXd pooled_log_steps() const {
    Eigen::VectorXd sum = spans::filled(steps_.rows(), 0);
    for (Index c = 0; c < steps_.cols(); ++c) {
      for (Index j = 0; j < steps_.rows(); ++j) sum[j] += std::log(steps_(j, c));
    }
    spans::scale(spans::all(sum), 1 / static_cast<double>(steps_.cols()));
    return sum;
  }

  void sweep(Index sweeps, bool disperse_first) {
    chains_.for_each_group([&]<class Group>(Group& group) {
      using Real = typename Group::Real;
      Vector<Real> steps = group.load(steps_);
      MetropolisState<typename Group::Point> state{group.point, group.point};
      if (disperse_first) disperse(group, steps, state);
      for (Index i = 0; i < sweeps && !chains_.is_cancelled(); ++i) {
        for (Index j = 0; j < steps.size(); ++j) {
          const CoordinateStep<Real> move{j, &steps[j]};
          const auto accepted = metropolis_step(move, group.scorer, state, group.stream).accepted;
          const Real next = steps[j] * select(accepted, growth, shrinkage);
          steps[j] = select(next < largest_scale && next > 1 / largest_scale, next, steps[j]);
        }
      }
      group.store(steps, steps_);
      group.store(&state.current.log_density, heights_);
      group.point = state.current;
    });
  }

  /// Throws each chain several sds, whatever the density there, so that R-hat has something to
  /// detect. A chain that lands outside the support tries again, less far.
  template <class Group, class Steps, class State>
  static void disperse(Group& group, const Steps& steps, State& state) {
    MaskOf<typename Group::Real> waiting = true;
    for (int attempt = 0; attempt < 4; ++attempt) {
      const double reach = 0.75 / (1 << attempt);
      for (Index j = 0; j < steps.size(); ++j) {
        state.candidate.position[j] =
            state.current.position[j] +
            select(waiting, reach * steps[j] * group.stream.normal(), 0.0);
      }
      group.scorer.score(state.candidate);
      const auto landed = less(-infinity, state.candidate.log_density);
      waiting = waiting && !landed;
      move_where(landed, state.current, state.candidate);
    }
  }

  Chains& chains_;
  Eigen::MatrixXd steps_;    // coordinates x chains
  Eigen::MatrixXd heights_;  // each chain's log density
};

}  // namespace hastings::detail
