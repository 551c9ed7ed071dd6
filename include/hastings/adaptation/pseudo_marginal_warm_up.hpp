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
        noise_(first_scorer().likelihood().layout(), move_.rho(), first_scorer().max_draws()),
        // The auxiliaries have no move yet, so no noise misleads the search for the scales.
        tuning_(Scout<Chains>(chains).run(budget), chains.size(), std::same_as<P, WalkAndJump>) {
    apply_noise();
  }

  PseudoMarginal<P, Move> run() {
    Index wanted = (20 + 8 * chains_.dimension()) * few_chains_factor(chains_.size());
    tune_noise(0, true);
    for (int windows = 1; budget_.left() > 0; ++windows) {
      // The last window leaves a little of the budget for the last probe.
      const Index left = budget_.left() - (std::min)(2 * probe_length(wanted), budget_.left() / 4);
      if (left < 2 * wanted) {
        run_window(left);
        probe(budget_.left());
        continue;
      }
      const Index steps = wanted;
      const Tuning::Progress progress = run_window(steps);
      const bool is_tuned =
          tune_noise(steps, progress.is_searching || progress.disagreement.worst > 2);
      if (is_slow(progress, steps) && budget_.left() > steps) {
        noise_.speed_up_auxiliaries();
        apply_noise();
      }
      if (windows > 1 && is_tuned && is_mixing(progress) && has_burnt_in() && !budget_.is_given()) {
        probe(probe_length(steps));  // of the settings that are kept
        break;
      }
      wanted += wanted / (progress.is_searching ? 8 : 2);
    }
    return PseudoMarginal<P, Move>(proposal(), move_).with_kappa(kappa_);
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
    tuning_.acceptance_ceiling = std::fmin(1, 1.15 * acceptance_);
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

  /// Whether a window that was long enough to tell mixed worse than a tuned random walk would.
  [[nodiscard]] bool is_slow(const Tuning::Progress& progress, Index steps) const {
    const Index usual = 12 + 8 * chains_.dimension();
    return !given_ && !progress.is_searching && steps > 12 * usual && has_burnt_in() &&
           progress.disagreement.autocorrelation_time > static_cast<double>(usual);
  }

  /// Fresh auxiliaries are not at stationarity, and the parameters are biased until they are.
  [[nodiscard]] bool has_burnt_in() const {
    return static_cast<double>(steps_at_these_draws_) * acceptance_ * (1 - *move_.rho()) > 8;
  }

  /// Returns whether the first probe found little to change. Changes need steps left to settle in.
  bool tune_noise(Index window_steps, bool is_far) {
    for (int round = 0; round < 4; ++round) {
      if (window_steps == 0 && budget_.left() < 8 * probe_length(0)) break;
      const bool has_probed = probe(probe_length(window_steps));
      if (!has_probed || budget_.left() < (std::max)(window_steps / 2, 4 * probe_length(0))) break;
      const bool was_right = noise_.learn({kappa_, is_far, has_burnt_in()});
      apply_noise();
      if (was_right) return round == 0;
    }
    return false;
  }

  [[nodiscard]] Index probe_length(Index window_steps) const {
    return (std::max)(256 / chains_.size() + 4, window_steps / 8);
  }

  /// Measures the noise, if there are steps left for it. It varies with the parameters, so every
  /// other step moves them too.
  bool probe(Index wanted_length) {
    const Index length = (std::min)(wanted_length, budget_.left() / 2);
    if (length * chains_.size() < 32) return false;
    budget_.spend(2 * length);
    steps_at_these_draws_ += 2 * length;
    const P moves = proposal();
    Eigen::ArrayXd accepted = Eigen::ArrayXd::Zero(chains_.size());
    chains_.for_each_group([&]<class Group>(Group& group) {
      MetropolisState<typename Group::Point> state{group.point, group.point};
      for (Index i = 0; i < length && !chains_.is_cancelled(); ++i) {
        metropolis_step(moves, group.scorer, state, group.stream);
        const double ratio = metropolis_step(Stay{}, group.scorer, state, group.stream).log_ratio;
        if (!std::isnan(ratio)) accepted[group.first_chain] += std::exp(std::fmin(ratio, 0));
      }
      group.point = state.current;
    });
    acceptance_ = (accepted.sum() + 0.5) / (static_cast<double>(length * chains_.size()) + 0.5);
    kappa_ = kappa_of(acceptance_);
    return true;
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
  double acceptance_ = 0.5;  // of moves of the auxiliaries alone
  double kappa_ = not_a_number;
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
