// Tunes a random walk, and a jump beside it, over windows that pool all chains.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "hastings/adaptation/budget.hpp"
#include "hastings/adaptation/scout.hpp"
#include "hastings/adaptation/shape.hpp"
#include "hastings/adaptation/window.hpp"
#include "hastings/kernels/metropolis.hpp"

namespace hastings::detail {

/// A short run that has missed a rough target's tails looks no different from one that hasn't, so
/// a run is planned this many times longer.
inline double lengthening_for(double roughness) { return 1 + 3 * roughness; }

/// What has been learned so far. It is plain data, and is changed only between windows.
class Tuning {
 public:
  /// The rows of `tallies`.
  enum Tally : Index { scale, walks_accepted, jumps, jumps_accepted, tally_count };

  Tuning(Eigen::VectorXd sds, Index chains, bool with_jumps)
      : factor(Triangular::from_diagonal(std::move(sds))),
        tallies(spans::filled(tally_count, chains, 0)),
        d_(static_cast<double>(factor.size())),
        scale_(best_scale / std::sqrt(d_)),
        with_jumps_(with_jumps) {}

  /// A square root of the covariance within chains.
  Triangular factor;
  std::optional<FittedJump> jump;
  /// What each chain reports from a window.
  Eigen::MatrixXd tallies;
  /// The acceptance rate of the shortest steps, which a noisy likelihood holds below 1.
  double acceptance_ceiling = 1;
  /// Keeps to the rules under which checkpoints of format version 1 were made.
  bool is_version_1 = false;

  [[nodiscard]] double walk_scale() const { return scale_; }
  [[nodiscard]] double target_acceptance() const {
    return acceptance_ceiling * (0.234 + 0.21 / d_);
  }
  [[nodiscard]] Triangular walk() const { return factor.scaled(scale_); }

  /// On a rough target, jumps are accepted in the bulk and say little about the tails, which only
  /// walk steps of many lengths explore. So the walk gets more steps, and more varied ones.
  [[nodiscard]] FittedMoves moves() const {
    if (!jump) return {walk(), 0, {}, 0};
    const double most = WalkAndJump::max_jump_share - 0.35 * jump->roughness;
    return {walk(), 1.75 * jump->roughness, jump->proposal, (std::min)(jump_share_, most)};
  }

  /// Jumps that don't pay yet are still tried, since the next fit may be better.
  [[nodiscard]] double trial_jump_share() const { return jump ? (std::max)(jump_share_, 0.1) : 0; }

  /// The effective sample size that estimates a covariance well enough for jumps. In many
  /// dimensions that would take longer than the run, so it is what suffices for the walk.
  [[nodiscard]] double wanted_ess() const {
    if (factor.size() <= max_weakly_dense_dimension) return 300 + 20 * d_;
    return 300 + (factor.is_diagonal() ? 0 : 3 * d_);
  }

  /// The steps per effective draw to plan a run by, given those of the latest window.
  [[nodiscard]] double planned_autocorrelation_time(double latest) const {
    if (!jump) return latest;
    if (jump->roughness > 0) return latest * lengthening_for(jump->roughness);
    // In many dimensions, the jump that a window teaches is far better than the one that it used.
    return jump_share_ > 0.5 ? latest / std::clamp(d_ / many_dimensions, 1.0, 4.0) : latest;
  }

  struct Progress {
    Disagreement disagreement;
    /// Whether chains are still travelling, or the shape is still changing by large factors.
    bool is_searching = false;
  };

  Progress learn(Window& window, const WhitenedWindow& whitened, Index steps) {
    Progress progress{window.disagreement()};
    scale_ = median(spans::copy_of_row(tallies, scale));
    if (jump) weigh_jumps(steps);

    std::optional<Triangular> update = whitened.factor_update();
    if (!update) return progress;
    Triangular next = factor * *update;
    if (!next.is_within(largest_scale)) return progress;
    // Short steps betray narrow directions, which are learned a little at a time.
    if (factor.size() > max_weakly_dense_dimension && scale_ * std::sqrt(d_) > 0.7 * best_scale) {
      next = without_weak_correlations(std::move(next));
      update = factor.inverse() * next;
    }
    factor = std::move(next);
    const spans::Range change = spans::range(spans::all(update->diagonal()));
    progress.is_searching = change.greatest > 3 * change.least;
    // If the new shape is right, this scale is accepted as often as the old one was.
    scale_ *= std::sqrt(update->inverse().squared_norm() / d_);
    if (with_jumps_) {
      jump = whitened.fit_jump(window, *update, factor, progress.disagreement.worst > 0.5);
    }
    return progress;
  }

 private:
  /// For a Gaussian whose covariance is known (Roberts, Gelman and Gilks 1997).
  static constexpr double best_scale = 2.38;
  static constexpr double many_dimensions = 25;

  [[nodiscard]] double total(Tally tally) const {
    double sum = 0;
    for (Index c = 0; c < tallies.cols(); ++c) sum += tallies(tally, c);
    return sum;
  }

  /// Compares the mean squared distance that each kind of step moves a chain.
  void weigh_jumps(Index steps) {
    const double tried = total(jumps);
    const double walks = static_cast<double>(steps * tallies.cols()) - tried;
    const double by_jump = 2 * total(jumps_accepted) / (tried + 1);
    const double by_walk = (total(walks_accepted) + 1) / (walks + 1) * scale_ * scale_ * d_ /
                           (d_ + 2.4);  // the shorter steps are the ones accepted
    // In many dimensions jumps are accepted in bursts, with long waits between them.
    const double gain = by_jump / by_walk / (is_version_1 ? 1 : std::fmax(1, d_ / many_dimensions));
    jump_share_ =
        gain > 0.3 ? (std::min)(WalkAndJump::max_jump_share, 1 / (1 + 1 / (gain * gain))) : 0;
  }

  double d_;
  double scale_;
  double jump_share_ = 0.5;
  bool with_jumps_;
};

/// One window. Each chain steers a step size of its own, since they may stand on different ground.
template <class Chains>
void run_tuning_window(Chains& chains, Tuning& tuning, Window& window, Index steps) {
  const double gain = std::clamp(20 / static_cast<double>(steps), 1e-3, 0.5);
  const double growth = std::exp(gain * (1 - tuning.target_acceptance()));
  const double shrinkage = std::exp(-gain * tuning.target_acceptance());
  const double jump_share = tuning.trial_jump_share();

  chains.for_each_group([&]<class Group>(Group& group) {
    using Real = typename Group::Real;
    MetropolisState<typename Group::Point> state{group.point, group.point};
    ScaledWalk<Real> walk{&tuning.factor, tuning.walk_scale()};
    Real tallies[Tuning::tally_count] = {};
    window.record(chains, group, state.current, [&] {
      if (group.stream.common_uniform() < jump_share) {
        const auto step = metropolis_step(tuning.jump->proposal, group.scorer, state, group.stream);
        tallies[Tuning::jumps] += 1;
        tallies[Tuning::jumps_accepted] += select(step.accepted, 1.0, 0.0);
      } else {
        const auto step = metropolis_step(walk, group.scorer, state, group.stream);
        tallies[Tuning::walks_accepted] += select(step.accepted, 1.0, 0.0);
        const Real next = walk.scale * select(step.accepted, growth, shrinkage);
        walk.scale = select(next < 1e6 && next > 1e-12, next, walk.scale);
      }
    });
    tallies[Tuning::scale] = walk.scale;
    group.store(tallies, tuning.tallies);
  });
}

/// For each chain, the one that it should restart from: itself, unless it is caught where there is
/// no mass to speak of. Chains in modes that matter stay apart, for R-hat to see.
inline std::vector<Index> rescue_plan(const Window& window, const WhitenedWindow& whitened) {
  Eigen::VectorXd heights(window.chains());
  Index best = 0;
  for (Index c = 0; c < window.chains(); ++c) {
    heights[c] = spans::range(window.of_chain(c, spans::all(window.log_densities))).greatest;
    if (heights[c] > heights[best]) best = c;
  }
  const double margin = 25 + 3 * static_cast<double>(window.positions.cols());
  std::vector<Index> sources;
  for (Index c = 0; c < window.chains(); ++c) {
    const double deficit = heights[best] - heights[c];
    const bool is_lost =
        deficit > margin && deficit - (whitened.log_volume(c) - whitened.log_volume(best)) > margin;
    sources.push_back(is_lost ? best : c);
  }
  return sources;
}

/// Runs windows until the chains agree and have shown the shape well, or the budget is spent.
template <class Chains>
Tuning tune(Chains& chains, WarmupBudget& budget, bool with_jumps, bool is_version_1 = false) {
  Tuning tuning(Scout<Chains>(chains).run(budget), chains.size(), with_jumps);
  tuning.is_version_1 = is_version_1;
  const Index dimension = chains.dimension();
  Index wanted = (40 + 12 * dimension) * few_chains_factor(chains.size());
  for (int windows = 1; budget.left() > 0; ++windows) {
    const Index steps = budget.take_window(wanted);
    Window window(dimension, chains.size(), steps, static_cast<Index>(3 * tuning.wanted_ess()));
    run_tuning_window(chains, tuning, window, steps);
    if (!window.is_long_enough()) continue;

    const WhitenedWindow whitened(window, tuning.factor);
    const auto [disagreement, is_searching] = tuning.learn(window, whitened, steps);
    budget.note_mixing(tuning.planned_autocorrelation_time(disagreement.autocorrelation_time));
    const bool is_done = windows > 1 && !is_searching && disagreement.is_settled() &&
                         disagreement.ess >= tuning.wanted_ess();
    if (budget.left() == 0 || (is_done && !budget.is_given())) break;
    chains.restart_from(rescue_plan(window, whitened));
    const double shortfall =
        disagreement.is_settled() ? 1.3 * tuning.wanted_ess() / disagreement.ess : 2;
    const double growth = is_searching ? 1.125 : std::clamp(shortfall, 1.125, 2.0);
    wanted = static_cast<Index>(growth * static_cast<double>(wanted));
  }
  return tuning;
}

}  // namespace hastings::detail
