// Constraints, and the maps between a constrained parameter and the free coordinates that chains
// move in.
#pragma once

#include <cmath>
#include <string>

#include "hastings/math/elementary.hpp"
#include "hastings/math/message.hpp"
#include "hastings/math/vector.hpp"

namespace hastings {

/// Where a parameter may lie. Bounds are open, and hold for each element of a vector.
struct Constraint {
  enum class Kind { bounds, ordered, simplex };

  Kind kind = Kind::bounds;
  double lower = -infinity;
  double upper = infinity;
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

namespace detail {

inline Index free_size(const Constraint& constraint, Index size) {
  return constraint.kind == Constraint::Kind::simplex ? size - 1 : size;
}

/// Each map below writes natural values and returns its log Jacobian. That is -inf where rounding
/// puts a value on its bound, so that no target is asked about a point that it need not handle.
template <RealType Real>
Real constrain_to_bounds(double lower, double upper, const Real& free, Real& natural) {
  Real log_jacobian = free;
  if (lower > -infinity && upper < infinity) {
    // Measured from the nearer bound, which keeps the digits of values close to it.
    const Real odds = hastings::exp(-hastings::abs(free));
    const Real gap = (upper - lower) * odds / (1 + odds);
    natural = select(free < 0, lower + gap, upper - gap);
    log_jacobian = std::log(upper - lower) - hastings::abs(free) - 2 * hastings::log1p(odds);
  } else {
    const Real gap = hastings::exp(free);
    natural = lower > -infinity ? lower + gap : upper - gap;
  }
  return select(natural > lower && natural < upper, log_jacobian, -infinity);
}

template <RealType Real>
Real constrain_to_order(Index size, const Real* free, Real* natural) {
  Real log_jacobian = 0.0;
  natural[0] = free[0];
  for (Index i = 1; i < size; ++i) {
    natural[i] = natural[i - 1] + hastings::exp(free[i]);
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
    natural[i] = hastings::exp(log_piece);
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
  const bool is_free = constraint.lower == -infinity && constraint.upper == infinity;
  for (Index i = 0; i < size; ++i) {
    if (is_free) {
      natural[i] = free[i];
    } else {
      log_jacobian += constrain_to_bounds(constraint.lower, constraint.upper, free[i], natural[i]);
    }
  }
  return log_jacobian;
}

/// The inverse of `constrain`.
inline void unconstrain(const Constraint& constraint, Index size, const double* natural,
                        double* free) {
  if (constraint.kind == Constraint::Kind::simplex) {
    double rest = natural[size - 1];
    for (Index i = size - 2; i >= 0; rest += natural[i--]) {
      free[i] = std::log(natural[i]) - std::log(rest);
    }
    return;
  }
  for (Index i = 0; i < size; ++i) {
    const bool follows = constraint.kind == Constraint::Kind::ordered && i > 0;
    const double lower = follows ? natural[i - 1] : constraint.lower;
    const double upper = constraint.upper;
    if (lower > -infinity) {
      free[i] =
          std::log(natural[i] - lower) - (upper < infinity ? std::log(upper - natural[i]) : 0);
    } else {
      free[i] = upper < infinity ? std::log(upper - natural[i]) : natural[i];
    }
  }
}

}  // namespace detail
}  // namespace hastings
