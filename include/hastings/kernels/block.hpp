// Updates some parameters and holds the rest. The kernel inside sees a smaller target.
#pragma once

#include <tuple>
#include <utility>

#include "hastings/kernels/composite.hpp"
#include "hastings/kernels/metropolis.hpp"
#include "hastings/model/selection.hpp"

namespace hastings {

/// Runs a kernel on the named parameters alone: `Block{"mu"}`, `Block{{"a", "z[2]"}, kernel}`.
template <class K = Metropolis<>>
struct Block {
  explicit Block(Names block_names, K block_kernel = K())
      : names(std::move(block_names)), kernel(std::move(block_kernel)) {}

  Names names;
  K kernel;
};

namespace detail {

/// A block's coordinates, and the whole point that they were scored in.
template <class Whole, RealType Real>
struct BlockPoint {
  Vector<Real> position;
  Whole whole;
  Real log_density;

  /// All parameters, and not only the block's.
  [[nodiscard]] const auto& natural() const { return whole.natural(); }

  template <class Visit>
  void pair_with(BlockPoint& other, const Visit& visit) {
    visit(position, other.position);
    whole.pair_with(other.whole, visit);
    visit(log_density, other.log_density);
  }
};

template <class Whole, RealType Real = decltype(Whole::log_density)>
BlockPoint<Whole, Real> block_point(const Whole& whole, const Columns& columns) {
  BlockPoint<Whole, Real> point{Vector<Real>(std::ssize(columns)), whole, whole.log_density};
  gather(whole.position, columns, point.position);
  return point;
}

/// The point outside every block.
template <class Point>
const auto& whole_of(const Point& point) {
  if constexpr (requires { point.whole; }) {
    return whole_of(point.whole);
  } else {
    return point;
  }
}

template <class Outer>
struct BlockScorer {
  using Real = typename Outer::Real;
  using Point = BlockPoint<typename Outer::Point, Real>;

  Outer& outer;
  const Columns& columns;
  /// Where the other coordinates are held.
  const typename Outer::Point& rest;

  [[nodiscard]] double beta() const { return outer.beta(); }

  void score(Point& point) {
    point.whole.position = rest.position;
    scatter(point.position, columns, point.whole.position);
    outer.score(point.whole);
    point.log_density = point.whole.log_density;
  }
};

/// A block whose names have been looked up.
template <class K>
class OnColumns : public Composite {
 public:
  static constexpr bool vectorised = WorksOnLanes<K>;

  OnColumns(Columns columns, K kernel) : parts(std::move(kernel)), columns_(std::move(columns)) {}

  std::tuple<K> parts;

  [[nodiscard]] const Columns& columns() const { return columns_; }

  template <class S>
  using State = LendingState<typename S::Point, StateOf<K, BlockScorer<S>>>;

  template <PointScorer S>
  State<S> init(S& scorer, const typename S::Point& start) const {
    BlockScorer<S> inner{scorer, columns_, start};
    const auto point = block_point(start, columns_);
    return {start, decltype(State<S>::parts)(std::get<0>(parts).init(inner, point))};
  }

  template <PointScorer S>
  Step<typename S::Real> step(S& scorer, State<S>& state, Stream<typename S::Real>& stream) const {
    return step_from(state.current, scorer, state, stream);
  }

  template <PointScorer S>
  Step<typename S::Real> step_from(typename S::Point& current, S& scorer, State<S>& state,
                                   Stream<typename S::Real>& stream) const {
    const K& kernel = std::get<0>(parts);
    auto& own = std::get<0>(state.parts);
    if constexpr (requires { kernel.step_within(current, columns_, scorer, own, stream); }) {
      return kernel.step_within(current, columns_, scorer, own, stream);
    } else {
      own.current.whole = current;
      own.current.log_density = current.log_density;
      gather(current.position, columns_, own.current.position);
      BlockScorer<S> inner{scorer, columns_, current};
      const auto result = kernel.step(inner, own, stream);
      hand_over(own.current.whole, current);
      // A discrete parameter may have moved within its cell, which needs no score.
      scatter(own.current.position, columns_, current.position);
      return result;
    }
  }

  void persist(Archive& archive) {
    archive.expect("kernel", "Block");
    archive.expect("block of parameters", columns_);
    persist_parts(archive, parts);
  }

 private:
  Columns columns_;
};

}  // namespace detail
}  // namespace hastings
