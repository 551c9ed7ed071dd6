// Proposals that take their shape from other walkers, so that no linear map of the target matters.
#pragma once

#include <cmath>

#include "hastings/math/archive.hpp"
#include "hastings/math/elementary.hpp"
#include "hastings/math/message.hpp"
#include "hastings/math/stream.hpp"

namespace hastings {

/// Moves a walker along the line through another, by a factor between 1 / limit and limit (Goodman
/// and Weare 2010).
class Stretch {
 public:
  Stretch() = default;
  explicit Stretch(double limit) : limit_(limit) {
    if (!(limit > 1 && limit < infinity)) {
      detail::fail("Stretch's limit is ", limit, ", but must be above 1 and finite");
    }
  }

  /// `a` and `b` are the positions of two other walkers. Returns the Hastings correction.
  template <class Position, RealType Real>
  HASTINGS_INLINE Real propose(const Position& from, const Position& a, const Position& /*b*/,
                               Position& to, Stream<Real>& stream) const {
    const Real z = square((limit_ - 1) * stream.uniform() + 1) * (1 / limit_);
    for (Index j = 0; j < from.size(); ++j) to[j] = a[j] + z * (from[j] - a[j]);
    return static_cast<double>(from.size() - 1) * hastings::log(z);
  }

  void persist(Archive& archive) const {
    archive.expect("move", "Stretch");
    archive.expect("limit", limit_);
  }

 private:
  double limit_ = 2;
};

/// Adds a multiple of the difference between two other walkers (ter Braak 2006). One step in ten
/// adds all of it, which can carry a walker from one mode to another.
class DifferentialEvolution {
 public:
  /// The multiple is 2.38 / sqrt(2 d).
  DifferentialEvolution() = default;
  explicit DifferentialEvolution(double multiple) : multiple_(multiple) {
    if (!(multiple > 0 && multiple < infinity)) {
      detail::fail("DifferentialEvolution's multiple is ", multiple,
                   ", but must be positive and finite");
    }
  }

  template <class Position, RealType Real>
  HASTINGS_INLINE Real propose(const Position& from, const Position& a, const Position& b,
                               Position& to, Stream<Real>& stream) const {
    const double usual =
        multiple_ > 0 ? multiple_ : 2.38 / std::sqrt(2 * static_cast<double>(from.size()));
    // Noise in the length keeps walkers off a lattice, and unlike added noise it has no scale.
    const Real noise = stream.normal();
    const Real length =
        stream.common_uniform() < 0.1 ? 1 + 1e-3 * noise : usual * (1 + 0.1 * noise);
    for (Index j = 0; j < from.size(); ++j) to[j] = from[j] + length * (a[j] - b[j]);
    return 0.0;
  }

  void persist(Archive& archive) const {
    archive.expect("move", "DifferentialEvolution");
    archive.expect("multiple", multiple_);
  }

 private:
  double multiple_ = 0;
};

}  // namespace hastings
