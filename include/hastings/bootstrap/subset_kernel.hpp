// The step of bootstrap Metropolis-Hastings (Liang, Kim and Song 2016): both points are scored on
// the same fresh subsets, and the noise of their difference is paid for (Ceperley and Dewing 1999).
#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include "hastings/bootstrap/subset_target.hpp"
#include "hastings/kernels/kernel.hpp"
#include "hastings/kernels/report.hpp"
#include "hastings/proposals/walk_and_jump.hpp"

namespace hastings::detail {

struct SubsetDesign {
  Units units;
  Index size;
  Index count;
  bool with_replacement;
};

/// Estimates size / n times the log likelihood ratio of two points.
template <class Model>
class RatioEstimator {
 public:
  struct Estimate {
    Lanes value;
    Lanes variance;
    Mask is_nan;
  };

  RatioEstimator(const Model& model, const SubsetDesign& design)
      : model_(model),
        design_(design),
        drawer_(design.units, design.size, design.with_replacement) {}

  template <class Position>
  [[gnu::noinline]] Estimate operator()(const Position& from, const Position& to, Dice dice) {
    model_.place(from, from_);
    model_.place(to, to_);
    const Changes changes = model_.changes(
        from_, to_, design_.count, [&]() -> auto& { return drawer_(dice); });

    const auto m = static_cast<double>(design_.size);
    const auto k = static_cast<double>(design_.count);
    const double unread =
        design_.with_replacement ? 1 : 1 - m / static_cast<double>(design_.units.count());
    const Lanes spread = (changes.squares - changes.sum * changes.sum / (m * k)) / (m * k - 1);
    return {changes.sum / k, unread * m / k * spread, to_.possible && isnan(changes.height)};
  }

 private:
  Model model_;
  SubsetDesign design_;
  SubsetDrawer drawer_;
  typename Model::Points from_{};
  typename Model::Points to_{};
};

/// Carries out the NaNs of the likelihood, which no scorer sees.
struct LikelihoodNans : Report {
  NanTally tally;

  [[nodiscard]] std::string describe() const override { return {}; }

  template <class State>
  void add(const State& state) {
    if (tally.count == 0) tally.first = state.nans.first;
    tally.count += state.nans.count;
  }
};

/// Its scorer gives only the prior. All chains read the same subsets, so lanes share each row.
template <class Model>
struct SubsetKernel {
  static constexpr bool vectorised = true;

  const Model* model;
  SubsetDesign design;
  WalkAndJump proposal;
  bool penalty;

  template <class Point>
  struct State {
    Point current;
    Point candidate;
    RatioEstimator<Model> estimator;
    NanTally nans;
  };

  template <PointScorer S>
  State<typename S::Point> init(S& /*scorer*/, const typename S::Point& start) const {
    return {start, start, {*model, design}, {0, Eigen::VectorXd::Zero(start.position.size())}};
  }

  template <PointScorer S, class Real = typename S::Real>
  Step<Real> step(S& scorer, State<typename S::Point>& state, Stream<Real>& stream) const {
    auto& [current, candidate, estimator, nans] = state;
    const Real correction = proposal.propose(current.position, candidate.position, stream);
    scorer.score(candidate);
    const Dice dice(std::bit_cast<std::uint64_t>(stream.common_uniform()), 0);
    const auto [value, variance, is_nan] = estimator(current.position, candidate.position, dice);
    if (any(is_nan)) note(bits(is_nan) & ((1U << width_of<Real>)-1), candidate.position, nans);
    const Real likelihood = narrowed<Real>(penalty ? value - variance / 2 : value);
    return accept_or_reject(
        Real(likelihood + candidate.log_density - current.log_density + correction), current,
        candidate, stream);
  }

  [[nodiscard]] LikelihoodNans report() const { return {}; }

 private:
  template <class Position>
  static void note(unsigned lanes, const Position& position, NanTally& nans) {
    for (Index j = 0; j < position.size() && nans.count == 0; ++j) {
      nans.first[j] = lane(position[j], std::countr_zero(lanes));
    }
    nans.count += std::popcount(lanes);
  }
};

}  // namespace hastings::detail
