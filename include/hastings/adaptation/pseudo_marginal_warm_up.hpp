// Warm-up of the pseudo-marginal kernel. Windows that tune the parameters' proposal take turns with
// probes that move only the auxiliaries, and tune their noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>

#include "hastings/adaptation/noise_tuning.hpp"
#include "hastings/adaptation/warm_up.hpp"
#include "hastings/kernels/pseudo_marginal.hpp"

namespace hastings::detail {

/// Leaves the parameters where they are.
struct Stay {
  static constexpr bool symmetric = true;

  template <class Position>
  void propose(const Position& from, Position& to, Stream<double>& /*stream*/) const {
    to = from;
  }
};

template <class P, class Move, class Chains>
class PseudoMarginalWarmup {
 public:
  PseudoMarginalWarmup(const PseudoMarginal<P, Move>& kernel, Chains& chains, WarmupBudget& budget)
      : chains_(chains),
        budget_(budget),
        given_(sized(kernel.proposal())),
        move_(kernel.move()),
        is_move_given_(move_.rho().has_value()),
        noise_(first_scorer().likelihood().layout(), move_.rho()),
        // The auxiliaries have no move yet, so no noise misleads the search for the scales.
        tuning_(Scout<Chains>(chains).run(budget), chains.size(), std::same_as<P, WalkAndJump>) {
    apply_noise();
  }

  PseudoMarginal<P, Move> run() {
    Index wanted = (20 + 8 * chains_.dimension()) * few_chains_factor(chains_.size());
    tune_noise(0, true);
    for (int windows = 1; budget_.left() > 0; ++windows) {
      // A given length keeps a little back, for the last probe.
      const Index reserve = (std::min)(probe_steps(wanted), budget_.left() / 8);
      const Index left = budget_.left() - reserve;
      const Index steps = left < 2 * wanted ? left : wanted;
      const Tuning::Progress progress = run_window(steps);
      const bool is_tuned = tune_noise(steps, windows == 1 || progress.is_searching);
      const bool is_done = windows > 1 && is_tuned && is_mixing(progress) && has_burnt_in();
      if (is_done && !budget_.is_given()) {
        probe((std::min)(probe_steps(steps), budget_.left()));  // of the settings that are kept
        break;
      }
      wanted += wanted / (progress.is_searching ? 8 : 2);
    }
    return PseudoMarginal<P, Move>(proposal(), move_).with_kappa(probe_.kappa);
  }

 private:
  auto& first_scorer() {
    decltype(Chains::SingleGroup::scorer)* first = nullptr;
    chains_.for_each_group_in_order([&](auto& group) {
      if (first == nullptr) first = &group.scorer;
    });
    return *first;
  }

  /// The caller's proposal, unless it is one to tune.
  [[nodiscard]] std::optional<P> sized(const P& given) const {
    if constexpr (std::same_as<P, RandomWalk>) {
      if (!given.is_given()) return std::nullopt;
      return given.for_dimension(chains_.dimension());
    } else if constexpr (std::same_as<P, WalkAndJump>) {
      return std::nullopt;
    } else {
      return given;
    }
  }

  [[nodiscard]] P proposal() const {
    if constexpr (std::same_as<P, RandomWalk>) {
      return given_.value_or(RandomWalk(tuning_.walk()));
    } else if constexpr (std::same_as<P, WalkAndJump>) {
      return WalkAndJump(tuning_.moves());
    } else {
      return *given_;
    }
  }

  Tuning::Progress run_window(Index steps) {
    budget_.spend(steps);
    steps_at_these_draws_ += steps;
    Window window(chains_.dimension(), chains_.size(), steps, static_cast<Index>(8 * wanted_ess()));
    // Noise caps the acceptance rate, and a step that aimed above the cap would shrink to nothing.
    tuning_.acceptance_ceiling = std::fmin(1, 1.15 * probe_.acceptance);
    if (given_) {
      chains_.for_each_group([&]<class Group>(Group& group) {
        MetropolisState<typename Group::Point> state{group.point, group.point};
        window.record(chains_, group, state.current,
                      [&] { metropolis_step(*given_, group.scorer, state, group.stream); });
      });
    } else {
      run_tuning_window(chains_, tuning_, window, steps);
    }
    if (!window.is_long_enough()) return {};

    const WhitenedWindow whitened(window, tuning_.factor);
    const auto sources = rescue_plan(window, whitened);
    window.log_densities.setZero();  // they mostly follow the slow auxiliaries
    const Tuning::Progress progress =
        given_ ? Tuning::Progress{window.disagreement()} : tuning_.learn(window, whitened, steps);
    budget_.note_mixing(progress.disagreement.autocorrelation_time);
    if (!is_mixing(progress) && budget_.left() > steps) chains_.restart_from(sources);
    return progress;
  }

  /// Less than an exact likelihood asks for, since each step costs far more.
  [[nodiscard]] double wanted_ess() const { return tuning_.wanted_ess() / 2; }

  [[nodiscard]] bool is_mixing(const Tuning::Progress& progress) const {
    return !progress.is_searching && progress.disagreement.worst < 0.3 &&
           progress.disagreement.ess >= wanted_ess();
  }

  /// Fresh auxiliaries are not at stationarity, and the parameters are biased until they are.
  [[nodiscard]] bool has_burnt_in() const {
    return static_cast<double>(steps_at_these_draws_) * probe_.acceptance * (1 - *move_.rho()) > 8;
  }

  [[nodiscard]] Index probe_steps(Index window_steps) const {
    return (std::max)(256 / chains_.size() + 8, window_steps / 12);
  }

  /// Returns whether the first probe found little to change. Changes need steps left to settle in.
  bool tune_noise(Index window_steps, bool is_far) {
    for (int round = 0; round < 6; ++round) {
      const Index steps = (std::min)(probe_steps(window_steps), budget_.left());
      if (steps * chains_.size() < 32 || (window_steps == 0 && 4 * steps > budget_.left())) break;
      probe(steps);
      if (budget_.left() < (std::max)(window_steps, 4 * steps)) break;
      const bool was_right = noise_.learn(
          probe_.kappa, is_far, [&](Index draws) { return first_scorer().has_room_for(draws); });
      apply_noise();
      if (was_right) return round == 0;
    }
    return false;
  }

  void probe(Index steps) {
    budget_.spend(steps);
    steps_at_these_draws_ += steps;
    Eigen::ArrayXd log_ratios = Eigen::ArrayXd::Zero(steps * chains_.size());
    chains_.for_each_group([&]<class Group>(Group& group) {
      MetropolisState<typename Group::Point> state{group.point, group.point};
      for (Index i = 0; i < steps && !chains_.is_cancelled(); ++i) {
        log_ratios[group.first_chain * steps + i] =
            metropolis_step(Stay{}, group.scorer, state, group.stream).log_ratio;
      }
      group.point = state.current;
    });
    probe_ = NoiseProbe(log_ratios);
  }

  void apply_noise() {
    const ChainAuxiliaries& first = first_scorer().likelihood();
    if (first.draws() != noise_.draws()) {
      steps_at_these_draws_ = 0;
      chains_.for_each_group(
          [&](auto& group) { group.scorer.resize(group.point, noise_.draws()); });
    }
    if (!is_move_given_) move_ = move_.with_rho(noise_.rho(), first.normals());
    chains_.for_each_group_in_order(
        [&](auto& group) { use_move(group.scorer.likelihood(), move_); });
  }

  Chains& chains_;
  WarmupBudget& budget_;
  std::optional<P> given_;
  Move move_;
  bool is_move_given_;
  NoiseTuning noise_;
  Tuning tuning_;
  NoiseProbe probe_;
  Index steps_at_these_draws_ = 0;
};

template <class P, class Move>
struct Warmup<PseudoMarginal<P, Move>> {
  template <class Chains>
  static PseudoMarginal<P, Move> run(const PseudoMarginal<P, Move>& kernel, Chains& chains,
                                     WarmupBudget& budget) {
    return PseudoMarginalWarmup<P, Move, Chains>(kernel, chains, budget).run();
  }
};

}  // namespace hastings::detail
