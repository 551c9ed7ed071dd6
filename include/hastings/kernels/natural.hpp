// Moves that are made on the natural scale: users' proposals, and their exact Gibbs draws.
#pragma once

#include <concepts>
#include <stdexcept>
#include <utility>

#include "hastings/kernels/block.hpp"
#include "hastings/proposals/custom.hpp"

namespace hastings {

/// Draws the named parameters exactly from their posterior given all the others. `draw(x, stream)`
/// gets the whole flat vector and returns a number or a vector; `draw(x, to, stream)` fills `to`.
/// All of these are on the natural scale.
template <class DrawValues>
struct Gibbs {
  Gibbs(Names block_names, DrawValues draw_values)
      : names(std::move(block_names)), draw(std::move(draw_values)) {}

  Names names;
  DrawValues draw;
};

namespace detail {

/// Carries a move from free coordinates to the natural scale and back.
template <RealType Real>
class NaturalMove {
 public:
  explicit NaturalMove(const Parameters& parameters)
      : from(parameters.size()),
        to(parameters.size()),
        free_(parameters.free_size()),
        rounded_(parameters.size()),
        is_identity_(are_unconstrained(parameters)) {}

  Vector<Real> from;
  Vector<Real> to;

  [[nodiscard]] bool is_identity() const { return is_identity_; }

  /// Sets `from` and `to`, and returns the log Jacobian.
  template <class Position>
  Real begin(const Parameters& parameters, const Position& position) {
    if (is_identity_) {
      for (Index j = 0; j < position.size(); ++j) to[j] = from[j] = position[j];
      return 0.0;
    }
    for (Index j = 0; j < position.size(); ++j) free_[j] = position[j];
    const Real log_jacobian = parameters.constrain(free_, from);
    to = from;
    return log_jacobian;
  }

  /// Writes the free coordinates of `to`, and returns the log Jacobian: -inf outside the
  /// constraints.
  template <class Position>
  Real end(const Parameters& parameters, Position& position, Stream<Real>& stream) {
    if (is_identity_) {
      for (Index j = 0; j < position.size(); ++j) position[j] = to[j];
      return 0.0;
    }
    const Real log_jacobian = set_free(parameters, stream);
    for (Index j = 0; j < position.size(); ++j) position[j] = free_[j];
    return log_jacobian;
  }

 private:
  [[gnu::noinline]] Real set_free(const Parameters& parameters, Stream<Real>& stream) {
    Index column = 0;
    Index row = 0;
    for (const Parameter& parameter : parameters) {
      const Constraint& constraint = parameter.constraint();
      check_form(parameter, to.data() + row);
      unconstrain(constraint, parameter.size(), to.data() + row, free_.data() + column);
      for (Index i = 0; constraint.is_discrete() && i < parameter.size(); ++i) {
        free_[column + i] += stream.uniform() - 0.5;
      }
      column += free_size(constraint, parameter.size());
      row += parameter.size();
    }
    return parameters.constrain(free_, rounded_);
  }

  /// Rounding or rescaling these would hide a mistake, and change the proposal's density.
  static void check_form(const Parameter& parameter, const Real* values) {
    const auto all_values = Vector<Real>::Map(values, parameter.size());
    if (parameter.constraint().kind == Constraint::Kind::simplex &&
        any(hastings::abs(all_values.sum() - 1) > 1e-8)) {
      fail<std::domain_error>("a draw of the simplex ", parameter.name(), " doesn't sum to 1");
    }
    for (Index i = 0; parameter.constraint().is_discrete() && i < parameter.size(); ++i) {
      if (any(values[i] != hastings::floor(values[i]))) {
        fail<std::domain_error>("a draw of ", parameter.name_of(i), " is not a whole number");
      }
    }
  }

  Vector<Real> free_;
  Vector<Real> rounded_;
  bool is_identity_;
};

template <class S>
struct NaturalState : MetropolisState<typename S::Point> {
  NaturalMove<typename S::Real> move;
};

/// What the two kernels below share.
struct OnNaturalScale {
  Parameters parameters;

  template <PointScorer S>
  NaturalState<S> init(S& /*scorer*/, const typename S::Point& start) const {
    return {{start, start}, NaturalMove<typename S::Real>(parameters)};
  }
};

/// Metropolis-Hastings for a proposal on the natural scale. In free coordinates its density gains
/// the Jacobian, which so becomes part of the Hastings correction and is never tempered.
template <NaturalProposal P>
struct NaturalMetropolis : OnNaturalScale {
  static constexpr bool vectorised = WorksOnLanes<P>;

  P proposal;

  template <PointScorer S>
  Step<typename S::Real> step(S& scorer, NaturalState<S>& state,
                              Stream<typename S::Real>& stream) const {
    return metropolis_step(InFreeCoordinates<typename S::Real>{*this, state.move}, scorer, state,
                           stream);
  }

  void persist(Archive& archive) {
    archive.expect("kernel", "Metropolis");
    persist_if_able(archive, proposal);
  }

  template <RealType Real>
  struct InFreeCoordinates {
    static constexpr bool sets_every_coordinate = true;

    const NaturalMetropolis& kernel;
    NaturalMove<Real>& move;

    template <class Position>
    Real propose(const Position& from, Position& to, Stream<Real>& stream) const {
      if constexpr (std::same_as<Position, Vector<Real>>) {
        if (move.is_identity()) {
          for (Index j = 0; !SetsEveryCoordinate<P> && j < from.size(); ++j) to[j] = from[j];
          draw(from, to, stream);
          return asymmetry(from, to);
        }
      }
      Real correction = move.begin(kernel.parameters, from);
      draw(move.from, move.to, stream);
      const Real log_jacobian = move.end(kernel.parameters, to, stream);
      const MaskOf<Real> inside = log_jacobian > -infinity;
      if (any(inside)) correction += asymmetry(move.from, move.to);
      return select(inside, correction - log_jacobian, -infinity);
    }

    void draw(const Vector<Real>& from, Vector<Real>& to, Stream<Real>& stream) const {
      kernel.proposal.draw(from, to, stream);
      if (to.size() == from.size()) return;
      fail("a proposal drew ", to.size(), " values, but is to move ", from.size());
    }

    [[nodiscard]] Real asymmetry(const Vector<Real>& from, const Vector<Real>& to) const {
      if constexpr (HasLogDensity<P>) {
        return kernel.proposal.log_density(from, to) - kernel.proposal.log_density(to, from);
      } else {
        return 0.0;
      }
    }
  };
};

/// The step of `Gibbs`, within its block. The new point is scored, for the kernel that comes next.
template <class DrawValues>
struct ExactDraw : OnNaturalScale {
  static constexpr bool vectorised = is_vectorised<DrawValues>;

  DrawValues draw;

  template <PointScorer S>
  Step<typename S::Real> step(S& scorer, NaturalState<S>& state,
                              Stream<typename S::Real>& stream) const {
    return redraw(state.current, state.candidate, state.candidate.position, scorer, state.move,
                  stream);
  }

  /// The same where the block lies, which spares half the copies of a cheap step.
  template <PointScorer S, class State>
  Step<typename S::Real> step_within(typename S::Point& current, const Columns& columns, S& scorer,
                                     State& state, Stream<typename S::Real>& stream) const {
    auto& candidate = state.candidate.whole;
    ColumnsOf<decltype(candidate.position)> block{candidate.position, columns};
    return redraw(current, candidate, block, scorer, state.move, stream);
  }

  static void persist(Archive& archive) { archive.expect("kernel", "Gibbs"); }

  /// `block` is the part of the candidate's position that is drawn.
  template <class Point, class Position, class S, RealType Real>
  Step<Real> redraw(Point& current, Point& candidate, Position& block, S& scorer,
                    NaturalMove<Real>& move, Stream<Real>& stream) const {
    candidate.position = current.position;
    fill(current.natural(), block, move, stream);
    const Real log_jacobian = move.end(parameters, block, stream);
    scorer.score(candidate);
    const auto possible = candidate.log_density > -infinity;
    if (all(possible)) [[likely]] {
      hand_over(candidate, current);
    } else {
      move_if<Real>(possible, current, candidate);
      refuse_unless_on_bound(move.to, !possible, !(log_jacobian > -infinity));
    }
    return {possible};
  }

  template <class Values, class Position, RealType Real>
  void fill(const Values& x, const Position& block, NaturalMove<Real>& move,
            Stream<Real>& stream) const {
    Vector<Real>& to = move.to;
    Index size = 1;
    if constexpr (!Takes<DrawValues, const Values&, Stream<Real>&>) {
      static_assert(Takes<DrawValues, const Values&, Vector<Real>&, Stream<Real>&>,
                    "a Gibbs draw takes (const auto& x, auto& stream) and returns the new values, "
                    "or takes (const auto& x, auto& to, auto& stream) and fills `to`");
      move.begin(parameters, block);
      unwrapped(draw)(x, to, stream);
      size = to.size();
    } else if constexpr (Number<decltype(unwrapped(draw)(x, stream))>) {
      to[0] = Real(unwrapped(draw)(x, stream));
    } else {
      to = unwrapped(draw)(x, stream);
      size = to.size();
    }
    if (size != parameters.size()) {
      fail("the Gibbs draw of ", parameters.begin()->name(), " gives ", size,
           " values, but its block has ", parameters.size());
    }
  }

  /// A draw can round onto an open bound, as a gamma variate of small shape does, and is then
  /// rejected. Any other impossible draw is a mistake.
  template <RealType Real>
  [[gnu::noinline, gnu::cold]] void refuse_unless_on_bound(const Vector<Real>& drawn,
                                                           const MaskOf<Real>& impossible,
                                                           const MaskOf<Real>& outside) const {
    for (int i = 0; i < width_of<Real>; ++i) {
      bool is_excused = ((bits(outside) >> i) & 1U) != 0;
      Index j = 0;
      for (const Parameter& parameter : parameters) {
        const auto& [kind, lower, upper] = parameter.constraint();
        for (Index k = 0; k < parameter.size(); ++k) {
          const double x = lane(drawn[j++], i);
          const bool is_in_order =
              kind != Constraint::Kind::ordered || k == 0 || x >= lane(drawn[j - 2], i);
          is_excused = is_excused && std::isfinite(x) && x >= lower && x <= upper && is_in_order;
        }
      }
      if (is_excused || ((bits(impossible) >> i) & 1U) == 0) continue;
      fail<std::domain_error>(
          "a Gibbs draw gave ",
          parameters.describe(drawn.unaryExpr([i](const Real& x) { return lane(x, i); })),
          ", where the target has no density. So it is not from the conditional posterior");
    }
  }
};

}  // namespace detail
}  // namespace hastings
