// A cloud of particles, and how a model's states go in and out of it.
#pragma once

#include <array>
#include <cstddef>

#include "hastings/estimators/weights.hpp"

namespace hastings::detail {

/// The forms that a state may take. `As<Real>` is the same form for one particle or for lanes.
template <class State>
struct StateForm {
  static_assert(Number<State>,
                "a state must be a number, a std::array, or a fixed-size Eigen vector that owns "
                "its entries: call .eval() on an expression");
  static constexpr int size = 1;
  template <RealType Real>
  using As = Real;
};

template <class T, std::size_t Size>
struct StateForm<std::array<T, Size>> {
  static constexpr int size = Size;
  template <RealType Real>
  using As = std::array<Real, Size>;
};

template <class T, int Size>
requires(Size > 0) struct StateForm<Eigen::Matrix<T, Size, 1>> {
  static constexpr int size = Size;
  template <RealType Real>
  using As = Vector<Real, Size>;
};

/// Particles x coordinates. Spare rows fill the last lanes.
using Particles = Eigen::MatrixXd;

template <class Form, RealType Real>
HASTINGS_INLINE typename Form::template As<Real> load_state(const Particles& particles, Index i) {
  typename Form::template As<Real> x;
  if constexpr (RealType<decltype(x)>) {
    x = load_real<Real>(particles.data() + i);
  } else {
    for (int j = 0; j < Form::size; ++j)
      x[j] = load_real<Real>(particles.data() + i + j * particles.rows());
  }
  return x;
}

template <class Form, RealType Real, class State>
HASTINGS_INLINE void store_state(const State& x, Particles& particles, Index i) {
  static_assert(StateForm<State>::size == Form::size,
                "transition must return a state of the size that initial returns");
  if constexpr (Number<State>) {
    store_real(static_cast<Real>(x), particles.data() + i);
  } else {
    for (int j = 0; j < Form::size; ++j) store_real(static_cast<Real>(x[j]), &particles(i, j));
  }
}

}  // namespace hastings::detail
