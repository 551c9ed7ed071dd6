// Warm-up of a bound kernel: all of it runs, and each self-tuning part learns from the same window.
#pragma once

#include <algorithm>
#include <concepts>
#include <tuple>
#include <type_traits>
#include <vector>

#include "hastings/adaptation/bind.hpp"
#include "hastings/adaptation/warm_up.hpp"

namespace hastings::detail {

/// Calls `visit(part)` for each self-tuning part, or `visit(part, its state)` if given the state.
template <class K, class Visit, class... State>
void for_each_learner(K& kernel, const Visit& visit, State&... state) {
  if constexpr (std::same_as<K, SelfTuning>) {
    visit(kernel, state...);
  } else if constexpr (std::is_base_of_v<Composite, K>) {
    for_each_index<std::tuple_size_v<decltype(kernel.parts)>>([&]<class I>(I /*index*/) {
      for_each_learner(std::get<I::value>(kernel.parts), visit, std::get<I::value>(state.parts)...);
    });
  }
}

template <class K>
void begin_learning(K& kernel, const Eigen::VectorXd& sds, Index chains) {
  for_each_learner(kernel, [&](auto& part) { part.begin(sds, chains); });
}

/// The chains as the scout sees them when it may move only some of their coordinates.
template <class Chains>
struct ChainsOnColumns {
  Chains& chains;
  const Columns& columns;

  template <class Outer>
  struct Group {
    using Real = typename Outer::Real;
    using Point = BlockPoint<typename Outer::Point, Real>;

    Outer& outer;
    BlockScorer<decltype(Outer::scorer)> scorer;
    Stream<Real>& stream;
    Point point;

    [[nodiscard]] Vector<Real> load(const Eigen::MatrixXd& all) const { return outer.load(all); }
    void store(const auto& mine, Eigen::MatrixXd& all) const { outer.store(mine, all); }
  };

  [[nodiscard]] Index size() const { return chains.size(); }
  [[nodiscard]] Index dimension() const { return std::ssize(columns); }
  [[nodiscard]] bool is_cancelled() const { return chains.is_cancelled(); }

  void for_each_group(const auto& task) { chains.for_each_group(narrowed(task)); }
  void for_each_group_in_order(const auto& task) { chains.for_each_group_in_order(narrowed(task)); }

  [[nodiscard]] auto narrowed(const auto& task) const {
    return [&]<class Outer>(Outer& outer) {
      Group<Outer> group{outer,
                         {outer.scorer, columns, outer.point},
                         outer.stream,
                         block_point(outer.point, columns)};
      task(group);
      outer.point = group.point.whole;
    };
  }
};

template <class K>
inline constexpr bool has_library_steps = std::same_as<K, SelfTuning>;
template <class P>
inline constexpr bool has_library_steps<Metropolis<P>> = FreeStep<P>;
template <class... Kernels>
inline constexpr bool has_library_steps<std::tuple<Kernels...>> = (has_library_steps<Kernels> ||
                                                                   ...);
template <std::derived_from<Composite> K>
inline constexpr bool has_library_steps<K> = has_library_steps<decltype(K::parts)>;

/// A rough sd for each coordinate. Only those that the library's own steps move are scouted.
template <class K, class Chains>
Eigen::VectorXd scout_for(const Bound<K>& bound, Chains& chains, WarmupBudget& budget) {
  if constexpr (std::same_as<K, SelfTuning>) {
    return Scout<Chains>(chains).run(budget);
  } else if constexpr (!has_library_steps<K>) {
    return spans::filled(chains.dimension(), 1);
  } else {
    const Columns columns = bound.moved_by(Mover::library);
    Eigen::VectorXd sds = spans::filled(chains.dimension(), 1);
    ChainsOnColumns<Chains> view{chains, columns};
    if (!columns.empty()) scatter(Scout<ChainsOnColumns<Chains>>(view).run(budget), columns, sds);
    return sds;
  }
}

struct Lesson {
  Window window;
  /// What the most demanding part needs and sees.
  double wanted_ess = 0;
  double roughness = 0;
  bool is_searching = false;
};

template <class K, class Chains>
Lesson learn_from_window(K& kernel, Chains& chains, Index steps) {
  double wanted_ess = 0;
  for_each_learner(kernel, [&](auto& part) {
    part.open_window(steps);
    wanted_ess = (std::max)(wanted_ess, part.wanted_ess());
  });
  const auto rows = static_cast<Index>(std::fmax(1024, 3 * wanted_ess));
  Lesson lesson{Window(chains.dimension(), chains.size(), steps, rows), wanted_ess};
  chains.for_each_group([&](auto& group) {
    auto state = kernel.init(group.scorer, group.point);
    lesson.window.record(chains, group, state.current,
                         [&] { kernel.step(group.scorer, state, group.stream); });
    const auto collect = [&](auto& part, auto& its) { part.collect(its.scratch, group); };
    for_each_learner(kernel, collect, state);
  });
  for_each_learner(kernel, [&](auto& part) {
    lesson.is_searching = part.learn(lesson.window) || lesson.is_searching;
    lesson.roughness = (std::max)(lesson.roughness, part.roughness());
  });
  return lesson;
}

template <class Chains>
Index first_window_length(const Chains& chains) {
  return (40 + 12 * chains.dimension()) * few_chains_factor(chains.size());
}

template <class K>
struct Warmup<Bound<K>> {
  template <class Chains>
  static K run(Bound<K> bound, Chains& chains, WarmupBudget& budget) {
    const Eigen::VectorXd sds = scout_for(bound, chains, budget);
    begin_learning(bound.kernel, sds, chains.size());
    Index wanted = first_window_length(chains);
    for (int windows = 1; budget.left() > 0; ++windows) {
      Lesson lesson = learn_from_window(bound.kernel, chains, budget.take_window(wanted));
      if (!lesson.window.is_long_enough()) continue;
      const Disagreement disagreement = lesson.window.disagreement();
      budget.note_mixing(disagreement.autocorrelation_time * lengthening_for(lesson.roughness));
      const bool is_done = windows > 1 && !lesson.is_searching && disagreement.is_settled() &&
                           disagreement.ess >= lesson.wanted_ess;
      if (budget.left() == 0 || (is_done && !budget.is_given())) break;
      const WhitenedWindow whitened(lesson.window, Triangular::from_diagonal(sds));
      chains.restart_from(rescue_plan(lesson.window, whitened));
      wanted += wanted / (lesson.is_searching ? 8 : 2);
    }
    return std::move(bound.kernel);
  }
};

}  // namespace hastings::detail
