// Cycles and mixtures of kernels. Each part keeps a state of its own, and is lent the chain's point
// for its step.
#pragma once

#include <array>
#include <initializer_list>
#include <tuple>
#include <utility>

#include "hastings/kernels/metropolis.hpp"
#include "hastings/math/archive.hpp"
#include "hastings/math/message.hpp"

namespace hastings {

namespace detail {

/// Marks a kernel that has a tuple `parts`, as its state does, so that warm-up can reach them.
struct Composite {};

/// Calls `visit(i)` for each constant `i` below `Count`.
template <std::size_t Count, class Visit>
void for_each_index(const Visit& visit) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (visit(std::integral_constant<std::size_t, I>{}), ...);
  }
  (std::make_index_sequence<Count>{});
}

/// Gives `to` the value of `from`, which may be left with any.
template <class Point>
void hand_over(Point& from, Point& to) {
  to.pair_with(from, []<class Part>(Part& mine, Part& theirs) {
    if constexpr (requires { requires Part::SizeAtCompileTime == Eigen::Dynamic; }) {
      mine.swap(theirs);
    } else {
      mine = theirs;
    }
  });
}

/// Steps a part from the chain's point, and not from the one in its own state. A part with a member
/// `step_from` works on it in place, since two copies would cost a tenth of a cheap step.
template <class K, class S, class State>
Step<typename S::Real> lend(typename S::Point& point, const K& part, S& scorer, State& state,
                            Stream<typename S::Real>& stream) {
  if constexpr (requires { part.step_from(point, scorer, state, stream); }) {
    return part.step_from(point, scorer, state, stream);
  } else {
    hand_over(point, state.current);
    const Step<typename S::Real> result = part.step(scorer, state, stream);
    hand_over(state.current, point);
    return result;
  }
}

template <class P, class S, class State>
Step<typename S::Real> lend(typename S::Point& point, const Metropolis<P>& part, S& scorer,
                            State& state, Stream<typename S::Real>& stream) {
  return metropolis_step_from(point, part.proposal(), scorer, state.candidate, stream);
}

/// Overwrites `current` in the chains where a mask holds.
template <RealType Real, class Point>
void move_if(const MaskOf<Real>& mask, Point& current, Point& candidate) {
  move_where(less(Real(0.0), select(mask, 1.0, 0.0)), current, candidate);
}

/// A user's kernel or proposal that has no `persist` has nothing to save.
template <class... Items>
void persist_if_able(Archive& archive, Items&... items) {
  const auto one = [&]<class Item>(Item& item) {
    if constexpr (Persistent<Item>) item.persist(archive);
  };
  (one(items), ...);
}

template <class... Items>
void persist_parts(Archive& archive, std::tuple<Items...>& parts) {
  std::apply([&](Items&... items) { persist_if_able(archive, items...); }, parts);
}

template <class Point>
void persist_point(Archive& archive, Point& point) {
  point.pair_with(point, [&](auto& part, auto& /*same*/) { archive.sized(part); });
}

/// The chain's point, and the states of the parts that it is lent to.
template <class Point, class... States>
struct LendingState {
  Point current;
  std::tuple<States...> parts;

  void persist(Archive& archive) { persist_parts(archive, parts); }
};

template <class S, class... Kernels>
struct CompositeState : LendingState<typename S::Point, StateOf<Kernels, S>...> {};

template <class... Kernels>
class Parts : public Composite {
 public:
  static constexpr bool vectorised = (WorksOnLanes<Kernels> && ...);

  explicit Parts(Kernels... kernels) : parts(std::move(kernels)...) {}

  std::tuple<Kernels...> parts;

  template <PointScorer S>
  CompositeState<S, Kernels...> init(S& scorer, const typename S::Point& start) const {
    return std::apply(
        [&](const Kernels&... kernel) -> CompositeState<S, Kernels...> {
          return {{start, std::tuple<StateOf<Kernels, S>...>(kernel.init(scorer, start)...)}};
        },
        parts);
  }

 protected:
  void persist_as(const char* kind, Archive& archive) {
    archive.expect("kernel", kind);
    archive.expect("number of parts", sizeof...(Kernels));
    persist_parts(archive, parts);
  }

  /// Steps the parts whose numbers are `chosen`. The step is accepted where any of theirs was.
  template <class S, class Chosen>
  Step<typename S::Real> step_parts(S& scorer, CompositeState<S, Kernels...>& state,
                                    Stream<typename S::Real>& stream, const Chosen& chosen) const {
    Step<typename S::Real> result{false};
    for_each_index<sizeof...(Kernels)>([&](auto i) {
      if (!chosen(i())) return;
      const auto step =
          lend(state.current, std::get<i()>(parts), scorer, std::get<i()>(state.parts), stream);
      result = {step.accepted || result.accepted, step.log_ratio};
    });
    return result;
  }
};

/// A kernel that suits only the posterior itself, and another for the hotter rungs of a ladder.
template <class Cold, class Hot>
struct ColdOrHot : Parts<Cold, Hot> {
  using Parts<Cold, Hot>::Parts;

  template <PointScorer S>
  Step<typename S::Real> step(S& scorer, CompositeState<S, Cold, Hot>& state,
                              Stream<typename S::Real>& stream) const {
    const std::size_t chosen = scorer.beta() == 1 ? 0 : 1;
    return this->step_parts(scorer, state, stream, [=](std::size_t i) { return i == chosen; });
  }

  void persist(Archive& archive) { this->persist_as("ColdOrHot", archive); }
};

}  // namespace detail

/// Each step is a step of every kernel, in order.
template <class... Kernels>
class Cycle : public detail::Parts<Kernels...> {
  static_assert(sizeof...(Kernels) > 0, "a cycle needs at least one kernel");

 public:
  explicit Cycle(Kernels... kernels) : detail::Parts<Kernels...>(std::move(kernels)...) {}

  template <PointScorer S>
  Step<typename S::Real> step(S& scorer, detail::CompositeState<S, Kernels...>& state,
                              Stream<typename S::Real>& stream) const {
    return this->step_parts(scorer, state, stream, [](std::size_t /*i*/) { return true; });
  }

  void persist(Archive& archive) { this->persist_as("Cycle", archive); }
};

/// Each step is a step of one kernel, chosen at random: `Mixture{a, b}` or `Mixture{{9, 1}, a, b}`.
template <class... Kernels>
class Mixture : public detail::Parts<Kernels...> {
  static constexpr std::size_t count = sizeof...(Kernels);
  static_assert(count > 0, "a mixture needs at least one kernel");

 public:
  explicit Mixture(Kernels... kernels) : Mixture({(void(kernels), 1.0)...}, kernels...) {}

  /// The weights need not sum to 1.
  Mixture(std::initializer_list<double> weights, Kernels... kernels)
      : detail::Parts<Kernels...>(std::move(kernels)...) {
    if (weights.size() != count) {
      detail::fail("a mixture of ", count, " kernels has ", weights.size(), " weights");
    }
    double sum = 0;
    std::size_t i = 0;
    for (const double weight : weights) {
      if (!(weight > 0 && sum + weight < infinity)) {
        detail::fail("a mixture's weight is ", weight, ", but must be positive and finite");
      }
      weights_[i++] = weight;
      sum += weight;
    }
    for (double& weight : weights_) weight /= sum;
  }

  [[nodiscard]] const std::array<double, count>& weights() const { return weights_; }

  template <PointScorer S>
  Step<typename S::Real> step(S& scorer, detail::CompositeState<S, Kernels...>& state,
                              Stream<typename S::Real>& stream) const {
    std::size_t chosen = 0;
    double u = stream.common_uniform();
    for (std::size_t i = 0; i + 1 < count; ++i) chosen += (u -= weights_[i]) > 0 ? 1 : 0;
    if constexpr ((std::same_as<Kernels, std::tuple_element_t<0, std::tuple<Kernels...>>> && ...)) {
      // Parts of one type, as blocks are, need no branch, which no processor could predict.
      const auto pick = [=](auto&... items) { return std::array{&items...}[chosen]; };
      return detail::lend(state.current, *std::apply(pick, this->parts), scorer,
                          *std::apply(pick, state.parts), stream);
    } else {
      return this->step_parts(scorer, state, stream, [=](std::size_t i) { return i == chosen; });
    }
  }

  void persist(Archive& archive) {
    this->persist_as("Mixture", archive);
    archive.expect("set of mixture weights", weights_);
  }

 private:
  std::array<double, count> weights_{};
};

}  // namespace hastings
