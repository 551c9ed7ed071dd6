// Warm-up of ensembles: places the walkers, refuses an ensemble that spans too few directions, and
// moves all walkers in step until the ensembles agree.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "hastings/adaptation/warm_up.hpp"
#include "hastings/kernels/ensemble.hpp"
#include "hastings/model/selection.hpp"

namespace hastings::detail {

/// No move leaves the flat that the walkers span. `rows` holds their free coordinates.
template <class Matrix>
void check_span(Matrix rows, const Parameters& parameters) {
  for (Index j = 0; j < rows.cols(); ++j) {
    auto column = rows.col(j);
    column.array() -= double{column[0]};
    const double spread = column.cwiseAbs().maxCoeff();
    if (spread > 0) column /= spread;
    for (Index k = 0; k < j; ++k) column -= column.dot(rows.col(k)) * rows.col(k);
    if (!(column.norm() > 1e-10)) {
      fail<std::domain_error>(
          "the ensemble is degenerate: ", free_name(parameters, j),
          spread > 0 ? " is a linear function of the parameters before it" : " has one value",
          " in all ", rows.rows(), " walkers, and no move could change that");
    }
    column.normalize();
  }
}

template <class... Moves>
struct BoundEnsemble {
  static constexpr bool vectorised = true;
  // Long enough that changes of walker hardly add to the acceptance rate.
  static constexpr Index turn = 256;

  BoundEnsemble(const Ensemble<Moves...>& ensemble, const Parameters& all)
      : kernel{ensemble.moves(), ensemble.walkers(), turn}, parameters(&all) {
    const Index dimension = all.free_size();
    if (kernel.count == 0) kernel.count = (std::max)(Index{16}, 3 * dimension);
    // One more than spans the space, since a walker's turn draws only on the others.
    if (kernel.count < dimension + 2) {
      fail("the ensemble is degenerate: ", kernel.count, " walkers can't explore ",
           free_name(all, kernel.count - 2), " as well as the coordinates before it. It needs ",
           dimension + 2, ", and twice that is better");
    }
    starts.resize(ensemble.starts().rows(), dimension);
    for (Index w = 0; w < starts.rows(); ++w) {
      const Eigen::VectorXd free = all.unconstrain(spans::copy_of_row(ensemble.starts(), w));
      for (Index j = 0; j < dimension; ++j) {
        if (!std::isfinite(free[j])) fail("walker ", w + 1, " starts outside the constraints");
        starts(w, j) = free[j];
      }
    }
    if (starts.rows() > 0) check_span(starts, all);
  }

  void persist(Archive& archive) {
    archive(kernel);
    archive.expect("set of starting walkers", starts);
  }

  Walkers<Moves...> kernel;
  const Parameters* parameters;
  /// In free coordinates, if they were given.
  Eigen::MatrixXd starts;
};

/// A walker near a chain's point. One that lands outside the support tries again, less far.
template <class Group>
typename Group::Point walker_near(Group& group, const Eigen::VectorXd& sds) {
  typename Group::Point walker = group.point;
  typename Group::Point candidate = group.point;
  MaskOf<typename Group::Real> waiting = true;
  for (double reach = 0.5; reach > 1e-9 && any(waiting); reach *= 0.7) {
    for (Index j = 0; j < sds.size(); ++j) {
      candidate.position[j] = group.point.position[j] + reach * sds[j] * group.stream.normal();
    }
    group.scorer.score(candidate);
    const auto landed = waiting && candidate.log_density > -infinity;
    move_if<typename Group::Real>(landed, walker, candidate);
    waiting = waiting && !landed;
  }
  return walker;
}

template <class... Moves>
struct Warmup<BoundEnsemble<Moves...>> {
  /// The budget counts steps of each walker.
  template <class Chains>
  static Walkers<Moves...> run(const BoundEnsemble<Moves...>& bound, Chains& chains,
                               WarmupBudget& budget) {
    place(bound, chains, budget);
    chains.for_each_group_in_order([](auto& group) {
      group.point = group.scorer.walkers.back();
      group.scorer.walkers.pop_back();
    });
    Walkers<Moves...> in_step = bound.kernel;
    in_step.turn = 1;
    for (Index wanted = 128; budget.left() > 0; wanted *= 2) {
      const Index sweeps = budget.take_window(wanted);
      Window window(chains.dimension(), chains.size(), sweeps, 1024);
      chains.for_each_group([&](auto& group) {
        auto state = in_step.init(group.scorer, group.point);
        // The ring has one place fewer than there are walkers, but a sweep still meets them all.
        window.record(chains, group, state.current, [&] {
          for (Index w = 0; w < in_step.count; ++w) in_step.step(group.scorer, state, group.stream);
        });
        group.scorer.walkers = std::move(state.others);
      });
      const Disagreement disagreement = window.disagreement();
      budget.note_mixing(disagreement.autocorrelation_time);
      if (disagreement.worst < 0.3 && !budget.is_given()) break;
    }
    return bound.kernel;
  }

 private:
  template <class Chains>
  static void place(const BoundEnsemble<Moves...>& bound, Chains& chains, WarmupBudget& budget) {
    if (bound.starts.rows() > 0) return place_as_given(bound.starts, chains);
    Eigen::VectorXd sds = Scout<Chains>(chains).run(budget);
    if (budget.used() == 0) {  // nothing was scouted, and a step of 1 may be lost in rounding
      const Eigen::VectorXd start = bound.parameters->unconstrain(bound.parameters->start());
      for (Index j = 0; j < sds.size(); ++j) sds[j] += 1e-6 * std::abs(start[j]);
    }
    chains.for_each_group([&](auto& group) {
      auto& walkers = group.scorer.walkers;
      while (std::ssize(walkers) < bound.kernel.count) walkers.push_back(walker_near(group, sds));
      if (budget.is_skipped()) return;
      Eigen::MatrixXd rows(bound.kernel.count, sds.size());
      for (int i = 0; i < group.chains; ++i) {
        Index w = 0;
        for (const auto& walker : walkers) {
          for (Index j = 0; j < sds.size(); ++j) rows(w, j) = lane(walker.position[j], i);
          ++w;
        }
        check_span(rows, *bound.parameters);
      }
    });
  }

  template <class Chains>
  static void place_as_given(const Eigen::MatrixXd& starts, Chains& chains) {
    chains.for_each_group([&](auto& group) {
      for (Index w = 0; w < starts.rows(); ++w) {
        auto& walker =
            group.scorer.walkers.emplace_back(group.scorer.point_at(spans::copy_of_row(starts, w)));
        group.scorer.score(walker);
        if (all(walker.log_density > -infinity)) continue;
        fail<std::domain_error>("walker ", w + 1, " starts where the log density is not finite");
      }
    });
  }
};

}  // namespace hastings::detail
