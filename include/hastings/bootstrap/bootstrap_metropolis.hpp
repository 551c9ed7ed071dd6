// Bootstrap Metropolis-Hastings: its settings, and how those left unset are chosen.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "hastings/bootstrap/subset_kernel.hpp"
#include "hastings/bootstrap/subset_method.hpp"

namespace hastings {

/// An approximate kernel for `Rows`, whose steps each read k fresh subsets of m of the n rows.
/// Its chains are sqrt(n / m) times too wide, so the fit holds them rescaled and recentred.
struct BootstrapMetropolis {
  /// k. Unset: at least 5, and enough that the noise rejects few proposals.
  std::optional<Amount> subsets = {};
  /// m. Unset: 1000 rows, or 100 per parameter, and more if the check on all rows asks for it.
  std::optional<Amount> subset_size = {};
  /// Whether a row may come twice in one subset.
  bool with_replacement = true;
  /// Blocks of this many consecutive rows are what is drawn, and what `subset_size` counts.
  Amount block_size = 1;
  /// Subtracts half the variance of the estimated log ratio. Without it the chains are too wide.
  bool penalty = true;
  /// Raises the prior to the power m / n, as the likelihood is. Otherwise it counts n / m times.
  bool temper_prior = true;
  /// If false, the draws are only rescaled, and one full pass tells how far off they are.
  bool recentre = true;

  void persist(Archive& archive) const {
    archive.expect("kernel", "BootstrapMetropolis");
    archive.expect("subsets", double{subsets.value_or(0)});
    archive.expect("subset_size", double{subset_size.value_or(0)});
    archive.expect("block_size", double{block_size});
    archive.expect("switches", std::array{with_replacement, penalty, temper_prior, recentre});
  }
};

namespace detail {

template <class Model>
class FreshSubsets {
 public:
  FreshSubsets(const SubsetChains<Model>& chains, const BootstrapMetropolis& settings,
               int enlargements)
      : chains_(chains),
        settings_(settings),
        dice_(chains.plan().seed, enlargements),
        kernel_{&chains.model(), design_for(enlargements), {}, settings.penalty} {
    const Index m = kernel_.design.size;
    prior_.prior_power = settings.temper_prior ? share() : 1;
    pilot_ = chains.warm_up(fixed_subset(2 * m), dice_);
    positions_ = pilot_.positions;
    // The pilot's peak is off by most of an sd in every coordinate, too much for jumps.
    const Subset larger = fixed_subset((16 + 4 * chains.dimension()) * m);
    as_one_task([&] {
      const Aim aim = chains.aim(larger, {mean_column(positions_), pilot_.factor});
      suit_noise(aim);
      // A count of 5 events has this skewness. With fewer in a subset, chains are slow and wide.
      is_promising_ = aim.has_peak && chains.skewness(larger, aim) < 0.45;
    });
  }

  [[nodiscard]] const Pilot& pilot() const { return pilot_; }
  [[nodiscard]] bool is_promising() const { return is_promising_; }
  [[nodiscard]] Index first_draws() const {
    return (is_promising_ ? 1000 : 200) * few_chains_factor(positions_.cols());
  }

  /// Beyond this, steps would cost about as much as exact ones.
  [[nodiscard]] bool can_enlarge() const {
    const SubsetDesign& design = kernel_.design;
    return !settings_.subset_size &&
           2 * enlargement * design.size * (std::min)(design.count, Index{10}) <=
               design.units.count();
  }

  Pool pool(Index draws) {
    const Index factor = few_chains_factor(positions_.cols());
    const Index more = (std::max)(draws, 64 * factor) - raw_.cols() / positions_.cols();
    if (more > 0) {
      const Index burn_in = raw_.cols() == 0 ? 50 : 0;
      const Stretch stretch =
          chains_.run(kernel_, prior_, positions_, burn_in, more, dice_, chains_.plan().threads);
      append_columns(raw_, stretch.draws);
      tally_.add(stretch.tally);
      tally_.add(static_cast<const LikelihoodNans&>(*stretch.report).tally);
    }
    return {.raw = raw_,
            .centre = mean_column(raw_),
            .spread = std::sqrt(share()) * centred(raw_),
            .tally = tally_};
  }

  void describe(BootstrapReport& report) const {
    const SubsetDesign& design = kernel_.design;
    report.subsets = design.count;
    report.subset_size = design.size;
    report.method = "bootstrap Metropolis-Hastings on " +
                    sizes_text(design.count, "subset", design.size, design.units) + " per step";
  }

 private:
  static constexpr Index least_subsets = 5;

  [[nodiscard]] SubsetDesign design_for(int enlargements) const {
    const Units units = checked_units(chains_.model().rows(), settings_.block_size);
    if (units.count() < 2) fail("BootstrapMetropolis needs at least 2 rows or blocks, and has 1");
    // The penalty takes the noise for Gaussian, which it is only over some dozens of units.
    const Index wanted =
        (std::max)(least_subset_rows(chains_.dimension()) / units.block_size, Index{30});
    const Index chosen = (std::max)(Index{2}, (std::min)(wanted, units.count() / 4));
    const double size = settings_.subset_size.value_or(enlarged(chosen, enlargements));
    const double count = settings_.subsets.value_or(least_subsets);
    return {units, checked_whole("subset_size", size, 2, units.count()),
            checked_whole("subsets", count, 1, Index{1} << 30), settings_.with_replacement};
  }

  [[nodiscard]] double share() const {
    return static_cast<double>(kernel_.design.size) /
           static_cast<double>(kernel_.design.units.count());
  }

  /// One subset whose density has the width of the chains' target.
  Subset fixed_subset(Index wanted) {
    const SubsetDesign& design = kernel_.design;
    const Index size = (std::min)(wanted, design.units.count());
    return {draw_bag(design.units, size, dice_),
            static_cast<double>(design.size) / static_cast<double>(size), prior_.prior_power,
            dice_.uniform()};
  }

  /// The variance that one subset gives a step of one sd in every coordinate. That is the number
  /// of coordinates under a right model, and more under a wrong one or with blocks of like rows.
  double noise_of_one_subset(const Aim& aim) {
    const Index d = chains_.dimension();
    using Real = typename Model::Scalar;
    Stream<Real> stream(dice_.bits(), 0, lane_count, d);
    Vector<Real> from(d);
    Vector<Real> to(d);
    for (Index j = 0; j < d; ++j) from[j] = aim.centre[j];
    aim.factor.affine(from, 1.0, stream.normals(d), to);
    RatioEstimator<Model> estimator(chains_.model(), kernel_.design);
    const Real variance = estimator(from, to, Dice(dice_.bits(), 0)).variance;
    const double mean = variance.array().mean() * static_cast<double>(kernel_.design.count);
    return std::isfinite(mean) ? mean : static_cast<double>(d);
  }

  /// A jump, from one draw to another, has twice that variance. About 2 is what it can bear.
  void suit_noise(const Aim& aim) {
    const auto d = static_cast<double>(chains_.dimension());
    const double noise = noise_of_one_subset(aim);
    if (!settings_.subsets) {
      kernel_.design.count =
          static_cast<Index>(std::clamp(noise, double{least_subsets}, 20 + 4 * d));
    }
    const double left = noise / static_cast<double>(kernel_.design.count);
    kernel_.proposal = aim.proposal(std::fmin(1, std::sqrt(d / left / 2)),
                                    left < 3 ? WalkAndJump::max_jump_share : 0.1);
  }

  const SubsetChains<Model>& chains_;
  BootstrapMetropolis settings_;
  Dice dice_;
  SubsetKernel<Model> kernel_;
  Subset prior_;
  Pilot pilot_;
  bool is_promising_ = false;
  Eigen::MatrixXd positions_;
  Eigen::MatrixXd raw_;
  StepTally tally_;
};

template <>
struct Method<BootstrapMetropolis> : MethodOnSubsets<FreshSubsets> {};

}  // namespace detail
}  // namespace hastings
