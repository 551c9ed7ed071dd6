// What a tempering run reports: its ladder, its round trips, and the stepping-stone evidence.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "hastings/diagnostics/batch_means.hpp"
#include "hastings/diagnostics/text.hpp"
#include "hastings/kernels/report.hpp"
#include "hastings/math/elementary.hpp"
#include "hastings/math/message.hpp"
#include "hastings/math/spans.hpp"

namespace hastings {

/// From `fit.report<hs::TemperingReport>()`.
class TemperingReport : public Report {
 public:
  /// Each chain needs this many round trips before the run counts as converged.
  static constexpr double min_round_trips = 5;

  /// The powers of the likelihood, which rise to 1.
  Eigen::VectorXd ladder;
  /// The share of swaps rejected between each rung and the next. Their sum is the barrier between
  /// prior and posterior.
  Eigen::VectorXd rejection_rates;
  /// For each chain, how often a state went from the last rung to the first and back.
  Eigen::VectorXd round_trips;
  /// The mean of each parameter (rows) at each rung (columns).
  Eigen::MatrixXd means;
  /// The log marginal likelihood under the normalised prior, and its standard error. They are NaN
  /// if the ladder doesn't start at 0, and the error is if there are fewer than four chains.
  double log_z = not_a_number;
  double log_z_error = not_a_number;
  /// Whether some of the prior lies closer to a bound than a double can. `log_z` leaves that out.
  bool is_prior_clipped = false;

  /// The reasons not to trust `log_z`.
  [[nodiscard]] std::vector<std::string> doubts_on_evidence() const {
    std::vector<std::string> doubts = complaints(scans_);
    if (ladder[0] > 0) doubts.emplace_back("The ladder doesn't start at 0.");
    if (round_trips.size() < 4) doubts.emplace_back("Its error needs at least four chains.");
    if (is_prior_clipped) doubts.emplace_back("The prior reaches the limits of a double.");
    if (doubts.empty() && !(std::isfinite(log_z) && rejection_rates[worst_gap()] < 0.95)) {
      doubts.emplace_back("Some neighbouring rungs hardly overlap.");
    }
    return doubts;
  }

  /// Adds a group of chains.
  template <class State>
  void add(const State& state) {
    const Index gaps = ladder.size() - 1;
    const Index first = round_trips.size();
    if (first == 0) {
      rejection_rates.setZero(state.rejections.size());
      means.setZero(state.sums.rows(), ladder.size());
    }
    scans_ = state.scans;
    const auto scans = static_cast<double>(scans_);
    round_trips.conservativeResize(first + state.chains);
    log_ratios_.conservativeResize(gaps, first + state.chains);
    for (int i = 0; i < state.chains; ++i) {
      const double weight = 1 / static_cast<double>(first + i + 1);
      round_trips[first + i] = detail::lane(state.round_trips, i);
      for (Index k = 0; k < gaps; ++k) {
        const double tries = std::fmax(1, std::floor((scans + (k % 2 == 0 ? 1 : 0)) / 2));
        rejection_rates[k] +=
            weight * (detail::lane(state.rejections[k], i) / tries - rejection_rates[k]);
        log_ratios_(k, first + i) = detail::lane(state.log_weights[k], i) - std::log(scans);
      }
      for (Index j = 0; j < means.size(); ++j) {
        means(j) += weight * (detail::lane(state.sums(j), i) / scans - means(j));
      }
    }
    if (ladder[0] == 0) step_on_stones(log_ratios_);
  }

  [[nodiscard]] std::string describe() const override {
    return detail::message("Tempering: ", ladder.size(), " rungs, barrier ",
                           detail::fixed_text(total(rejection_rates), 1), ", ",
                           detail::fixed_text(total(round_trips), 0), " round trips",
                           doubts_on_evidence().empty()
                               ? detail::message(", log Z ", detail::fixed_text(log_z, 3), " +- ",
                                                 detail::fixed_text(log_z_error, 3))
                               : "",
                           ".");
  }

  /// A state may keep its mode for a whole round trip, and come back to the last rung many times in
  /// it. The usual ESS misses that long, low tail of the autocorrelation.
  void adjust(Statistics& row, const Eigen::MatrixXd& chains, Index thin) const override {
    const double trips = total(round_trips) / static_cast<double>(round_trips.size());
    const double trip = static_cast<double>(ladder.size() * scans_) / (trips + 1);
    detail::widen_by_batch_means(row, chains, 5 * trip / static_cast<double>(thin));
  }

  [[nodiscard]] std::vector<std::string> complaints(Index /*steps*/) const override {
    const double fewest = detail::spans::range(detail::spans::all(round_trips)).least;
    if (fewest >= min_round_trips) return {};
    const Index worst = worst_gap();
    return {detail::message(
        "A chain made ", fewest, " round trips of the ladder, and each needs ", min_round_trips,
        ": modes may be missing or have the wrong weights. The worst gap, up to "
        "the power ",
        static_cast<float>(ladder[worst + 1]), ", rejects ",
        detail::fixed_text(100 * rejection_rates[worst], 0), "% of swaps.")};
  }

 private:
  static double total(const Eigen::VectorXd& x) {
    return detail::spans::sum(detail::spans::all(x));
  }

  [[nodiscard]] Index worst_gap() const {
    const double* const rates = rejection_rates.data();
    return std::max_element(rates, rates + rejection_rates.size()) - rates;
  }

  /// Swaps tie a chain's rungs together, but chains are independent. So the error comes from the
  /// spread among chains of their share in the whole sum.
  template <class Matrix>
  void step_on_stones(const Matrix& log_ratios) {
    using Column = Eigen::VectorX<typename Matrix::Scalar>;
    const auto chains = static_cast<double>(log_ratios.cols());
    Column shares = Column::Zero(log_ratios.cols());
    log_z = 0;
    for (Index k = 0; k < log_ratios.rows(); ++k) {
      const Column stone = log_ratios.row(k);
      const double pooled = hastings::log_sum_exp(stone) - std::log(chains);
      log_z += pooled;
      for (Index c = 0; c < shares.size(); ++c) shares[c] += std::expm1(stone[c] - pooled);
    }
    // The last factor allows for a spread that few chains tell poorly, as `batch_error` does.
    if (chains >= 4) {
      log_z_error =
          std::sqrt(shares.squaredNorm() / (chains - 1) / chains) * (1 + 1.4 / (chains - 1));
    }
  }

  Eigen::MatrixXd log_ratios_;  // of the normalising constants of neighbours: gaps x chains
  Index scans_ = 0;
};

}  // namespace hastings
