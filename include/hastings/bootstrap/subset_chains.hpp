// Runs the shared tuner and sampler on subsets. Everything here is in free coordinates.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "hastings/adaptation/warm_up.hpp"
#include "hastings/bootstrap/recentring.hpp"
#include "hastings/bootstrap/subset_target.hpp"
#include "hastings/model/selection.hpp"
#include "hastings/run/sampler.hpp"

namespace hastings::detail {

/// The rows that make the posterior of a regression with this many parameters near Gaussian.
inline Index least_subset_rows(Index dimension) { return (std::max)(Index{1000}, 100 * dimension); }

/// The free coordinates, named for messages.
inline Parameters free_parameters(const Parameters& parameters) {
  const Eigen::VectorXd start = parameters.unconstrain(parameters.start());
  Parameters result;
  for (const Parameter& parameter : parameters) {
    const bool is_free = is_unconstrained(parameter.constraint());
    for (Index i = 0; i < free_size(parameter.constraint(), parameter.size()); ++i) {
      result.add({(is_free ? "" : "unconstrained ") + parameter.name_of(i), start[result.size()]});
    }
  }
  return result;
}

template <class Matrix>
Eigen::VectorXd mean_column(const Matrix& columns) {
  Eigen::VectorXd sum = Eigen::VectorXd::Zero(columns.rows());
  for (Index i = 0; i < columns.cols(); ++i) sum += columns.col(i) - columns.col(0);
  return columns.col(0) + sum / static_cast<double>(columns.cols());
}

template <class Matrix>
Matrix shifted(Matrix columns, const Eigen::VectorXd& by) {
  for (Index i = 0; i < columns.cols(); ++i) columns.col(i) += by;
  return columns;
}

template <class Matrix>
Matrix centred(const Matrix& columns) {
  return shifted(columns, -mean_column(columns));
}

template <class Matrix>
void append_columns(Matrix& all, const Eigen::MatrixXd& more) {
  all.conservativeResize(more.rows(), all.cols() + more.cols());
  all.rightCols(more.cols()) = more;
}

struct StepTally {
  std::int64_t transitions = 0;
  std::int64_t accepted = 0;
  NanTally nans;

  void add(const NanTally& more) {
    if (nans.count == 0) nans.first = more.first;
    nans.count += more.count;
  }
  void add(const StepTally& more) {
    transitions += more.transitions;
    accepted += more.accepted;
    add(more.nans);
  }
};

/// A stretch of all chains.
struct Stretch {
  /// One column for each draw: every chain's first, then every chain's second, and so on.
  Eigen::MatrixXd draws;
  StepTally tally;
  std::shared_ptr<const Report> report;
};

/// What warm-up on one small subset has found.
struct Pilot {
  /// One column for each chain.
  Eigen::MatrixXd positions;
  Triangular factor;
  Index steps = 0;
  /// Whether some chain is farther from the others than one mode allows.
  bool is_split = false;
};

/// Whether some chain is over 12 sds from their mean, along any axis.
template <class Matrix>
bool are_split(const Matrix& columns, const Triangular& factor) {
  Matrix whitened = centred(columns).transpose();
  factor.solve_rows(whitened);
  return whitened.cwiseAbs().maxCoeff() > 12;
}

/// A subset's peak, and proposals that suit it. Without a peak there are only the pilot's walks.
struct Aim {
  Eigen::VectorXd centre;
  Triangular factor;
  bool has_peak = false;

  [[nodiscard]] WalkAndJump proposal(double walk_scale, double jump_share) const {
    const Index d = centre.size();
    const int degrees = 2 * static_cast<int>(std::clamp(2 * d, Index{8}, Index{64}));
    return WalkAndJump({factor.scaled(walk_scale * 2.38 / std::sqrt(static_cast<double>(d))), 0,
                        StudentJump(centre, factor, degrees), has_peak ? jump_share : 0});
  }
};

template <class Model>
class SubsetChains {
  using Group = Chains<SubsetTarget<Model>, StartShape<Eigen::Dynamic>, true>;

 public:
  /// A checkpoint holds sums and no draws, so a run that began in format version 1 gets its draws
  /// back only by warming up as it did then.
  SubsetChains(const Model& model, const Plan& plan, bool is_version_1)
      : model_(model),
        plan_(plan),
        free_(free_parameters(model.parameters())),
        is_version_1_(is_version_1) {}

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] Index dimension() const { return free_.size(); }

  /// Takes the chains from the user's start to the subset's bulk. Near a Gaussian peak, Newton's
  /// method learns the shape far sooner and better than chains do, so they first get few steps.
  [[nodiscard]] Pilot warm_up(const Subset& subset, Dice& dice) const {
    // A posterior that takes longer than this to learn is far from Gaussian.
    const Index cap = warmup_cap(dimension(), plan_.chains) / 8;
    if (is_version_1_) return tuned(subset, dice, cap);
    Pilot pilot = tuned(subset, dice, cap / 16);
    if (sharpen(pilot, subset, dice) || plan_.warmup) return pilot;
    const Index spent = pilot.steps;
    pilot = tuned(subset, dice, cap);
    pilot.steps += spent;
    sharpen(pilot, subset, dice);
    return pilot;
  }

  /// Climbs the subset's density from `from`. It gives that back if it finds no peak of about that
  /// width.
  [[nodiscard]] Aim aim(const Subset& subset, const Aim& from) const {
    Model model = model_;
    const auto heights = [&](const Eigen::MatrixXd& x) { return model.heights(x, subset); };
    const auto top = climb(heights, from.centre, from.factor, 60);
    if (!top.has_arrived() || top.fit.width_error() > 3) return {from.centre, from.factor, false};
    return {top.fit.peak(), top.fit.fitted_factor(), true};
  }

  /// Of the subset's density around its peak.
  [[nodiscard]] double skewness(const Subset& subset, const Aim& aim) const {
    Model model = model_;
    const auto heights = [&](const Eigen::MatrixXd& x) { return model.heights(x, subset); };
    const auto fit = fit_quadratic(heights, aim.centre, aim.factor);
    return fit.has_peak() ? departure_from(fit, heights, plan_.seed).skewness : infinity;
  }

  /// Moves the chains on from `positions`, by `burn_in` steps and then by `draws` draws.
  template <class K>
  Stretch run(const K& kernel, const Subset& subset, Eigen::MatrixXd& positions, Index burn_in,
              Index draws, Dice& dice, Index threads) const {
    SubsetTarget<Model> target{model_, subset};
    Group chains(target, free_, plan_for(dice, threads));
    chains.for_each_group([&](auto& group) {
      group.point.position = group.load(positions);
      group.scorer.score(group.point);
    });
    KernelSampler sampler(kernel, chains);
    DrawBlock block = sampler.empty_block();
    block.reset(dimension(), 1);
    if (burn_in > 0) sampler.fill(block, burn_in, burn_in);
    block.reset(dimension(), draws);
    const std::int64_t accepted = sampler.fill(block, plan_.thin, plan_.thin);
    RunRecord record;
    sampler.conclude(record);

    Stretch result{Eigen::MatrixXd(dimension(), draws * plan_.chains),
                   {draws * plan_.thin * plan_.chains, accepted, record.nans},
                   sampler.report()};
    for (const MoveLog& log : block.logs()) {
      MoveLog::Reader reader(log);
      for (Index t = 0; t < draws; ++t) {
        reader.next();
        result.draws.middleCols(t * plan_.chains + log.first_chain(), log.chains()) =
            reader.current();
      }
    }
    positions = result.draws.rightCols(plan_.chains);
    return result;
  }

 private:
  [[nodiscard]] Pilot tuned(const Subset& subset, Dice& dice, Index cap) const {
    SubsetTarget<Model> target{model_, subset};
    Group chains(target, free_, plan_for(dice, plan_.threads));
    WarmupBudget budget(plan_.warmup, cap);
    Pilot pilot{Eigen::MatrixXd(dimension(), plan_.chains),
                tune(chains, budget, true, is_version_1_).factor};
    pilot.steps = budget.used();
    chains.for_each_group_in_order(
        [&](auto& group) { group.store(group.point.position, pilot.positions); });
    pilot.is_split = are_split(pilot.positions, pilot.factor);
    return pilot;
  }

  /// Gives the pilot the shape of the peak, and lets its chains jump there. It is left as it is
  /// unless jumps are often accepted and gather all chains, which shows that this shape is right.
  bool sharpen(Pilot& pilot, const Subset& subset, Dice& dice) const {
    Aim peak;
    as_one_task([&] {
      Model model = model_;
      const auto heights = [&](const Eigen::MatrixXd& x) { return model.heights(x, subset); };
      const auto fit = climb_and_whiten(heights, mean_column(pilot.positions), pilot.factor);
      if (fit) peak = {fit->peak(), fit->fitted_factor(), true};
    });
    if (!peak.has_peak) return false;
    Eigen::MatrixXd positions = pilot.positions;
    const Metropolis kernel(peak.proposal(1, WalkAndJump::max_jump_share));
    const Index draws = (32 * few_chains_factor(plan_.chains) - 1) / plan_.thin + 1;
    const StepTally tally = run(kernel, subset, positions, 32, draws, dice, plan_.threads).tally;
    if (2 * tally.accepted < tally.transitions || are_split(positions, peak.factor)) return false;
    pilot = {std::move(positions), peak.factor, pilot.steps};
    return true;
  }

  [[nodiscard]] Plan plan_for(Dice& dice, Index threads) const {
    Plan plan = plan_;
    plan.seed = dice.bits();
    plan.threads = threads;
    return plan;
  }

  const Model& model_;
  const Plan& plan_;
  Parameters free_;
  bool is_version_1_;
};

}  // namespace hastings::detail
