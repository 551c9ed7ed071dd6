// Bag-of-little-bootstraps Metropolis-Hastings: ordinary chains on a few small, heavy bags.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "hastings/bootstrap/subset_method.hpp"

namespace hastings {

/// How the b rows of a bag stand for all n.
enum class BagWeights {
  /// Each counts n / b times, which gives the posterior's width.
  equal,
  /// Counts are drawn again and again, which adds the sampling variance to the posterior's. So
  /// intervals hold under a wrong model too, and are sqrt(2) times too wide under a right one.
  multinomial
};

/// An approximate kernel for `Rows`, which samples each of s bags of b = n^exponent weighted rows.
/// The bags' draws are shifted to one centre, pooled, and recentred on all rows.
struct LittleBootstraps {
  /// s.
  Amount bags = 10;
  /// Unset: 0.7, with at least 2000 rows or 200 per parameter, and more if the check on all rows
  /// asks for it.
  std::optional<double> exponent = {};
  BagWeights weights = BagWeights::equal;
  /// Blocks of this many consecutive rows are what is drawn, and what n and b count.
  Amount block_size = 1;
  /// If false, the draws stay at the mean of the bags, and one full pass tells how far off that is.
  bool recentre = true;

  void persist(Archive& archive) const {
    archive.expect("kernel", "LittleBootstraps");
    archive.expect("bags", double{bags});
    archive.expect("exponent", exponent);
    archive.expect("weights", weights);
    archive.expect("block_size", double{block_size});
    archive.expect("recentre", recentre ? "true" : "false");
  }
};

namespace detail {

template <class Model>
class Bags {
 public:
  Bags(const SubsetChains<Model>& chains, const LittleBootstraps& settings, int enlargements)
      : chains_(chains),
        settings_(settings),
        units_(checked_units(chains.model().rows(), settings.block_size)),
        size_(units_.count_to_the(settings.exponent.value_or(0.7))),
        chain_count_(chains.plan().chains) {
    const Index count = checked_whole("bags", double{settings.bags}, 1, 1'000'000);
    const Index least =
        (std::max)(2 * least_subset_rows(chains.dimension()) / units_.block_size, Index{60});
    if (!settings.exponent) {
      size_ = enlarged((std::max)(size_, (std::min)(least, units_.count() / 4)), enlargements);
    }
    // Every bag has about the same shape, so one smaller bag learns it for all.
    Dice dice(chains.plan().seed, enlargements);
    const Index pilot_size = (std::max)(enlarged(least, enlargements), size_ / 16);
    pilot_ = chains.warm_up(subset_of((std::min)(size_, pilot_size), dice.bits()), dice);
    for (Index i = 0; i < count; ++i) {
      bags_.push_back({dice.bits(),
                       Dice(dice.bits(), 0),
                       pilot_.positions,
                       {mean_column(pilot_.positions), pilot_.factor}});
    }
  }

  [[nodiscard]] const Pilot& pilot() const { return pilot_; }
  /// Bags are cheap enough to be judged by their result.
  [[nodiscard]] bool is_promising() const { return true; }
  [[nodiscard]] Index first_draws() const {
    return (is_multinomial() ? 2400 : 400) * few_chains_factor(chain_count_);
  }
  [[nodiscard]] bool can_enlarge() const {
    return !settings_.exponent && 5 * enlargement * size_ <= units_.count();
  }

  /// Each pooled chain is a stretch from the first bag, then one from the second, and so on.
  Pool pool(Index draws) {
    const Index count = std::ssize(bags_);
    const Index each = (std::max)((draws - 1) / count + 1, 32 * few_chains_factor(chain_count_));
    Threads(chains_.plan().threads).for_each(count, [&](Index i) {
      extend(bags_[static_cast<std::size_t>(i)], each);
    });

    Pool pool;
    if (is_multinomial()) pool.posterior_spread.emplace();
    for (const Bag& bag : bags_) {
      append_columns(pool.raw, bag.draws);
      append_columns(pool.spread, centred(bag.draws));
      if (is_multinomial()) append_columns(*pool.posterior_spread, bag.within_replicates);
      pool.rhat_within = (std::max)(pool.rhat_within, bag.rhat);
      pool.tally.add(bag.tally);
    }
    pool.centre = mean_column(pool.raw);
    return pool;
  }

  void describe(BootstrapReport& report) const {
    report.subsets = std::ssize(bags_);
    report.subset_size = size_;
    report.method = "little bootstraps on " + sizes_text(report.subsets, "bag", size_, units_) +
                    (is_multinomial() ? ", widened by multinomial weights" : "");
  }

 private:
  /// Its rows are drawn again from the key when needed, so only one bag per thread is in memory.
  struct Bag {
    std::uint64_t key;
    Dice dice;
    Eigen::MatrixXd positions;
    Aim aim;
    Eigen::MatrixXd draws = {};
    Eigen::MatrixXd within_replicates = {};
    StepTally tally = {};
    double rhat = 1;
  };

  [[nodiscard]] bool is_multinomial() const { return settings_.weights == BagWeights::multinomial; }

  [[nodiscard]] Subset subset_of(Index size, std::uint64_t key) const {
    Dice dice(key, 0);
    return {draw_bag(units_, size, dice),
            static_cast<double>(units_.count()) / static_cast<double>(size), 1, dice.uniform()};
  }

  void extend(Bag& bag, Index draws) const {
    const Index more = draws - bag.draws.cols() / chain_count_;
    if (more <= 0) return;
    Subset subset = subset_of(size_, bag.key);
    const bool is_new = bag.draws.cols() == 0;
    if (is_new) move_to(bag, chains_.aim(subset, bag.aim));
    if (is_multinomial()) {
      add_replicates(bag, subset, more);
    } else {
      run(bag, subset, is_new ? 16 : 0, more);
    }

    const Eigen::MatrixXd rows =
        by_chain(is_multinomial() ? bag.within_replicates : bag.draws, chain_count_);
    bag.rhat = 1;
    for (Index j = 0; j < rows.cols(); ++j) {
      const Eigen::MatrixXd chains =
          Eigen::MatrixXd::Map(&rows(0, j), rows.rows() / chain_count_, chain_count_);
      const double value = rhat(chains);
      bag.rhat = std::isnan(value) ? infinity : (std::max)(bag.rhat, value);
    }
  }

  /// The width depends on the number of replicates more than on their length, so they are short.
  void add_replicates(Bag& bag, Subset& subset, Index draws) const {
    const Multinomial multinomial(units_.count(), size_);
    const Index length = 4 * few_chains_factor(chain_count_);
    // Centring a replicate on its own mean takes about this much of its variance.
    const double lost = 3 / static_cast<double>(length * chain_count_);
    const Aim first = bag.aim;
    subset.weight = 1;
    for (Index made = 0; made < draws; made += length) {
      multinomial(bag.dice, subset.counts);
      subset.id = bag.dice.uniform();
      move_to(bag, chains_.aim(subset, first));
      const Eigen::MatrixXd fresh = run(bag, subset, 4, length);
      append_columns(bag.within_replicates, centred(fresh) / std::sqrt(1 - lost));
    }
  }

  /// The chains keep their places around the peak, so they need next to no burn-in.
  static void move_to(Bag& bag, const Aim& aim) {
    bag.positions = shifted(bag.positions, aim.centre - bag.aim.centre);
    bag.aim = aim;
  }

  Eigen::MatrixXd run(Bag& bag, const Subset& subset, Index burn_in, Index draws) const {
    const Metropolis kernel(bag.aim.proposal(1, WalkAndJump::max_jump_share));
    Stretch stretch = chains_.run(kernel, subset, bag.positions, burn_in, draws, bag.dice, 1);
    append_columns(bag.draws, stretch.draws);
    bag.tally.add(stretch.tally);
    return std::move(stretch.draws);
  }

  const SubsetChains<Model>& chains_;
  LittleBootstraps settings_;
  Units units_;
  Index size_;
  Index chain_count_;
  Pilot pilot_;
  std::vector<Bag> bags_;
};

template <>
struct Method<LittleBootstraps> : MethodOnSubsets<Bags> {};

}  // namespace detail
}  // namespace hastings
