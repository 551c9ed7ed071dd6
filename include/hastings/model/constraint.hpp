// Constraints, and the maps between a constrained parameter and the free coordinates that chains
// move in.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "hastings/math/elementary.hpp"
#include "hastings/math/message.hpp"
#include "hastings/math/vector.hpp"

namespace hastings {

/// Where a parameter may lie. Bounds are open, and hold for each element of a vector.
struct Constraint {
  enum class Kind { bounds, ordered, simplex, integer, categorical };

  Kind kind = Kind::bounds;
  double lower = -infinity;
  double upper = infinity;

  [[nodiscard]] constexpr bool is_discrete() const {
    return kind == Kind::integer || kind == Kind::categorical;
  }
};

constexpr Constraint between(double lower, double upper) {
  return {Constraint::Kind::bounds, lower, upper};
}
constexpr Constraint above(double lower) { return between(lower, infinity); }
constexpr Constraint below(double upper) { return between(-infinity, upper); }

inline constexpr Constraint unconstrained{};
inline constexpr Constraint positive = above(0);
/// A strictly increasing vector.
inline constexpr Constraint ordered{Constraint::Kind::ordered};
/// Positive elements that sum to one.
inline constexpr Constraint simplex{Constraint::Kind::simplex, 0, 1};

/// The whole numbers from `least` to `most`, both included, where neighbours are alike.
constexpr Constraint integer(detail::Arithmetic auto least, detail::Arithmetic auto most) {
  return {Constraint::Kind::integer, static_cast<double>(least) - 0.5,
          static_cast<double>(most) + 0.5};
}
constexpr Constraint integer(detail::Arithmetic auto least) { return integer(least, infinity); }
constexpr Constraint integer() { return {Constraint::Kind::integer}; }

/// The labels 0 to `count - 1`, whose order means nothing.
constexpr Constraint categorical(detail::Arithmetic auto count) {
  return {Constraint::Kind::categorical, -0.5, static_cast<double>(count) - 0.5};
}

namespace detail {

inline Index free_size(const Constraint& constraint, Index size) {
  return constraint.kind == Constraint::Kind::simplex ? size - 1 : size;
}

/// Whether the free coordinates are the natural values themselves.
inline bool is_unconstrained(const Constraint& constraint) {
  return constraint.kind == Constraint::Kind::bounds && constraint.lower == -infinity &&
         constraint.upper == infinity;
}

/// A chain waits for each of these, and <cmath> answers soonest for one number.
inline double lone_exp(double x) { return std::exp(x); }
inline double lone_log(double x) { return std::log(x); }
HASTINGS_INLINE Lanes lone_exp(const Lanes& x) { return exp(x); }
HASTINGS_INLINE Lanes lone_log(const Lanes& x) { return log(x); }

/// Each map below writes natural values and returns its log Jacobian. That is -inf where rounding
/// puts a value on its bound, so that no target is asked about a point that it need not handle.
template <RealType Real>
Real constrain_to_bounds(double lower, double upper, const Real& free, Real& natural) {
  Real log_jacobian = free;
  if (lower > -infinity && upper < infinity) {
    // Measured from the nearer bound, which keeps the digits of values close to it.
    const Real odds = lone_exp(-hastings::abs(free));
    const Real gap = (upper - lower) * odds / (1 + odds);
    natural = select(free < 0, lower + gap, upper - gap);
    log_jacobian = std::log(upper - lower) - hastings::abs(free) - 2 * hastings::log1p(odds);
  } else {
    const Real gap = lone_exp(free);
    natural = lower > -infinity ? lower + gap : upper - gap;
  }
  return select(natural > lower && natural < upper, log_jacobian, -infinity);
}

/// A whole number owns the cell of width 1 around it. So the free density integrates to the sum of
/// the masses, and every kernel for continuous targets is right for discrete ones too.
template <RealType Real>
Real constrain_to_cell(double lower, double upper, const Real& free, Real& natural) {
  natural = hastings::floor(free + 0.5);
  return select(natural > lower && natural < upper, 0.0, -infinity);
}

template <RealType Real>
Real constrain_to_order(Index size, const Real* free, Real* natural) {
  Real log_jacobian = 0.0;
  natural[0] = free[0];
  for (Index i = 1; i < size; ++i) {
    natural[i] = natural[i - 1] + lone_exp(free[i]);
    log_jacobian +=
        select(natural[i] > natural[i - 1] && natural[i] < infinity, free[i], -infinity);
  }
  return log_jacobian;
}

/// Stick-breaking, under which a Dirichlet's free coordinates are independent.
template <RealType Real>
Real constrain_to_simplex(Index size, const Real* free, Real* natural) {
  Real log_jacobian = 0.0;
  Real log_rest = 0.0;
  for (Index i = 0; i < size; ++i) {
    Real log_piece = log_rest;
    if (i + 1 < size) {
      const Real log_share_left = -hastings::log1p_exp(free[i]);
      log_piece += free[i] + log_share_left;
      log_rest += log_share_left;
    }
    natural[i] = lone_exp(log_piece);
    log_jacobian += select(natural[i] > 0, log_piece, -infinity);
  }
  return log_jacobian;
}

template <RealType Real>
Real constrain(const Constraint& constraint, Index size, const Real* free, Real* natural) {
  if (constraint.kind == Constraint::Kind::ordered) return constrain_to_order(size, free, natural);
  if (constraint.kind == Constraint::Kind::simplex)
    return constrain_to_simplex(size, free, natural);
  Real log_jacobian = 0.0;
  const bool is_free = is_unconstrained(constraint);
  Index i = 0;
  if constexpr (std::same_as<Real, double>) {  // one chain's elements can share the lanes
    for (; !is_free && !constraint.is_discrete() && size - i >= lane_count / 2; i += lane_count) {
      const Index count = (std::min)(Index{lane_count}, size - i);
      Lanes in = 0.0;
      Lanes out;
      std::copy_n(free + i, count, &lane(in, 0));
      const Lanes parts = constrain_to_bounds(constraint.lower, constraint.upper, in, out);
      std::copy_n(&lane(out, 0), count, natural + i);
      for (int k = 0; k < count; ++k) log_jacobian += lane(parts, k);
    }
  }
  for (; i < size; ++i) {
    if (constraint.is_discrete()) {
      log_jacobian += constrain_to_cell(constraint.lower, constraint.upper, free[i], natural[i]);
    } else if (is_free) {
      natural[i] = free[i];
    } else {
      log_jacobian += constrain_to_bounds(constraint.lower, constraint.upper, free[i], natural[i]);
    }
  }
  return log_jacobian;
}

/// The inverse of `constrain`. A whole number goes to the centre of its cell.
template <RealType Real>
void unconstrain(const Constraint& constraint, Index size, const Real* natural, Real* free) {
  if (constraint.kind == Constraint::Kind::simplex) {
    Real rest = natural[size - 1];
    for (Index i = size - 2; i >= 0; rest += natural[i--]) {
      free[i] = lone_log(natural[i]) - lone_log(rest);
    }
    return;
  }
  const bool has_lower = !constraint.is_discrete() && constraint.lower > -infinity;
  const bool has_upper = !constraint.is_discrete() && constraint.upper < infinity;
  for (Index i = 0; i < size; ++i) {
    if (constraint.kind == Constraint::Kind::ordered && i > 0) {
      free[i] = lone_log(natural[i] - natural[i - 1]);
    } else if (has_lower) {
      free[i] = lone_log(natural[i] - constraint.lower);
      if (has_upper) free[i] -= lone_log(constraint.upper - natural[i]);
    } else {
      free[i] = has_upper ? lone_log(constraint.upper - natural[i]) : natural[i];
    }
  }
}

}  // namespace detail
}  // namespace hastings
