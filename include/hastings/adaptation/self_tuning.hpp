// Metropolis-Hastings that tunes itself as one part of a larger kernel, and knows discrete
// parameters. It learns while the other parts run, since they change the ground under it.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "hastings/adaptation/tuner.hpp"
#include "hastings/kernels/column_walk.hpp"
#include "hastings/model/selection.hpp"
#include "hastings/proposals/random_walk.hpp"

namespace hastings::detail {

/// A symmetric move of one discrete coordinate to another cell.
struct Hop {
  Index coordinate;
  Constraint constraint;
  /// The length of a step that crosses the bulk.
  double reach = 4;

  template <RealType Real>
  [[gnu::noinline]] void move(Real& free, Stream<Real>& stream) const {
    free += shift(hastings::floor(free + 0.5), stream);
  }

  template <RealType Real>
  Real shift(const Real& value, Stream<Real>& stream) const {
    const double count = constraint.upper - constraint.lower;
    if (constraint.kind == Constraint::Kind::categorical) {
      // Two labels that always changed places would never mix, so one of two may also stay.
      const double least = count > 2 ? 1 : 0;
      const Real step = least + hastings::floor((count - least) * stream.uniform());
      return select(value + step < count, step, step - count);
    }
    // Every order of magnitude up to the reach gets its share, and at times up to the whole range.
    const double far = count < infinity ? count : 100 * reach;
    const double most = stream.common_uniform() < 0.3 ? far : (std::min)(reach, count);
    const Real u = 2 * stream.uniform() - 1;
    return hastings::copysign(hastings::floor(hastings::exp(hastings::abs(u) * std::log(most))), u);
  }
};

/// A step is one joint move of the continuous coordinates, and then a hop of each discrete one.
/// An integer of many values gets both, since it may be correlated with the others.
/// It is a template so that programs that bind no kernel don't compile it.
template <class Learner, class DiscreteMove>
class BasicSelfTuning {
 public:
  static constexpr bool vectorised = true;

  struct Settings {
    bool with_jumps = false;
    bool with_hops = false;
    std::optional<RandomWalk> given = {};
  };

  /// `columns` says where the coordinates of `parameters` are among those of the whole target.
  BasicSelfTuning(const Parameters& parameters, Columns columns, Settings settings)
      : columns_(std::move(columns)), settings_(std::move(settings)) {
    Index j = 0;
    for (const Parameter& parameter : parameters) {
      const Constraint& constraint = parameter.constraint();
      const bool hops = settings_.with_hops && constraint.is_discrete();
      const bool is_wide =
          constraint.kind == Constraint::Kind::integer && constraint.upper - constraint.lower > 16;
      for (Index i = 0; i < free_size(constraint, parameter.size()); ++i, ++j) {
        if (hops) hops_.push_back({j, constraint});
        if (!hops || is_wide) joint_.push_back(j);
      }
    }
    is_all_joint_ = hops_.empty();
  }

  /// The same kernel as a block of a larger scope, which is cheaper than a target of its own.
  /// `part` says where its coordinates are in that scope, and `outer` where the scope's are.
  [[nodiscard]] BasicSelfTuning within(const Columns& outer, const Columns& part) const {
    BasicSelfTuning result = *this;
    result.columns_ = outer;
    for (Index& j : result.joint_) j = part[static_cast<std::size_t>(j)];
    for (DiscreteMove& hop : result.hops_)
      hop.coordinate = part[static_cast<std::size_t>(hop.coordinate)];
    result.is_all_joint_ = false;
    if (settings_.given && hops_.empty() && settings_.given->factor().is_diagonal()) {
      result.column_sds_ = Eigen::VectorXd(settings_.given->factor().diagonal());
    }
    return result;
  }

  template <RealType Real>
  struct Scratch {
    Vector<Real> from;
    Vector<Real> to;
    Vector<Real> tallies;
    Index steps = 0;
    bool has_jumped = false;
  };

  template <class S>
  struct State : MetropolisState<typename S::Point> {
    Scratch<typename S::Real> scratch;
  };

  template <PointScorer S>
  State<S> init(S& /*scorer*/, const typename S::Point& start) const {
    using Joint = Vector<typename S::Real>;
    Joint tallies = Joint::Zero(Tuning::tally_count);
    if (tuning_) tallies[Tuning::scale] = tuning_->walk_scale();
    return {{start, start}, {Joint(joint_.size()), Joint(joint_.size()), tallies}};
  }

  template <PointScorer S>
  Step<typename S::Real> step(S& scorer, State<S>& state, Stream<typename S::Real>& stream) const {
    return step_from(state.current, scorer, state, stream);
  }

  template <PointScorer S>
  Step<typename S::Real> step_from(typename S::Point& current, S& scorer, State<S>& state,
                                   Stream<typename S::Real>& stream) const {
    if constexpr (decltype(current.position)::SizeAtCompileTime != Eigen::Dynamic) {
      if (is_all_joint_ && settings_.given) {
        typename S::Point candidate;  // a local can live in registers
        return metropolis_step_from(current, *settings_.given, scorer, candidate, stream);
      }
    }
    if (column_sds_.size() == 0) return step_in_general(current, scorer, state, stream);
    return ColumnWalk{joint_, column_sds_}.step_from(current, scorer, state.candidate, stream);
  }

  template <PointScorer S>
  [[gnu::flatten, gnu::noinline]] Step<typename S::Real> step_in_general(
      typename S::Point& current, S& scorer, State<S>& state,
      Stream<typename S::Real>& stream) const {
    using Real = typename S::Real;
    Step<Real> result{false};
    for (Index hop = joint_.empty() ? 0 : -1; hop < std::ssize(hops_); ++hop) {
      if (hop >= 0) shuffle_in_cell(current.position[at(hop).coordinate], stream);
      const Step<Real> step = metropolis_step_from(current, Move<Real>{*this, state.scratch, hop},
                                                   scorer, state.candidate, stream);
      if (hop < 0 && is_learning_) tally<Real>(state.scratch, step.accepted);
      result = {step.accepted || result.accepted, step.log_ratio};
    }
    return result;
  }

  void persist(std::same_as<Archive> auto& archive) {
    archive.expect("kernel", settings_.with_jumps ? "Metropolis" : "Metropolis with a random walk");
    archive.expect("random walk", settings_.given);
    archive.expect("block of parameters", joint_);
    archive.expect("number of discrete parameters", hops_.size());
    if (tuning_) archive(frozen_);
    for (DiscreteMove& hop : hops_) {
      archive.expect("discrete coordinate", hop.coordinate);
      archive(hop.reach);
    }
  }

  /// Begins from a rough sd for each coordinate of the whole target.
  template <class Sds>
  void begin(const Sds& sds, Index chains) {
    for (DiscreteMove& hop : hops_) hop.reach = reach_for(sds[column(hop.coordinate)]);
    if (settings_.given || joint_.empty()) return;
    Sds mine(joint_.size());
    for (Index i = 0; i < mine.size(); ++i) mine[i] = sds[joint_column(i)];
    tuning_.emplace(std::move(mine), chains, settings_.with_jumps);
    frozen_ = WalkAndJump(tuning_->moves());
  }

  [[nodiscard]] double wanted_ess() const { return tuning_ ? tuning_->wanted_ess() : 0; }
  [[nodiscard]] double roughness() const {
    return tuning_ && tuning_->jump ? tuning_->jump->roughness : 0;
  }

  /// Until `learn`, each chain steers a step size of its own.
  void open_window(Index steps) {
    if (!tuning_) return;
    const double gain = std::clamp(20 / static_cast<double>(steps), 1e-3, 0.5);
    growth_ = std::exp(gain * (1 - tuning_->target_acceptance()));
    shrinkage_ = std::exp(-gain * tuning_->target_acceptance());
    is_learning_ = true;
  }

  template <class Group>
  void collect(const Scratch<typename Group::Real>& scratch, const Group& group) {
    if (!tuning_) return;
    group.store(scratch.tallies, tuning_->tallies);
    if (group.first_chain == 0) steps_taken_ = scratch.steps;
  }

  /// Freezes the kernel again. Returns whether its shape is still changing by large factors.
  template <std::same_as<Window> W>
  bool learn(const W& window) {
    is_learning_ = false;
    if (!window.is_long_enough()) return false;
    for (DiscreteMove& hop : hops_) {
      const auto values = window.positions.col(column(hop.coordinate)).array();
      hop.reach = reach_for(std::sqrt((values - values.mean()).square().mean()));
    }
    if (!tuning_ || steps_taken_ < 8) return false;
    W mine = window;
    mine.positions.resize(Eigen::NoChange, std::ssize(joint_));
    for (Index i = 0; i < mine.positions.cols(); ++i) {
      mine.positions.col(i) = window.positions.col(joint_column(i));
    }
    const WhitenedWindow whitened(mine, tuning_->factor);
    const bool is_searching = tuning_->learn(mine, whitened, steps_taken_).is_searching;
    frozen_ = WalkAndJump(tuning_->moves());
    return is_searching;
  }

 private:
  /// The joint move, or else one hop.
  template <RealType Real>
  struct Move {
    static constexpr bool sets_every_coordinate = true;

    const BasicSelfTuning& kernel;
    Scratch<Real>& scratch;
    Index hop;

    template <int Size>
    Real propose(const Vector<Real, Size>& from, Vector<Real, Size>& to,
                 Stream<Real>& stream) const {
      if (kernel.is_all_joint_) return kernel.propose_jointly(from, to, scratch, stream);
      to = from;
      if (hop >= 0) {
        kernel.at(hop).move(to[kernel.at(hop).coordinate], stream);
        return 0.0;
      }
      gather(from, kernel.joint_, scratch.from);
      const Real correction = kernel.propose_jointly(scratch.from, scratch.to, scratch, stream);
      scatter(scratch.to, kernel.joint_, to);
      return correction;
    }
  };

  template <RealType Real, int Size>
  Real propose_jointly(const Vector<Real, Size>& from, Vector<Real, Size>& to,
                       Scratch<Real>& scratch, Stream<Real>& stream) const {
    if (!settings_.given) return propose_as_learned(from, to, scratch, stream);
    settings_.given->propose(from, to, stream);
    return 0.0;
  }

  template <RealType Real, int Size>
  [[gnu::noinline]] Real propose_as_learned(const Vector<Real, Size>& from, Vector<Real, Size>& to,
                                            Scratch<Real>& scratch, Stream<Real>& stream) const {
    if (!is_learning_) return frozen_.propose(from, to, stream);
    scratch.has_jumped = stream.common_uniform() < tuning_->trial_jump_share();
    if (scratch.has_jumped) return tuning_->jump->proposal.propose(from, to, stream);
    ScaledWalk<Real>{&tuning_->factor, scratch.tallies[Tuning::scale]}.propose(from, to, stream);
    return 0.0;
  }

  /// The density is flat within a cell, so this is an exact draw that needs no score.
  template <RealType Real>
  [[gnu::noinline]] static void shuffle_in_cell(Real& value, Stream<Real>& stream) {
    const Real centre = hastings::floor(value + 0.5);
    const Real moved = centre + (stream.uniform() - 0.5);
    value = select(hastings::floor(moved + 0.5) == centre, moved, value);  // rounding may leave it
  }

  template <RealType Real>
  [[gnu::noinline]] void tally(Scratch<Real>& scratch, const MaskOf<Real>& accepted) const {
    ++scratch.steps;
    Vector<Real>& tallies = scratch.tallies;
    tallies[scratch.has_jumped ? Tuning::jumps_accepted : Tuning::walks_accepted] +=
        select(accepted, 1.0, 0.0);
    if (scratch.has_jumped) {
      tallies[Tuning::jumps] += 1;
    } else {
      const Real next = tallies[Tuning::scale] * select(accepted, growth_, shrinkage_);
      tallies[Tuning::scale] = select(next < 1e6 && next > 1e-12, next, tallies[Tuning::scale]);
    }
  }

  static double reach_for(double sd) { return std::fmin(2 + 4 * sd, largest_scale); }
  [[nodiscard]] const DiscreteMove& at(Index hop) const {
    return hops_[static_cast<std::size_t>(hop)];
  }
  [[nodiscard]] Index column(Index j) const { return columns_[static_cast<std::size_t>(j)]; }
  [[nodiscard]] Index joint_column(Index i) const {
    return column(joint_[static_cast<std::size_t>(i)]);
  }

  Columns columns_;
  Settings settings_;
  Columns joint_;
  std::vector<DiscreteMove> hops_;
  bool is_all_joint_;           // the joint move takes the position as it is
  Eigen::VectorXd column_sds_;  // empty unless every step is a `ColumnWalk`
  std::optional<Learner> tuning_;
  WalkAndJump frozen_;
  bool is_learning_ = false;
  double growth_ = 1;
  double shrinkage_ = 1;
  Index steps_taken_ = 0;
};

using SelfTuning = BasicSelfTuning<Tuning, Hop>;

}  // namespace hastings::detail
