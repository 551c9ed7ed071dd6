// The result of a run.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <memory>
#include <mutex>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hastings/math/spans.hpp"
#include "hastings/model/scorer.hpp"
#include "hastings/run/derived.hpp"

namespace hastings {

namespace detail {

/// Where each chain ended, in free coordinates, and the log density there: a column for each.
struct LastPoints {
  Eigen::MatrixXd positions;
  Eigen::MatrixXd log_densities;
};

/// What a run did, apart from its draws.
struct RunRecord {
  Parameters parameters;
  std::uint64_t seed = 0;
  double min_ess = 0;
  Index warmup = 0;
  /// After warm-up, over all chains.
  std::int64_t transitions = 0;
  std::int64_t accepted = 0;
  NanTally nans = {};
  bool was_stopped = false;
  /// Empty unless the chains ran on the target itself.
  LastPoints last_points = {};
};

}  // namespace detail

/// Draws on the natural scale, with their diagnostics. Those are computed when first asked for.
/// Copies share the draws, and threads may share a fit.
class Fit {
 public:
  Fit(detail::RunRecord record, detail::Quantities quantities)
      : record_(std::move(record)), shared_(std::make_shared<Shared>(std::move(quantities))) {}

  /// One value for each parameter.
  [[nodiscard]] Eigen::VectorXd mean() const { return by_parameter(mean_of); }
  [[nodiscard]] Eigen::VectorXd sd() const { return by_parameter(sd_of); }

  /// One column for each parameter, chain after chain.
  [[nodiscard]] Eigen::MatrixXd draws() const {
    Eigen::MatrixXd all = detail::fresh_matrix(draw_count() * chain_count(), parameters().size());
    quantities().store().expand(0, all.cols(), all.data());
    return all;
  }

  /// Iterations x chains, for the quantity in row `j` of the summary, or for the one of this name.
  [[nodiscard]] Eigen::MatrixXd chains(Index j) const {
    if (j < 0 || j >= quantities().size()) {
      detail::fail<std::out_of_range>("chains(", j, ") is not among the fit's ",
                                      quantities().size(), " quantities, which count from 0");
    }
    Eigen::MatrixXd result;
    quantities().chains(j, result);
    return result;
  }
  [[nodiscard]] Eigen::MatrixXd chains(std::string_view name) const {
    const auto j = quantities().find(name);
    if (!j) detail::fail<std::out_of_range>("the fit has no quantity named ", name);
    return chains(*j);
  }

  /// One row for each parameter, and then for each derived quantity.
  [[nodiscard]] Summary summary() const {
    const std::lock_guard lock(shared_->mutex);
    return quantities().summary();
  }

  /// Whether every quantity has R-hat < 1.01 and bulk and tail ESS >= `min_ess`, with no chain
  /// stuck.
  [[nodiscard]] bool converged() const { return complaints().empty(); }

  /// Sentences on why the fit has not converged, and on NaNs that the target gave.
  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> sentences = complaints();
    if (was_stopped() && draw_count() > 0) {
      detail::add_text(sentences, {"The run was stopped early, and holds the draws so far."});
    }
    if (nan_count() > 0) {
      detail::add_text(sentences,
                       {"The log density was NaN at ", nan_count(), " of ", record_.transitions,
                        " proposed points, first at ", parameters().describe(record_.nans.first),
                        ". They were rejected, as if the density were 0 there."});
    }
    if (const Report* report = shared_->quantities.report()) {
      for (const std::string& note : report->notes()) detail::add_text(sentences, {note});
    }
    return sentences;
  }

  /// This fit with one more derived quantity.
  template <FunctionOfDraw F>
  [[nodiscard]] Fit with_derived(std::string name, F function) const {
    std::unique_lock lock(shared_->mutex);
    detail::Quantities more = quantities();
    lock.unlock();
    more.derive(Derived(std::move(name), std::move(function)));
    return {record_, std::move(more)};
  }

  [[nodiscard]] const Parameters& parameters() const { return record_.parameters; }
  [[nodiscard]] Index chain_count() const { return shared_->quantities.store().chains(); }
  /// The draws that the fit holds of each chain, and the steps from one of them to the next.
  [[nodiscard]] Index draw_count() const { return shared_->quantities.store().draws(); }
  [[nodiscard]] Index thin() const { return shared_->quantities.thin(); }
  /// The steps of warm-up that each chain took.
  [[nodiscard]] Index warmup() const { return record_.warmup; }
  [[nodiscard]] std::uint64_t seed() const { return record_.seed; }
  /// The effective sample size that `converged` asks for.
  [[nodiscard]] double min_ess() const { return record_.min_ess; }

  /// These two count every step after warm-up, whether or not it was kept.
  [[nodiscard]] double acceptance_rate() const {
    return static_cast<double>(record_.accepted) / static_cast<double>(record_.transitions);
  }
  [[nodiscard]] std::int64_t nan_count() const { return record_.nans.count; }

  /// Whether `stop` or `max_seconds` ended the run.
  [[nodiscard]] bool was_stopped() const { return record_.was_stopped; }

  template <std::derived_from<Report> R>
  [[nodiscard]] bool has_report() const {
    return dynamic_cast<const R*>(shared_->quantities.report()) != nullptr;
  }

  /// What the kernel reports of its tuning and its run. It is an error if that is not an `R`.
  template <std::derived_from<Report> R>
  [[nodiscard]] R report() const {
    if (!has_report<R>()) detail::fail<std::logic_error>("this fit's kernel makes no such report");
    return dynamic_cast<const R&>(*shared_->quantities.report());
  }

  /// Whether the kernel only approximates the posterior, however long it runs.
  [[nodiscard]] bool is_approximate() const {
    return shared_->quantities.report() != nullptr &&
           shared_->quantities.report()->is_approximate();
  }

  /// What the kernel says of its method, or nothing.
  [[nodiscard]] std::string description() const {
    const Report* report = shared_->quantities.report();
    return report != nullptr ? report->describe() : std::string();
  }

  friend const detail::LastPoints& last_points_of(const Fit& fit) {
    return fit.record_.last_points;
  }

  /// The verdict, any warnings, and the summary.
  friend std::ostream& operator<<(std::ostream& out, const Fit& fit) {
    std::string text = detail::message(
        fit.converged() ? "Converged: " : "NOT CONVERGED: ", fit.chain_count(),
        fit.chain_count() == 1 ? " chain x " : " chains x ", fit.draw_count(), " draws",
        fit.thin() > 1 ? detail::message(" thinned by ", fit.thin()) : std::string(), ", warm-up ",
        fit.warmup(), ", acceptance ", detail::fixed_text(fit.acceptance_rate(), 2), ", seed ",
        fit.seed(), "\n");
    const std::string description = fit.description();
    if (!description.empty()) detail::add_wrapped(text, {description});
    for (const std::string& warning : fit.warnings()) {
      detail::add_wrapped(text, {"Warning: ", warning});
    }
    out.write(text.data(), std::ssize(text));
    return fit.draw_count() > 0 ? out << fit.summary() : out;
  }

 private:
  struct Shared {
    explicit Shared(detail::Quantities all) : quantities(std::move(all)) {}
    detail::Quantities quantities;
    std::mutex mutex;  // guards the diagnostics that `quantities` remembers
  };

  [[nodiscard]] detail::Quantities& quantities() const {
    if (draw_count() == 0) {
      detail::fail<std::logic_error>(
          "this fit holds no draws, because ",
          was_stopped() ? "its run was stopped before it kept any" : "keep_draws was false");
    }
    return shared_->quantities;
  }

  [[nodiscard]] std::vector<std::string> complaints() const {
    if (draw_count() == 0) {
      std::vector<std::string> sentences;
      detail::add_text(sentences,
                       {was_stopped() ? "The run was stopped before it kept a draw."
                                      : "No draws were kept, so convergence is unchecked."});
      return sentences;
    }
    const std::lock_guard lock(shared_->mutex);
    return quantities().complaints(record_.min_ess);
  }

  static double mean_of(const Eigen::MatrixXd& x) {
    return detail::spans::mean(detail::spans::all(x));
  }
  static double sd_of(const Eigen::MatrixXd& x) {
    return std::sqrt(detail::spans::scatter(detail::spans::all(x)) /
                     static_cast<double>(x.size() - 1));
  }

  [[nodiscard]] Eigen::VectorXd by_parameter(double (*statistic)(const Eigen::MatrixXd&)) const {
    Eigen::VectorXd result(parameters().size());
    Eigen::MatrixXd draws;
    for (Index j = 0; j < result.size(); ++j) {
      quantities().chains(j, draws);
      result[j] = statistic(draws);
    }
    return result;
  }

  detail::RunRecord record_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace hastings
