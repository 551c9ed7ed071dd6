// What a fit from subsets says of itself: sizes, rows read, raw draws, and the check on all rows.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "hastings/diagnostics/diagnostics.hpp"
#include "hastings/diagnostics/text.hpp"
#include "hastings/kernels/report.hpp"
#include "hastings/math/message.hpp"
#include "hastings/math/spans.hpp"

namespace hastings {

/// How the draws compare with the posterior of all rows. NaN is what could not be measured.
struct FullDataCheck {
  static constexpr double max_centre_error = 0.1;
  static constexpr double max_width_error = 1.15;
  static constexpr double max_skewness = 0.15;
  static constexpr double max_tail_error = 1.25;

  /// Passes over all rows.
  Index passes = 0;
  /// An estimate of how far the draws' centre still is from the mode, in sds.
  double centre_error = not_a_number;
  /// The factor by which the chains' own width was off, either way, along the worst axis.
  double width_error = not_a_number;
  /// The full posterior's skewness in free coordinates, in the worst direction tried.
  double skewness = not_a_number;
  /// The factor by which its fall in log density over three sds differs from a Gaussian's.
  double tail_error = not_a_number;
};

/// `fit.report<BootstrapReport>()`, for `BootstrapMetropolis` and `LittleBootstraps`.
class BootstrapReport : public Report {
 public:
  /// The method and its sizes, in words.
  std::string method;
  /// Subsets per step, or bags; and the rows in each, or the blocks where those are the unit.
  Index subsets = 0;
  Index subset_size = 0;
  Index rows = 0;
  /// Warm-up and passes included. A read that serves sixteen points counts once.
  std::int64_t rows_read = 0;
  /// Where the chains went, laid out like `fit.draws()`. These are not posterior draws.
  Eigen::MatrixXd raw_draws;
  /// Each parameter's mean and sd after rescaling or pooling, but before any pass over all rows.
  Eigen::VectorXd rescaled_mean;
  Eigen::VectorXd rescaled_sd;
  FullDataCheck check;
  /// Why the approximation is not to be trusted. Empty if it passed every check.
  std::vector<std::string> failures;

  [[nodiscard]] bool is_approximate() const override { return true; }

  [[nodiscard]] std::string describe() const override {
    const double share = static_cast<double>(rows_read) / static_cast<double>(rows);
    return detail::message("Approximate: ", method, ". It read ", rows_read, " rows, ",
                           detail::fixed_text(share, 1), " times the ", rows,
                           " that there are, with ", check.passes,
                           check.passes == 1 ? " full pass." : " full passes.");
  }

  /// Chains that share subsets stray together, which only the series of their average shows.
  void adjust(Statistics& row, const Eigen::MatrixXd& chains, Index /*thin*/) const override {
    namespace spans = detail::spans;
    Eigen::MatrixXd average = spans::filled(chains.rows(), 1, 0);
    for (Index c = 0; c < chains.cols(); ++c) {
      spans::add_scaled(spans::all(average), 1, spans::column(chains, c));
    }
    const double shared = detail::StatisticsWorkspace{}.diagnose(average).moments().mcse_mean /
                          static_cast<double>(chains.cols());
    const double inflation = std::fmax(1, shared / row.mcse_mean);
    for (double* ess : {&row.ess_bulk, &row.ess_tail, &row.ess_mean, &row.ess_q05, &row.ess_q95}) {
      *ess /= inflation * inflation;
    }
    row.mcse_sd *= inflation;
    const double offset = std::fmax(0, check.centre_error) * row.sd;
    for (double* mcse : {&row.mcse_mean, &row.mcse_q05, &row.mcse_q50, &row.mcse_q95}) {
      *mcse = std::hypot(*mcse * inflation, offset);
    }
  }

  [[nodiscard]] std::vector<std::string> complaints(Index /*steps*/) const override {
    return failures;
  }
};

namespace detail {

/// One sentence for each way in which the check failed.
inline std::vector<std::string> failures_of(const FullDataCheck& check) {
  if (std::isnan(check.centre_error)) {
    return {
        "The posterior of all rows has no smooth peak where the chains are: it may have "
        "several modes, a flat direction or an edge."};
  }
  std::vector<std::string> sentences;
  if (check.centre_error > FullDataCheck::max_centre_error) {
    sentences.push_back(message("The draws are centred ", significant_text(check.centre_error, 2),
                                " sds from the mode of all rows."));
  }
  if (check.width_error > FullDataCheck::max_width_error) {
    sentences.push_back(message(
        "The subsets' width is off by a factor of ", significant_text(check.width_error, 3),
        " from that of all rows: they may miss the few rows that inform some parameter, as with a "
        "rare predictor or outcome. Use larger subsets, or sample exactly."));
  }
  if (check.skewness > FullDataCheck::max_skewness ||
      check.tail_error > FullDataCheck::max_tail_error) {
    const std::string how = std::isinf(check.skewness) ? "it ends within three sds"
                            : check.skewness > FullDataCheck::max_skewness
                                ? "it is skewed by " + significant_text(check.skewness, 2)
                                : "its tails fall too slowly or too fast";
    sentences.push_back("The posterior of all rows is not near Gaussian: " + how +
                        ". Subsets can't show its shape, so sample exactly.");
  }
  return sentences;
}

}  // namespace detail
}  // namespace hastings
