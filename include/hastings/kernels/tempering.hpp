// Non-reversible parallel tempering (Syed, Bouchard-Cote, Deligiannidis and Doucet 2022).
// Each chain is a whole ladder, so chains stay independent and lanes run across them.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "hastings/kernels/composite.hpp"
#include "hastings/kernels/metropolis.hpp"
#include "hastings/kernels/tempering_report.hpp"
#include "hastings/model/tempered.hpp"

namespace hastings {

namespace detail {

inline constexpr std::size_t max_rungs = 256;

}  // namespace detail

/// Runs a kernel on prior x likelihood^beta for a ladder of powers from 0 to 1, and swaps states
/// between neighbours, so that chains cross between modes. It needs a `Posterior` with a proper
/// prior. The draws are those at the power 1.
template <class K = Metropolis<>>
class Tempering {
 public:
  static constexpr bool runs_alone = true;

  Tempering() = default;
  explicit Tempering(K kernel) : kernel_(std::move(kernel)) {}

  /// Keeps these powers, which rise to 1. Otherwise warm-up chooses their number and spacing.
  [[nodiscard]] Tempering with_ladder(std::vector<double> powers) const {
    if (powers.size() < 2 || powers.size() > detail::max_rungs || !(powers.front() >= 0) ||
        powers.back() != 1) {
      detail::fail("Tempering's ladder needs 2 to ", detail::max_rungs,
                   " powers, from 0 or more up to exactly 1");
    }
    for (std::size_t k = 1; k < powers.size(); ++k) {
      if (powers[k] > powers[k - 1]) continue;
      detail::fail("Tempering's ladder must rise, but ", powers[k], " follows ", powers[k - 1]);
    }
    Tempering result = *this;
    result.ladder_ = std::move(powers);
    return result;
  }

  [[nodiscard]] const K& kernel() const { return kernel_; }
  /// Empty unless it was given.
  [[nodiscard]] const std::vector<double>& ladder() const { return ladder_; }

 private:
  K kernel_;
  std::vector<double> ladder_;
};

namespace detail {

/// A step is a scan: some steps of each rung's kernel, and then swaps of every other pair.
template <class K>
struct Ladder {
  std::vector<double> betas;
  std::vector<K> kernels;
  Index steps_per_scan = 1;
  /// Empty unless the caller chose the powers.
  std::vector<double> given;
  bool is_prior_clipped = false;

  template <class S>
  struct State {
    using Real = typename S::Real;

    typename S::Point current;
    typename S::Point spare;
    int chains;
    std::vector<StateOf<K, S>> rungs = {};
    /// For the state at each rung: how far it is on a round trip.
    Vector<Real> legs = {};
    Real round_trips = 0.0;
    Index scans = 0;
    /// For each gap: sums over scans.
    Vector<Real> rejections = {};
    Vector<Real> log_weights = {};
    Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic> sums = {};

    void persist(Archive& archive) {
      archive(round_trips, scans);
      archive.sized(legs, rejections, log_weights, sums);
      for (auto& rung : rungs) {
        persist_point(archive, rung.current);
        persist_if_able(archive, rung);
      }
    }
  };

  /// The other rungs' points come from the scorer, where warm-up left them.
  template <PointScorer S>
  State<S> init(S& scorer, const typename S::Point& start) const {
    State<S> state{start, start, scorer.chains()};
    scorer.rungs.resize(betas.size(), start);  // a loaded ladder is not the one that warm-up built
    scorer.rungs.back() = start;
    for (std::size_t k = 0; k < betas.size(); ++k) {
      scorer.set_beta(betas[k]);
      scorer.rungs[k].temper(betas[k]);
      state.rungs.push_back(kernels[k].init(scorer, scorer.rungs[k]));
    }
    const Index rungs = std::ssize(betas);
    state.legs.setConstant(rungs, not_begun);
    state.rejections.setZero(rungs - 1);
    state.log_weights.setConstant(rungs - 1, -infinity);
    state.sums.setZero(start.natural().size(), rungs);
    return state;
  }

  template <PointScorer S>
  [[gnu::noinline]] Step<typename S::Real> step(S& scorer, State<S>& state,
                                                Stream<typename S::Real>& stream) const {
    using Real = typename S::Real;
    const Index last = std::ssize(betas) - 1;
    MaskOf<Real> moved = false;
    for (Index k = 0; k <= last; ++k) {
      const auto at = static_cast<std::size_t>(k);
      scorer.set_beta(betas[at]);
      moved = false;
      for (Index i = 0; i < steps_per_scan; ++i) {
        moved = kernels[at].step(scorer, state.rungs[at], stream).accepted || moved;
      }
      const auto& point = state.rungs[at].current;
      state.sums.col(k) += point.natural();
      if (k == last) break;
      state.log_weights[k] = hastings::log_sum_exp(
          state.log_weights[k], (betas[at + 1] - betas[at]) * point.log_likelihood);
    }
    // Strict turns of even and odd gaps give states momentum along the ladder.
    for (Index k = state.scans++ % 2; k < last; k += 2) {
      const MaskOf<Real> swapped = try_swap(k, state, stream);
      if (k + 1 == last) moved = moved || swapped;
    }
    state.legs[0] = select(state.legs[0] == going_down, going_up, state.legs[0]);
    state.round_trips += select(state.legs[last] == going_up, 1.0, 0.0);
    state.legs[last] = going_down;
    state.current = state.rungs.back().current;
    return {moved};
  }

  [[nodiscard]] TemperingReport report() const {
    TemperingReport result;
    result.ladder = spans::copy_of({betas.data(), std::ssize(betas)});
    result.is_prior_clipped = is_prior_clipped;
    return result;
  }

  void persist(Archive& archive) {
    archive.expect("kernel", "Tempering");
    archive.expect("ladder", given);
    archive(betas, is_prior_clipped);
    archive.require(betas.size() >= 2 && betas.size() <= max_rungs, "a ladder has the wrong size");
    const K model = kernels.back();
    while (kernels.size() > betas.size()) kernels.pop_back();
    while (kernels.size() < betas.size()) kernels.push_back(model);
    for (K& kernel : kernels) persist_if_able(archive, kernel);
  }

  static constexpr double not_begun = 0;
  static constexpr double going_down = 1;
  static constexpr double going_up = 2;

  template <class S, RealType Real>
  MaskOf<Real> try_swap(Index k, State<S>& state, Stream<Real>& stream) const {
    const auto at = static_cast<std::size_t>(k);
    auto& hot = state.rungs[at].current;
    auto& cold = state.rungs[at + 1].current;
    const Real log_ratio = (betas[at + 1] - betas[at]) * (hot.log_likelihood - cold.log_likelihood);
    // No spacing would help a state of likelihood 0, so it doesn't count against the gap.
    state.rejections[k] +=
        select(log_ratio < 0 && log_ratio > -infinity, 1 - hastings::exp(log_ratio), 0.0);

    state.current = cold;
    state.spare = hot;
    const MaskOf<Real> swapped = accept_or_reject(log_ratio, cold, state.spare, stream).accepted;
    move_if<Real>(swapped, hot, state.current);
    hot.temper(betas[at]);
    cold.temper(betas[at + 1]);
    const Real hot_leg = state.legs[k];
    state.legs[k] = select(swapped, state.legs[k + 1], hot_leg);
    state.legs[k + 1] = select(swapped, hot_leg, state.legs[k + 1]);
    return swapped;
  }
};

}  // namespace detail
}  // namespace hastings
