// What both tall-data kernels do around their chains: stop, recentre on all rows, and check the
// result.
//
// The shared runner hands on each draw as it is made. Here none is final until the last is in.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "hastings/bootstrap/pool.hpp"
#include "hastings/bootstrap/report.hpp"
#include "hastings/run/pace.hpp"
#include "hastings/run/supervisor.hpp"

namespace hastings::detail {

/// One try, with subsets of one size. A `Source` runs the chains: `pool(draws)` extends them to at
/// least that many draws.
template <class Source, class Model>
class Approximation {
 public:
  Approximation(Source& source, const SubsetChains<Model>& chains, Supervisor& supervisor,
                bool recentre)
      : source_(source),
        model_(chains.model()),
        parameters_(model_.parameters()),
        supervisor_(supervisor),
        options_(supervisor.options()),
        plan_(chains.plan()) {
    const auto patience =
        static_cast<double>((4000 + 400 * chains.dimension()) * few_chains_factor(plan_.chains));
    max_draws_ = options_.max_draws
                     ? plan_.max_draws
                     : static_cast<Index>(patience * std::fmax(1, plan_.min_ess / 1000));
    try {
      make_draws(plan_.draws.value_or((std::min)(max_draws_, source_.first_draws())));
      run_until_mixed();
      check_on_all_rows(recentre);
      is_checked_ = true;
      // Recentring has changed each R-hat and ESS a little.
      if (is_mixed_ && recentre && !plan_.draws) run_until_mixed();
    } catch (const Stopped&) {
      if (draws_ == 0) throw;
      was_stopped_ = true;
      if (!is_checked_) report_.check = {.passes = report_.check.passes};
    }
    report_.rows = model_.rows();
    report_.rows_read = model_.rows_read();
  }

  [[nodiscard]] bool needs_larger_subsets() const {
    const FullDataCheck& check = report_.check;
    if (was_stopped_ || check.skewness > FullDataCheck::max_skewness) return false;
    if (!is_mixed_) return !plan_.draws && !options_.max_draws;
    return !(check.width_error < 1.12) || check.tail_error > FullDataCheck::max_tail_error;
  }

  Fit finish() {
    source_.describe(report_);
    describe_chains();
    list_failures();
    Eigen::MatrixXd draws = placed_draws();
    feed_sinks(draws);
    if (!options_.keep_draws) report_.raw_draws.resize(0, parameters_.size());

    const StepTally& tally = pool_.tally;
    RunRecord record{parameters_,       plan_.seed,     plan_.min_ess, source_.pilot().steps,
                     tally.transitions, tally.accepted, tally.nans,    was_stopped_};
    if (tally.nans.count > 0) {
      record.nans.first.resize(parameters_.size());
      parameters_.constrain(tally.nans.first, record.nans.first);
    }
    Fit fit(std::move(record), quantities(draws, options_.keep_draws));
    if (!plan_.draws && !was_stopped_ && !fit.converged()) {
      std::string text = "hastings: the approximation from subsets has not converged.";
      for (const std::string& warning : fit.warnings()) text += " " + warning;
      supervisor_.warn(text);
    }
    return fit;
  }

 private:
  static constexpr Index max_passes = 8;
  // Chains of one bag are short, and R-hat is about 1.07 where the pooled draws suffice.
  static constexpr double rhat_within_limit = 1.2;

  /// In stretches that double, so that a run that is stopped has most of its draws.
  void make_draws(Index goal) {
    Progress& progress = supervisor_.progress();
    progress.phase = Progress::Phase::sampling;
    while (draws_ < goal) {
      const double began = supervisor_.seconds();
      const Index before = draws_;
      const Index wanted = (std::min)(goal, (std::max)(2 * draws_, source_.first_draws()));
      pool_ = source_.pool(wanted);
      draws_ = plan_.draws ? wanted : (std::min)(max_draws_, pool_.raw.cols() / plan_.chains);
      pace_.note_stretch(draws_ - before, supervisor_.seconds() - began);
      progress.draws = draws_;
      progress.acceptance_rate =
          static_cast<double>(pool_.tally.accepted) / static_cast<double>(pool_.tally.transitions);
      pace_.estimate(progress, goal);
    }
  }

  void run_until_mixed() {
    for (;;) {
      const double growth = growth_needed();
      is_mixed_ = growth == 1;
      if (is_mixed_ || plan_.draws || draws_ == max_draws_ || growth == infinity) return;
      if (growth > 2 && !is_on_track()) return;
      make_draws(
          (std::min)(max_draws_, static_cast<Index>(growth * static_cast<double>(draws_)) + 1));
    }
  }

  /// How many times longer the run should be: 1 if it will do, and infinity if no length would.
  [[nodiscard]] double growth_needed() {
    double growth = pool_.rhat_within < rhat_within_limit ? 1 : 2;
    bool is_hopeless = source_.pilot().is_split || !(pool_.rhat_within < 2);
    double& least_ess = supervisor_.progress().ess = not_a_number;
    for (const SummaryRow& row : quantities(placed_draws(), true).summary()) {
      least_ess = std::fmin(least_ess, row.ess_bulk);
      if (meets_stopping_rule(row, plan_.min_ess)) continue;
      const double for_rhat = (row.rhat - 1) / (rhat_limit - 1);
      const double for_ess = plan_.min_ess / std::fmin(row.ess_bulk, defined_tail_ess(row));
      growth = std::fmax(growth,
                         std::clamp(1.2 * std::fmax(1, std::fmax(for_rhat, for_ess)), 1.25, 4.0));
      is_hopeless = is_hopeless || !(row.rhat < 1.5);
    }
    pace_.note_ess(least_ess, draws_);
    return growth > 1 && is_hopeless ? infinity : growth;
  }

  [[nodiscard]] auto full_pass() {
    return [this](const Eigen::MatrixXd& points) {
      ++report_.check.passes;
      return model_.heights(points, plan_.threads);
    };
  }

  /// Spends a pass or a few, so as not to spend a long run on chains whose width is far off.
  bool is_on_track() {
    const std::optional<Triangular> factor = factor_of(pool_.as_wide_as_posterior());
    if (!factor) return false;
    // Where subsets are skewed, the centre may be far from the peak, at which the check is made.
    // Runs of version 1 didn't look for it, and have to come to the same draws.
    const bool climbs = !source_.is_promising() && supervisor_.first_version() > 1;
    const auto fit = climb(full_pass(), pool_.centre, *factor, climbs ? max_passes : 1).fit;
    return fit.has_peak() && fit.width_error() < 1.5;
  }

  void check_on_all_rows(bool recentre) {
    const std::optional<Triangular> factor = factor_of(pool_.as_wide_as_posterior());
    if (!factor) return;
    FullDataCheck& check = report_.check;
    const auto heights = full_pass();
    const auto top = climb(heights, pool_.centre, *factor, recentre ? max_passes : 1);
    const auto& fit = top.fit;
    if (!fit.has_peak()) return;
    check.width_error = fit.width_error();
    check.centre_error = fit.distance() * (recentre && top.has_arrived() ? 0.1 : 1);
    Eigen::VectorXd centre = top.has_arrived() ? fit.peak() : fit.origin;
    Triangular width = fit.fitted_factor();
    // With axes of the wrong length, a Gaussian would seem to depart from the model too.
    if (top.has_arrived() && check.width_error <= FullDataCheck::max_width_error) {
      Departure departure = departure_from(fit, heights, plan_.seed);
      // Skew of this size between every pair of axes would move the mean by 0.03 sd.
      const auto d = static_cast<double>(centre.size());
      // A width that is off by more than the draws' noise may be off across the axes too.
      const bool is_misshapen = departure.tail_error > 1.08 || check.width_error > 1.07;
      if (d > 1 && (d * departure.skewness > 0.06 || is_misshapen)) {
        look_across_axes(fit, heights, departure);
      }
      check.skewness = departure.skewness;
      check.tail_error = departure.tail_error;
      centre = fit.at(fit.step() + departure.to_mean);
      if (departure.shape) width = *factor * *departure.shape;
    }
    if (!recentre) return;
    placement_.emplace(centre);
    if (!pool_.posterior_spread) placement_->stretch = width * factor->inverse();
  }

  [[nodiscard]] Eigen::MatrixXd natural(const Eigen::MatrixXd& columns,
                                        const Placement& placement) const {
    return natural_draws(parameters_, columns, placement, plan_.chains, draws_);
  }

  [[nodiscard]] Eigen::MatrixXd placed_draws() const {
    return natural(pool_.spread, placement_.value_or(Placement(pool_.centre)));
  }

  [[nodiscard]] Quantities quantities(const Eigen::MatrixXd& draws, bool keep) const {
    const auto store = keep ? store_of(draws, plan_.chains)
                            : std::make_shared<DrawStore>(plan_.chains, parameters_.size());
    Quantities result(parameters_, store, plan_.thin, std::make_shared<BootstrapReport>(report_));
    for (const Derived& derived : options_.derived) result.derive(derived);
    return result;
  }

  void describe_chains() {
    const Placement in_place(Eigen::VectorXd::Zero(pool_.centre.size()));
    report_.raw_draws = by_chain(natural(pool_.raw, in_place), plan_.chains);
    const auto rescaled = natural(pool_.spread, Placement(pool_.centre));
    report_.rescaled_mean = mean_column(rescaled);
    report_.rescaled_sd = mean_products(centred(rescaled).transpose(), false).col(0).cwiseSqrt();
  }

  void list_failures() {
    if (is_checked_) {
      report_.failures = failures_of(report_.check);
    } else {
      report_.failures.emplace_back(
          "The run was stopped before its draws were checked and recentred on all rows, so their "
          "centre may be many sds off.");
    }
    const Index least = 10 * least_subset_rows(pool_.centre.size());
    if (report_.rows < least) {
      report_.failures.push_back(message("Subsets need at least ", least, " rows, and there are ",
                                         report_.rows, ". Name no kernel, to sample exactly."));
    }
    if (source_.pilot().is_split) {
      report_.failures.emplace_back(
          "Warm-up left the chains in different modes, which subsets can't weigh.");
    }
    if (!(pool_.rhat_within < rhat_within_limit)) {
      report_.failures.emplace_back("The chains of some bag have not mixed.");
    }
  }

  /// No draw's density on all rows is known, so sinks get NaN for it.
  void feed_sinks(const Eigen::MatrixXd& draws) const {
    const auto sinks = supervisor_.sinks();
    for (const AnySink& sink : sinks) {
      sink.begin(
          {parameters_, plan_.chains, source_.pilot().steps, plan_.draws, plan_.thin, plan_.seed});
    }
    for (Index i = 0; i < draws.cols(); ++i) {
      const Draw draw{
          i % plan_.chains, i / plan_.chains, not_a_number, {&draws(0, i), draws.rows()}};
      for (const AnySink& sink : sinks) sink(draw);
    }
    for (const AnySink& sink : sinks) sink.end();
  }

  Source& source_;
  Model model_;
  const Parameters& parameters_;
  Supervisor& supervisor_;
  const Options& options_;
  const Plan& plan_;
  Index max_draws_ = 0;
  Index draws_ = 0;
  Pool pool_;
  Pace pace_;
  bool is_mixed_ = false;
  bool is_checked_ = false;
  bool was_stopped_ = false;
  std::optional<Placement> placement_;
  BootstrapReport report_;
};

}  // namespace hastings::detail
