// What both tall-data kernels do around their chains: stop, recentre on all rows, check the result,
// and try larger subsets if those might pass.
//
// The shared runner hands on each draw as it is made. Here none is final until the last is in.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "hastings/bootstrap/pool.hpp"
#include "hastings/bootstrap/report.hpp"
#include "hastings/run/method.hpp"

namespace hastings::detail {

/// One try, with subsets of one size. A `Source` runs the chains: `pool(draws)` extends them to at
/// least that many draws.
template <class Source, class Model>
class Approximation {
 public:
  Approximation(Source& source, const SubsetChains<Model>& chains, const Options& options,
                bool recentre)
      : source_(source),
        model_(chains.model()),
        parameters_(model_.parameters()),
        options_(options),
        plan_(chains.plan()) {
    const auto patience =
        static_cast<double>((4000 + 400 * chains.dimension()) * few_chains_factor(plan_.chains));
    max_draws_ = options.max_draws
                     ? plan_.max_draws
                     : static_cast<Index>(patience * std::fmax(1, plan_.min_ess / 1000));
    draws_ = plan_.draws.value_or((std::min)(max_draws_, source_.first_draws()));
    run_until_mixed();
    check_on_all_rows(recentre);
    if (is_mixed_ && recentre) run_until_mixed();  // that changed each R-hat and ESS a little
    report_.rows = model_.rows();
    report_.rows_read = model_.rows_read();
  }

  [[nodiscard]] bool needs_larger_subsets() const {
    const FullDataCheck& check = report_.check;
    if (check.skewness > FullDataCheck::max_skewness) return false;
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
                     tally.transitions, tally.accepted, tally.nans};
    if (tally.nans.count > 0) {
      record.nans.first.resize(parameters_.size());
      parameters_.constrain(tally.nans.first, record.nans.first);
    }
    Fit fit(std::move(record), quantities(draws, options_.keep_draws));
    if (!plan_.draws && !fit.converged()) {
      std::string text = "hastings: the approximation from subsets has not converged.";
      for (const std::string& warning : fit.warnings()) text += " " + warning;
      std::fputs(wrapped_text(text).c_str(), stderr);
    }
    return fit;
  }

 private:
  static constexpr Index max_passes = 8;
  // Chains of one bag are short, and R-hat is about 1.07 where the pooled draws suffice.
  static constexpr double rhat_within_limit = 1.2;

  void run_until_mixed() {
    for (;;) {
      pool_ = source_.pool(draws_);
      if (!plan_.draws) draws_ = (std::min)(max_draws_, pool_.raw.cols() / plan_.chains);
      const double growth = growth_needed();
      is_mixed_ = growth == 1;
      if (is_mixed_ || plan_.draws || draws_ == max_draws_ || growth == infinity) return;
      if (growth > 2 && !is_on_track()) return;
      draws_ = (std::min)(max_draws_, static_cast<Index>(growth * static_cast<double>(draws_)) + 1);
    }
  }

  /// How many times longer the run should be: 1 if it will do, and infinity if no length would.
  [[nodiscard]] double growth_needed() const {
    double growth = pool_.rhat_within < rhat_within_limit ? 1 : 2;
    bool is_hopeless = source_.pilot().is_split() || !(pool_.rhat_within < 2);
    for (const SummaryRow& row : quantities(placed_draws(), true).summary()) {
      if (meets_stopping_rule(row, plan_.min_ess)) continue;
      const double for_rhat = (row.rhat - 1) / (rhat_limit - 1);
      const double for_ess = plan_.min_ess / std::fmin(row.ess_bulk, defined_tail_ess(row));
      growth = std::fmax(growth,
                         std::clamp(1.2 * std::fmax(1, std::fmax(for_rhat, for_ess)), 1.25, 4.0));
      is_hopeless = is_hopeless || !(row.rhat < 1.5);
    }
    return growth > 1 && is_hopeless ? infinity : growth;
  }

  [[nodiscard]] auto full_pass() {
    return [this](const Eigen::MatrixXd& points) {
      ++report_.check.passes;
      return model_.heights(points, plan_.threads);
    };
  }

  /// Spends one pass, so as not to spend a long run on chains whose width is far off.
  bool is_on_track() {
    const std::optional<Triangular> factor = pool_.factor();
    if (!factor) return false;
    const Quadratic fit = fit_quadratic(full_pass(), pool_.centre, *factor);
    return fit.has_peak() && fit.width_error() < 1.5;
  }

  void check_on_all_rows(bool recentre) {
    const std::optional<Triangular> factor = pool_.factor();
    if (!factor) return;
    FullDataCheck& check = report_.check;
    const auto heights = full_pass();
    const Climb top = climb(heights, pool_.centre, *factor, recentre ? max_passes : 1);
    const Quadratic& fit = top.fit;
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
      if (d > 1 && d * departure.skewness > 0.06) look_across_axes(fit, heights, departure);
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
    const Eigen::MatrixXd rescaled = natural(pool_.spread, Placement(pool_.centre));
    report_.rescaled_mean = mean_column(rescaled);
    report_.rescaled_sd = mean_products(centred(rescaled).transpose(), false).col(0).cwiseSqrt();
  }

  void list_failures() {
    report_.failures = failures_of(report_.check);
    const Index least = 10 * least_subset_rows(pool_.centre.size());
    if (report_.rows < least) {
      report_.failures.push_back(message("Subsets need at least ", least, " rows, and there are ",
                                         report_.rows, ". Name no kernel, to sample exactly."));
    }
    if (source_.pilot().is_split()) {
      report_.failures.push_back(
          "Warm-up left the chains in different modes, which subsets can't weigh.");
    }
    if (!(pool_.rhat_within < rhat_within_limit)) {
      report_.failures.push_back("The chains of some bag have not mixed.");
    }
  }

  /// No draw's density on all rows is known, so sinks get NaN for it.
  void feed_sinks(const Eigen::MatrixXd& draws) const {
    for (Index i = 0; i < draws.cols(); ++i) {
      const Draw draw{
          i % plan_.chains, i / plan_.chains, not_a_number, {&draws(0, i), draws.rows()}};
      for (const AnySink& sink : options_.sinks) sink(draw);
    }
  }

  Source& source_;
  Model model_;
  const Parameters& parameters_;
  const Options& options_;
  const Plan& plan_;
  Index max_draws_ = 0;
  Index draws_ = 0;
  Pool pool_;
  bool is_mixed_ = false;
  std::optional<Placement> placement_;
  BootstrapReport report_;
};

/// Each enlargement makes subsets this many times larger.
inline constexpr Index enlargement = 4;

inline Index enlarged(Index size, int enlargements) {
  return enlargements == 0 ? size : enlarged(enlargement * size, enlargements - 1);
}

template <class Source, class Model, class Settings>
Fit approximate(const Model& model, const Settings& settings, const Options& options) {
  constexpr int max_enlargements = 3;
  const Parameters& parameters = model.parameters();
  const Plan plan(options, parameters.size(), lane_count);
  // The raw draws are held, several times over, even where the fit keeps none.
  const double bytes = 48 * static_cast<double>(plan.draws.value_or(0)) *
                       static_cast<double>(plan.chains * parameters.size());
  if (bytes > options.max_bytes) {
    fail("recentring that many draws needs ", bytes, " bytes, and max_bytes is ",
         double{options.max_bytes}, ". Ask for fewer chains or draws, or raise max_bytes");
  }
  check_derived(parameters, options.derived);
  const SubsetChains<Model> chains(model, plan);
  for (int enlargements = 0;; ++enlargements) {
    Source source(chains, settings, enlargements);
    const bool is_last =
        enlargements == max_enlargements || !source.can_enlarge() || source.pilot().is_split();
    if (!is_last && !source.is_promising()) continue;
    Approximation<Source, Model> attempt(source, chains, options, settings.recentre);
    if (is_last || !attempt.needs_larger_subsets()) return attempt.finish();
  }
}

/// The `Method` of a kernel whose chains are run by `Source<RowModel>`.
template <template <class> class Source>
struct MethodOnSubsets {
  // `run` refuses other targets, so as to say why.
  template <class T, class PointShape>
  static constexpr bool applies = true;

  template <class PointShape, class T, class Settings>
  static Fit run(T& target, const Parameters& parameters, const Settings& settings,
                 const Options& options) {
    if constexpr (is_posterior_of_rows<std::remove_const_t<T>>) {
      return approximate<Source<RowModel>>(RowModel(PointShape{}, target, parameters), settings,
                                           options);
    } else {
      static_assert(never<T>, "this kernel needs hs::Posterior{log_prior, hs::Rows{n, f}}");
    }
  }
};

/// "5 subsets of 1000 rows", or of "20 blocks of 50 rows".
inline std::string sizes_text(Index count, const char* what, Index size, const Units& units) {
  return message(count, " ", what, count == 1 ? " of " : "s of ", size,
                 units.block_size > 1 ? message(" blocks of ", units.block_size) : "", " rows");
}

}  // namespace hastings::detail
