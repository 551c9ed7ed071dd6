// Ensembles of walkers. The walkers of one ensemble depend on each other, so they can't stand in
// for independent chains in R-hat or an error bar. Each chain is therefore a whole ensemble, whose
// draws follow one walker for a turn, and then the next. Lanes run across ensembles.
#pragma once

#include <cmath>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "hastings/diagnostics/batch_means.hpp"
#include "hastings/kernels/composite.hpp"
#include "hastings/kernels/metropolis.hpp"
#include "hastings/kernels/report.hpp"
#include "hastings/proposals/ensemble_moves.hpp"

namespace hastings {

/// `Ensemble{}` makes stretch moves, `Ensemble{DifferentialEvolution{}}` those, and with several
/// moves each step picks one at random.
template <class Move = Stretch, class... More>
class Ensemble {
 public:
  static constexpr bool runs_alone = true;

  Ensemble() = default;
  explicit Ensemble(Move move, More... more) : moves_(std::move(move), std::move(more)...) {}

  /// The walkers in each chain's ensemble. Unset: three for each coordinate, and at least 16.
  [[nodiscard]] Ensemble with_walkers(detail::Arithmetic auto count) const {
    const auto value = static_cast<double>(count);
    if (!(value >= 3 && value <= 1e6 && value == std::floor(value))) {
      detail::fail("an ensemble has ", count, " walkers, but needs a whole number from 3 to 1e6");
    }
    Ensemble result = *this;
    result.walkers_ = static_cast<Index>(count);
    result.starts_ = {};
    return result;
  }

  /// Starts the walkers at these rows, on the natural scale, and not around the start.
  [[nodiscard]] Ensemble starting_at(const Eigen::MatrixXd& rows) const {
    Ensemble result = with_walkers(rows.rows());
    result.starts_ = rows;
    return result;
  }

  [[nodiscard]] const std::tuple<Move, More...>& moves() const { return moves_; }
  /// 0 and empty unless they were given.
  [[nodiscard]] Index walkers() const { return walkers_; }
  [[nodiscard]] const Eigen::MatrixXd& starts() const { return starts_; }

 private:
  std::tuple<Move, More...> moves_;
  Index walkers_ = 0;
  Eigen::MatrixXd starts_;
};

/// From `fit.report<hs::EnsembleReport>()`.
class EnsembleReport : public Report {
 public:
  Index walkers = 0;
  /// The steps for which the draws follow one walker.
  Index turn = 0;

  void add(const auto& /*state*/) {}

  [[nodiscard]] std::string describe() const override {
    return detail::message("Each chain is an ensemble of ", walkers, " walkers.");
  }

  /// A walker resumes where it stopped a whole round before, which the usual ESS never looks at.
  void adjust(Statistics& row, const Eigen::MatrixXd& chains, Index thin) const override {
    detail::widen_by_batch_means(
        row, chains, 8 * static_cast<double>(walkers * turn) / static_cast<double>(thin));
  }

  [[nodiscard]] std::vector<std::string> complaints(Index steps) const override {
    if (steps >= walkers * turn) return {};
    return {detail::message("Each of the ", walkers, " walkers needs a turn of ", turn,
                            " steps, in case it is stuck, and a chain had only ", steps, ".")};
  }
};

namespace detail {

/// A target whose scorers also hold the walkers, between the stages of a run.
template <class UserTarget>
struct WithWalkers {
  UserTarget* target;
};

template <class UserTarget>
inline constexpr bool runs_on_lanes<WithWalkers<UserTarget>> =
    runs_on_lanes<std::remove_const_t<UserTarget>>;

template <class UserTarget, RealType Real, class PointShape>
class Scorer<WithWalkers<UserTarget>, Real, PointShape>
    : public BasicScorer<UserTarget, Real, PointShape> {
  using Base = BasicScorer<UserTarget, Real, PointShape>;

 public:
  Scorer(WithWalkers<UserTarget>& with, const Parameters& parameters, Index chains = width_of<Real>)
      : Base(*with.target, parameters, chains) {}

  /// All but the one at the chain's own point.
  std::vector<typename Base::Point> walkers;
};

/// A step moves one walker. Holding the others still costs it nothing, since they are as good a
/// sample of the target as any that would replace them.
template <class... Moves>
struct Walkers {
  std::tuple<Moves...> moves;
  Index count;
  Index turn;

  template <class Point>
  struct State : MetropolisState<Point> {
    /// All but the current one, in a ring that `next` goes round.
    std::vector<Point> others;
    std::size_t next = 0;
    Index steps_in_turn = 0;

    void persist(Archive& archive) {
      archive(next, steps_in_turn);
      for (Point& other : others) persist_point(archive, other);
      archive.require(next < others.size(), "a walker's number is too large");
    }
  };

  template <PointScorer S>
  State<typename S::Point> init(S& scorer, const typename S::Point& start) const {
    return {{start, start}, scorer.walkers};
  }

  template <PointScorer S>
  HASTINGS_INLINE Step<typename S::Real> step(S& scorer, State<typename S::Point>& state,
                                              Stream<typename S::Real>& stream) const {
    const bool is_new_turn = state.steps_in_turn++ >= turn;
    if (is_new_turn) {
      std::swap(state.current, state.others[state.next]);
      state.next = (state.next + 1) % state.others.size();
      state.steps_in_turn = 1;
    }
    auto result =
        metropolis_step(Partners<typename S::Point>{moves, state.others}, scorer, state, stream);
    result.accepted = result.accepted || is_new_turn;
    return result;
  }

  [[nodiscard]] EnsembleReport report() const {
    EnsembleReport result;
    result.walkers = count;
    result.turn = turn;
    return result;
  }

  void persist(Archive& archive) {
    archive.expect("kernel", "Ensemble");
    archive.expect("number of walkers", count);
    archive.expect("number of moves", sizeof...(Moves));
    persist_parts(archive, moves);
  }

  /// Picks two other walkers and a move. Lanes pick alike, so nothing is gathered across them.
  template <class Point>
  struct Partners {
    static constexpr bool sets_every_coordinate = true;

    const std::tuple<Moves...>& moves;
    const std::vector<Point>& others;

    template <class Position, RealType Real>
    HASTINGS_INLINE Real propose(const Position& from, Position& to, Stream<Real>& stream) const {
      const auto pick = [&](std::size_t among) {
        return static_cast<std::size_t>(
            static_cast<Index>(stream.common_uniform() * static_cast<double>(among)));
      };
      const std::size_t a = pick(others.size());
      std::size_t b = pick(others.size() - 1);
      b += b >= a ? 1 : 0;
      const std::size_t chosen = sizeof...(Moves) > 1 ? pick(sizeof...(Moves)) : 0;
      Real correction = 0.0;
      for_each_index<sizeof...(Moves)>([&]<class I>(I /*index*/) {
        if (I::value != chosen) return;
        correction = std::get<I::value>(moves).propose(from, others[a].position, others[b].position,
                                                       to, stream);
      });
      return correction;
    }
  };
};

}  // namespace detail
}  // namespace hastings
