// Turns a kernel as the caller wrote it into one that can run on given parameters: looks up names,
// sizes steps, and tries symmetric proposals. Mistakes surface here, before any sampling.
#pragma once

#include <algorithm>
#include <numeric>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "hastings/adaptation/self_tuning.hpp"
#include "hastings/kernels/block.hpp"
#include "hastings/kernels/delayed_acceptance.hpp"
#include "hastings/kernels/natural.hpp"
#include "hastings/proposals/drift_guard.hpp"

namespace hastings::detail {

/// What moves each free coordinate. A user's own move may keep it on a lattice or a surface that
/// the target takes for granted, so warm-up must not move it in any other way.
enum class Mover { nothing, own, library };

/// The parameters that a kernel is to move, within those of the whole target.
template <class Shape, bool IsTempered>
struct Scope {
  using PointShape = Shape;
  static constexpr bool is_tempered = IsTempered;

  const Parameters* all;
  std::vector<Mover>* movers;
  Selection selection;

  void claim(Mover mover) const {
    for (const Index column : selection.columns) {
      Mover& known = (*movers)[static_cast<std::size_t>(column)];
      known = (std::max)(known, mover);
    }
  }

  /// `part` counts its columns within this scope.
  [[nodiscard]] Scope narrowed(Selection part) const {
    for (Index& column : part.columns) column = selection.columns[static_cast<std::size_t>(column)];
    return {all, movers, std::move(part)};
  }
};

/// A kernel that keeps several points for each chain.
template <class K>
concept RunsAlone = K::runs_alone;

/// A user's own kernel runs as it is.
template <class K>
struct Binder {
  static constexpr bool is_trivial = true;

  template <class Where>
  static K bind(const K& kernel, const Where& scope) {
    static_assert(!Proposal<K> && !NaturalProposal<K>,
                  "this is a proposal, not a kernel: write hs::Metropolis{proposal}");
    static_assert(!RunsAlone<K>, "hs::Tempering and hs::Ensemble can't be parts of another kernel");
    using PointShape = typename Where::PointShape;
    using Flat = double (*)(const typename PointShape::template Argument<double>&);
    static_assert(Proposal<K> || NaturalProposal<K> || RunsAlone<K> ||
                      Kernel<K, BasicScorer<Flat, double, PointShape>>,
                  "each part of a kernel must be a kernel, with const members init(scorer, point) "
                  "and step(scorer, state, stream)");
    scope.claim(Mover::own);
    return kernel;
  }
};

template <class K, class Where>
auto bind_to(const K& kernel, const Where& scope) {
  return Binder<K>::bind(kernel, scope);
}

/// Without hops, the step is reversible.
template <class P, class Where>
auto bind_proposal(const P& proposal, const Where& scope, bool with_hops) {
  const auto& [parameters, columns] = scope.selection;
  if constexpr (std::same_as<P, WalkAndJump>) {
    scope.claim(Mover::library);
    return SelfTuning(parameters, columns, {true, with_hops});
  } else if constexpr (std::same_as<P, RandomWalk>) {
    scope.claim(Mover::library);
    if (!proposal.is_given()) return SelfTuning(parameters, columns, {});
    return SelfTuning(parameters, columns,
                      {false, false, proposal.for_dimension(parameters.free_size())});
  } else {
    scope.claim(FreeStep<P> ? Mover::library : Mover::own);
    if constexpr (requires { proposal.check(scope.selection.parameters); }) {
      proposal.check(parameters);
    }
    check_for_drift(proposal, parameters);
    if constexpr (NaturalProposal<P>) {
      return NaturalMetropolis<P>{{parameters}, proposal};
    } else {
      return Metropolis<P>(proposal);
    }
  }
}

/// A kernel that knows the posterior would not suit a tempered one, which gets the default instead.
template <class K, class Where>
auto only_when_cold(K kernel, const Where& scope) {
  if constexpr (Where::is_tempered) {
    return ColdOrHot<K, SelfTuning>(std::move(kernel), bind_proposal(WalkAndJump{}, scope, true));
  } else {
    return kernel;
  }
}

template <class P>
struct Binder<Metropolis<P>> {
  template <class Where>
  static auto bind(const Metropolis<P>& kernel, const Where& scope) {
    return bind_proposal(kernel.proposal(), scope, true);
  }
};

template <class... Kernels>
struct Binder<Cycle<Kernels...>> {
  template <class Where>
  static auto bind(const Cycle<Kernels...>& cycle, const Where& scope) {
    return std::apply(
        [&](const Kernels&... part) {
          return Cycle<decltype(bind_to(part, scope))...>{bind_to(part, scope)...};
        },
        cycle.parts);
  }
};

template <class... Kernels>
struct Binder<hastings::Mixture<Kernels...>> {
  template <class Where>
  static auto bind(const hastings::Mixture<Kernels...>& mixture, const Where& scope) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return hastings::Mixture<decltype(bind_to(std::get<I>(mixture.parts), scope))...>(
          {mixture.weights()[I]...}, bind_to(std::get<I>(mixture.parts), scope)...);
    }
    (std::index_sequence_for<Kernels...>{});
  }
};

template <class K>
struct Binder<Block<K>> {
  template <class Where>
  static auto bind(const Block<K>& block, const Where& scope) {
    const Selection part = selection_of(scope.selection.parameters, block.names);
    auto inner = bind_to(block.kernel, scope.narrowed(part));
    if constexpr (std::same_as<decltype(inner), SelfTuning>) {
      return inner.within(scope.selection.columns, part.columns);
    } else {
      return OnColumns<decltype(inner)>(part.columns, std::move(inner));
    }
  }
};

template <class DrawValues>
struct Binder<Gibbs<DrawValues>> {
  template <class Where>
  static auto bind(const Gibbs<DrawValues>& gibbs, const Where& scope) {
    const Selection part = selection_of(scope.selection.parameters, gibbs.names);
    const Where inner = scope.narrowed(part);
    inner.claim(Mover::own);
    return OnColumns(part.columns,
                     only_when_cold(ExactDraw<DrawValues>{{part.parameters}, gibbs.draw}, inner));
  }
};

template <class Surrogate, class P>
struct Binder<DelayedAcceptance<Surrogate, P>> {
  template <class Where>
  static auto bind(const DelayedAcceptance<Surrogate, P>& kernel, const Where& scope) {
    using PointShape = typename Where::PointShape;
    static_assert(
        LogDensity<Surrogate, PointShape> || ExactPosterior<Surrogate, PointShape>,
        "a surrogate must take the same argument as the target, and return a log density");
    auto screen = bind_proposal(Metropolis<P>(kernel.proposal).proposal(), scope, false);
    using Result = Screened<Surrogate, PointShape, decltype(screen)>;
    return only_when_cold(Result{{},
                                 kernel.surrogate,
                                 scope.all,
                                 std::tuple(OnColumns(scope.selection.columns, std::move(screen)))},
                          scope);
  }
};

/// A bound kernel, with what it moves. It refers to the parameters that it was bound to.
template <class K>
struct Bound {
  static constexpr bool vectorised = WorksOnLanes<K>;

  K kernel;
  std::vector<Mover> movers;

  [[nodiscard]] Columns moved_by(Mover mover) const {
    Columns columns;
    for (std::size_t j = 0; j < movers.size(); ++j) {
      if (movers[j] == mover) columns.push_back(static_cast<Index>(j));
    }
    return columns;
  }

  void persist(Archive& archive) { persist_if_able(archive, kernel); }

  void check_that_all_move(const Parameters& parameters) const {
    const Columns still = moved_by(Mover::nothing);
    if (still.empty()) return;
    fail("no part of the kernel moves ", free_name(parameters, still[0]), ": name it in a block");
  }
};

template <class PointShape, bool IsTempered = false, class K>
auto bind_whole(const K& kernel, const Parameters& parameters) {
  std::vector<Mover> movers(static_cast<std::size_t>(parameters.free_size()));
  Columns columns(movers.size());
  std::iota(columns.begin(), columns.end(), 0);
  auto bound =
      bind_to(kernel, Scope<PointShape, IsTempered>{&parameters, &movers, {parameters, columns}});
  return Bound<decltype(bound)>{std::move(bound), std::move(movers)};
}

}  // namespace hastings::detail
