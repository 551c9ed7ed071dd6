// Error bars from the means of long batches, for chains with a known slow component.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "hastings/diagnostics/statistics.hpp"

namespace hastings::detail {

struct BatchError {
  double mcse;
  double ess;
};

/// The error of the mean of `function` over iterations x chains draws, each chain cut in `batches`.
template <class Function>
BatchError batch_error(const Eigen::MatrixXd& chains, Index batches, const Function& function) {
  const auto count = static_cast<double>(chains.size());
  double mean = 0;
  for (Index i = 0; i < chains.size(); ++i) mean += function(chains(i));
  mean /= count;
  double variance = 0;
  double squares = 0;  // of the batches' errors
  for (Index c = 0; c < chains.cols(); ++c) {
    for (Index b = 0; b < batches; ++b) {
      const Index first = b * chains.rows() / batches;
      const Index end = (b + 1) * chains.rows() / batches;
      double sum = 0;
      for (Index i = first; i < end; ++i) {
        const double error = function(chains(i, c)) - mean;
        sum += error;
        variance += error * error;
      }
      const double error = sum / static_cast<double>(end - first);
      squares += error * error;
    }
  }
  const auto degrees = static_cast<double>(batches * chains.cols() - 1);
  // Few batches tell their own spread poorly. The last factor is about Student's 97.5% point over
  // the normal one, so that 1.96 errors still cover.
  const double mcse = std::sqrt(squares / degrees / (degrees + 1)) * (1 + 1.4 / degrees);
  return {mcse, variance / count / (mcse * mcse)};
}

/// Raises each MCSE, and lowers each ESS, to what batches of at least `length` draws show.
inline void widen_by_batch_means(Statistics& row, const Eigen::MatrixXd& chains, double length) {
  if (row.defect != Defect::none) return;
  const Index batches =
      (std::max)(Index{chains.cols() > 1 ? 1 : 2},
                 static_cast<Index>(static_cast<double>(chains.rows()) / std::fmax(length, 1)));
  const auto error_of = [&](const auto& function) {
    return batch_error(chains, batches, function);
  };
  // Returns the factor on the MCSE. An ESS that is undefined stays so.
  const auto lower = [](double& ess, const BatchError& error) {
    return error.ess < ess ? std::sqrt(std::exchange(ess, error.ess) / error.ess) : 1.0;
  };
  const auto standard = [&](double x) { return (x - row.mean) / row.sd; };

  row.mcse_mean *= lower(row.ess_mean, error_of(standard));
  const BatchError of_variance = error_of([&](double x) { return standard(x) * standard(x); });
  row.mcse_sd = std::fmax(row.mcse_sd, of_variance.mcse * row.sd / 2);
  // Clipping keeps heavy tails out of the bulk, as ranks do.
  row.mcse_q50 *= lower(
      row.ess_bulk, error_of([&](double x) { return standard(std::clamp(x, row.q05, row.q95)); }));
  row.mcse_q05 *= lower(row.ess_q05, error_of([&](double x) { return x <= row.q05 ? 1.0 : 0.0; }));
  row.mcse_q95 *= lower(row.ess_q95, error_of([&](double x) { return x <= row.q95 ? 1.0 : 0.0; }));
  if (!std::isnan(row.ess_tail)) row.ess_tail = std::fmin(row.ess_q05, row.ess_q95);
}

}  // namespace hastings::detail
