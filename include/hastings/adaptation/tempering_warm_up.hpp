// Warm-up of a ladder. Each round tunes every rung's kernel with no swaps, so that a step learns
// the shape of one mode and not the distance to the next. Then it scans, and respaces the rungs.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "hastings/adaptation/composite_warm_up.hpp"
#include "hastings/adaptation/ladder_spacing.hpp"
#include "hastings/kernels/tempering.hpp"

namespace hastings::detail {

template <class K>
struct BoundTempering {
  static constexpr bool vectorised = WorksOnLanes<K>;

  Bound<K> bound;
  std::vector<double> given_ladder;
  const Parameters* parameters;

  void persist(Archive& archive) {
    archive.expect("kernel", "Tempering");
    archive.expect("ladder", given_ladder);
    archive(bound);
  }
};

template <class K, class Chains>
class TemperingWarmup {
 public:
  TemperingWarmup(const BoundTempering<K>& tempering, Chains& chains, WarmupBudget& budget)
      : tempering_(tempering), chains_(chains), budget_(budget) {}

  Ladder<K> run() {
    build_first_ladder();
    const Index first = first_window_length(chains_);
    for (Index round = 1, wanted = first; budget_.left() > 0; ++round, wanted += wanted / 2) {
      const bool is_searching =
          tune_rungs((std::min)({wanted, 6 * first, (budget_.left() + 1) / 2}));
      const Index least = 16 * std::ssize(ladder_.betas);  // a state needs time to cross them
      const auto [report, disagreement] = scan(budget_.take_window((std::max)(wanted, least)));
      check_prior();
      budget_.note_mixing(disagreement.autocorrelation_time);
      const bool is_spaced = is_ladder_given() || report.rejection_rates.maxCoeff() < 0.6;
      const bool is_done = round >= min_rounds && !is_searching && is_spaced &&
                           disagreement.is_settled() && report.round_trips.mean() >= 10;
      if (budget_.left() == 0 || (is_done && !budget_.is_given())) break;
      if (!is_ladder_given()) move_rungs_to(respaced(ladder_.betas, report.rejection_rates));
    }
    return std::move(ladder_);
  }

 private:
  // Chains that agree early may all be in one mode, with the others not found yet.
  static constexpr Index min_rounds = 5;

  [[nodiscard]] bool is_ladder_given() const { return !tempering_.given_ladder.empty(); }

  /// Runs `task` with every chain at one rung.
  template <class Task>
  void at_rung(std::size_t k, const Task& task) {
    chains_.for_each_group_in_order([&](auto& group) {
      group.scorer.set_beta(ladder_.betas[k]);
      group.point = group.scorer.rungs[k];
      group.point.temper(ladder_.betas[k]);
    });
    task();
    chains_.for_each_group_in_order([&](auto& group) { group.scorer.rungs[k] = group.point; });
  }

  /// Scouts the two ends, and gives the rungs between the sds that Gaussians would have.
  void build_first_ladder() {
    const double hottest = is_ladder_given() ? tempering_.given_ladder[0] : 0;
    ladder_.given = tempering_.given_ladder;
    ladder_.betas = {hottest, 1};
    ladder_.steps_per_scan = std::clamp<Index>((chains_.dimension() + 1) / 2, 1, 16);
    chains_.for_each_group_in_order([](auto& group) { group.scorer.rungs.assign(2, group.point); });
    Eigen::VectorXd sds[2];
    Eigen::MatrixXd heights(1, chains_.size());
    double medians[2];
    for (std::size_t k = 0; k < 2; ++k) {
      at_rung(k, [&] { sds[k] = scout_for(tempering_.bound, chains_, budget_); });
      chains_.for_each_group_in_order(
          [&](auto& group) { group.store(&group.point.log_likelihood, heights); });
      medians[k] = median(spans::copy_of_row(heights, 0));
    }
    check_prior();

    double narrowing = 0;
    for (Index j = 0; j < sds[0].size(); ++j) {
      narrowing = (std::max)(narrowing, sds[0][j] / sds[1][j]);
    }
    const double gap = medians[1] - medians[0];
    const double deficit = gap < infinity ? gap : square(narrowing);
    ladder_.betas =
        is_ladder_given() ? tempering_.given_ladder : first_ladder(deficit, chains_.dimension());
    Eigen::VectorXd between(sds[0].size());
    for (const double beta : ladder_.betas) {
      for (Index j = 0; j < between.size(); ++j) {
        between[j] = 1 / std::sqrt((1 - beta) / square(sds[0][j]) + beta / square(sds[1][j]));
      }
      begin_learning(ladder_.kernels.emplace_back(tempering_.bound.kernel), between,
                     chains_.size());
    }
    chains_.for_each_group_in_order([&](auto& group) {
      const auto coldest = group.scorer.rungs.back();
      group.scorer.rungs.resize(ladder_.betas.size(), coldest);
    });
  }

  bool tune_rungs(Index steps) {
    budget_.spend(steps);
    bool is_searching = false;
    for (std::size_t k = 0; k < ladder_.betas.size(); ++k) {
      at_rung(k, [&] {
        const bool still = learn_from_window(ladder_.kernels[k], chains_, steps).is_searching;
        is_searching = is_searching || (still && ladder_.betas[k] == 1);
      });
    }
    return is_searching;
  }

  std::pair<TemperingReport, Disagreement> scan(Index scans) {
    Window window(chains_.dimension(), chains_.size(), scans, 1024);
    std::vector<std::function<void(TemperingReport&)>> additions(
        static_cast<std::size_t>(chains_.group_count()));
    chains_.for_each_group([&](auto& group) {
      auto state = ladder_.init(group.scorer, group.point);
      window.record(chains_, group, state.current,
                    [&] { ladder_.step(group.scorer, state, group.stream); });
      for (std::size_t k = 0; k < state.rungs.size(); ++k) {
        group.scorer.rungs[k] = state.rungs[k].current;
      }
      additions[static_cast<std::size_t>(group.number)] =
          [state = std::move(state)](TemperingReport& report) { report.add(state); };
    });
    TemperingReport report = ladder_.report();
    for (const auto& add : additions) add(report);  // in order, whatever the threads did
    return {std::move(report), window.disagreement()};
  }

  /// Each new rung takes its kernel and its points from the nearest old one.
  void move_rungs_to(const std::vector<double>& betas) {
    const auto picked = [&]<class Item>(const std::vector<Item>& old) {
      std::vector<Item> result;
      result.reserve(betas.size());
      for (const double beta : betas) result.push_back(old[nearest_rung(ladder_.betas, beta)]);
      return result;
    };
    ladder_.kernels = picked(ladder_.kernels);
    chains_.for_each_group_in_order(
        [&](auto& group) { group.scorer.rungs = picked(group.scorer.rungs); });
    ladder_.betas = betas;
  }

  /// Under an improper prior the first rung runs off to the limits of a double.
  void check_prior() {
    const Parameters& parameters = *tempering_.parameters;
    Eigen::MatrixXd values(parameters.size(), chains_.size());
    chains_.for_each_group_in_order(
        [&](auto& group) { group.store(group.scorer.rungs[0].natural(), values); });
    Index j = 0;
    for (const Parameter& parameter : parameters) {
      const auto& [kind, lower, upper] = parameter.constraint();
      for (Index i = 0; i < parameter.size(); ++i, ++j) {
        const Eigen::VectorXd row = spans::copy_of_row(values, j);
        const auto [least, greatest] = spans::range(spans::all(row));
        if (least < -1e100 || greatest > 1e100) {
          fail<std::domain_error>(
              "Tempering needs a proper prior, but under the prior alone ", parameter.name_of(i),
              " ran off beyond 1e100. If the prior is proper but that vague, narrow it");
        }
        const double gap = (std::min)(least - lower, upper - greatest);
        const double bound = least - lower == gap ? lower : upper;
        if (gap < 1e-250 || (gap < infinity && gap < 1e-14 * std::abs(bound))) {
          ladder_.is_prior_clipped = true;
        }
      }
    }
  }

  const BoundTempering<K>& tempering_;
  Chains& chains_;
  WarmupBudget& budget_;
  Ladder<K> ladder_;
};

template <class K>
struct Warmup<BoundTempering<K>> {
  template <class Chains>
  static Ladder<K> run(const BoundTempering<K>& tempering, Chains& chains, WarmupBudget& budget) {
    return TemperingWarmup<K, Chains>(tempering, chains, budget).run();
  }
};

}  // namespace hastings::detail
