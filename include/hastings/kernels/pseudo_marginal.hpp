// The correlated pseudo-marginal kernel (Deligiannidis, Doucet and Pitt 2018).
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "hastings/estimators/estimating_scorer.hpp"
#include "hastings/kernels/metropolis.hpp"
#include "hastings/kernels/pseudo_marginal_report.hpp"
#include "hastings/proposals/auxiliary_moves.hpp"

namespace hastings {

namespace detail {

/// Evenly spaced latent paths in fixed memory: when it is full, every other one makes way.
class PathStore {
 public:
  PathStore(const Layout& layout, Index parameters)
      : paths_(static_cast<std::size_t>(layout.paths)) {
    for (LatentPath& path : paths_) {
      path.theta.resize(parameters);
      path.states.resize(layout.units, layout.state_size);
    }
  }

  /// Where to put the path of this step, counted from 1, if it is one to keep.
  LatentPath* place_for(Index step) {
    if (paths_.empty() || step % spacing_ != 0) return nullptr;
    if (kept_ == paths_.size()) {
      for (std::size_t i = 1; i < kept_; i += 2) std::swap(paths_[i / 2], paths_[i]);
      kept_ /= 2;
      spacing_ *= 2;
      if (step % spacing_ != 0) return nullptr;
    }
    return &paths_[kept_++];
  }

  [[nodiscard]] const LatentPath* begin() const { return paths_.data(); }
  [[nodiscard]] const LatentPath* end() const { return paths_.data() + kept_; }

  void persist(Archive& archive) {
    archive.expect("a number of paths to keep of", paths_.size());
    archive(kept_, spacing_);
    archive.require(kept_ <= paths_.size() && spacing_ >= 1, "the paths are miscounted");
    for (std::size_t i = 0; i < kept_; ++i) archive.sized(paths_[i].theta, paths_[i].states);
  }

 private:
  std::vector<LatentPath> paths_;
  std::size_t kept_ = 0;
  Index spacing_ = 1;
};

template <class Point>
struct PseudoMarginalState : MetropolisState<Point> {
  ChainAuxiliaries* likelihood;
  PathStore paths;
  Index steps = 0;
  Index accepted = 0;
  Index rejection_run = 0;
  Index longest_rejection_run = 0;

  void persist(Archive& archive) {
    archive(paths, steps, accepted, rejection_run, longest_rejection_run, likelihood->nan_weights);
    archive.require(0 <= accepted && accepted <= steps && steps < Index{1} << 56 &&
                        0 <= rejection_run && rejection_run <= steps,
                    "a count is out of range");
  }
};

/// Makes every later estimate of a chain begin with this move.
template <AuxiliaryMove Move>
void use_move(ChainAuxiliaries& auxiliaries, const Move& move) {
  auxiliaries.move = [move](const Auxiliaries& from, Auxiliaries& to, AuxiliaryNoise& noise) {
    move.propose(from, to, noise);
  };
}

}  // namespace detail

/// Metropolis-Hastings on the parameters and the auxiliary normals of an estimated likelihood,
/// which are proposed together and accepted together. The parameters have their exact posterior.
/// `PseudoMarginal{}` is the default kernel for such likelihoods.
template <Proposal P = WalkAndJump, AuxiliaryMove Move = CrankNicolson>
class PseudoMarginal {
 public:
  PseudoMarginal() = default;
  explicit PseudoMarginal(P proposal, Move move = {})
      : proposal_(std::move(proposal)), move_(std::move(move)) {}
  explicit PseudoMarginal(Move move) : move_(std::move(move)) {}

  [[nodiscard]] const P& proposal() const { return proposal_; }
  [[nodiscard]] const Move& move() const { return move_; }

  /// The same kernel, which reports this noise.
  [[nodiscard]] PseudoMarginal with_kappa(double kappa) const {
    PseudoMarginal result = *this;
    result.kappa_ = kappa;
    return result;
  }

  template <PointScorer S>
  detail::PseudoMarginalState<typename S::Point> init(S& scorer,
                                                      const typename S::Point& start) const {
    detail::ChainAuxiliaries& likelihood = scorer.likelihood();
    detail::use_move(likelihood, move_);
    likelihood.nan_weights = 0;
    return {{start, start}, &likelihood, {likelihood.layout(), start.natural().size()}};
  }

  template <PointScorer S>
  Step<double> step(S& scorer, detail::PseudoMarginalState<typename S::Point>& state,
                    Stream<double>& stream) const {
    const Step<double> result = metropolis_step(proposal_, scorer, state, stream);
    state.accepted += result.accepted ? 1 : 0;
    state.rejection_run = result.accepted ? 0 : state.rejection_run + 1;
    state.longest_rejection_run = (std::max)(state.longest_rejection_run, state.rejection_run);
    if (LatentPath* path = state.paths.place_for(++state.steps)) {
      path->theta = state.current.natural();
      scorer.likelihood().trace_path(state.current.natural(), path->states);
    }
    return result;
  }

  [[nodiscard]] PseudoMarginalReport report() const {
    PseudoMarginalReport result;
    result.rho = move_.rho().value();
    result.kappa = kappa_;
    return result;
  }

  void persist(Archive& archive) {
    archive.expect("kernel", "PseudoMarginal");
    if constexpr (Persistent<P>) proposal_.persist(archive);
    archive(move_, kappa_);
  }

 private:
  P proposal_;
  Move move_;
  double kappa_ = not_a_number;
};

}  // namespace hastings
