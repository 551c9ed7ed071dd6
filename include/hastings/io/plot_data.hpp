// The numbers behind the plots of one quantity. Each takes a pass or so over all of its draws.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "hastings/diagnostics/statistics.hpp"

namespace hastings::detail {

/// The range of values that plots show, in equal bins.
struct PlotAxis {
  double low = 0;
  double high = 1;
  int bins = 100;
  bool is_whole = false;  ///< Whether all values are whole numbers, so that bins are bars.

  /// Halves keep the widest range finite.
  [[nodiscard]] double half_width() const { return std::fmax(high / 2 - low / 2, 5e-324); }
  /// 0 at `low` and 1 at `high`.
  [[nodiscard]] double position(double x) const { return (x / 2 - low / 2) / half_width(); }
  [[nodiscard]] bool holds(double x) const { return x >= low && x <= high; }
};

/// For finite draws that are not all equal. Far tails are left out, lest they flatten the rest, but
/// never a whole chain.
inline PlotAxis axis_of(const Eigen::MatrixXd& x, const Statistics& row) {
  const double reach = row.q95 > row.q05 ? 1.5 * (row.q95 - row.q05) : infinity;
  const PlotAxis bulk{row.q05 - reach, row.q95 + reach};
  PlotAxis axis{infinity, -infinity, 100, true};
  for (Index c = 0; c < x.cols(); ++c) {
    double least = infinity;
    double most = -infinity;
    for (Index t = 0; t < x.rows(); ++t) {
      least = (std::min)(least, x(t, c));
      most = (std::max)(most, x(t, c));
      axis.is_whole = axis.is_whole && x(t, c) == std::floor(x(t, c)) && std::abs(x(t, c)) < 1e15;
    }
    const bool is_apart = least > bulk.high || most < bulk.low;
    axis.low = (std::min)(axis.low, is_apart ? least : (std::max)(least, bulk.low));
    axis.high = (std::max)(axis.high, is_apart ? most : (std::min)(most, bulk.high));
  }
  if (!axis.is_whole) return axis;
  const double first = std::ceil(axis.low);
  const double count = std::floor(axis.high) - first + 1;
  const double width = std::ceil(count / 50);
  const double bins = std::ceil(count / width);
  return {first - 0.5, first - 0.5 + bins * width, static_cast<int>(bins), true};
}

/// The share of `count` draws in each bin.
inline std::vector<double> histogram(const double* draws, Index count, const PlotAxis& axis) {
  std::vector<double> shares(axis.bins);
  const double weight = 1 / static_cast<double>(count);
  for (const double* x = draws; x < draws + count; ++x) {
    if (!axis.holds(*x)) continue;
    shares[(std::min)(static_cast<int>(axis.position(*x) * axis.bins), axis.bins - 1)] += weight;
  }
  return shares;
}

/// By a Gaussian kernel of `sd` bins, renormalised at the ends so that a bound shows no false dip.
inline std::vector<double> smoothed(const std::vector<double>& shares, double sd) {
  const auto size = static_cast<int>(shares.size());
  std::vector<double> result(shares.size());
  for (int i = 0; i < size; ++i) {
    double total = 0;
    for (int k = 0; k < size; ++k) {
      const double weight = std::exp(-std::fmin((i - k) * (i - k) / (2 * sd * sd), 50));
      result[i] += weight * shares[k];
      total += weight;
    }
    result[i] /= total;
  }
  return result;
}

inline constexpr int rank_bins = 20;

/// Bins x chains: how often each chain has each twentieth of the ranks, relative to its fair share.
/// Tied draws are spread over all the ranks that they share, so that discrete chains look flat too.
inline Eigen::MatrixXd rank_histograms(const Eigen::MatrixXd& x) {
  SortedDraws sorted;
  sorted.assign(x);
  double cuts[rank_bins];
  for (int k = 0; k < rank_bins; ++k) cuts[k] = sorted.order_statistic(k * x.size() / rank_bins);
  // Cell 2k + 1 holds the draws that equal cut k, and cell 2k those just below it.
  constexpr int cells = 2 * rank_bins + 1;
  std::vector<double> counts(cells * x.cols());
  double totals[cells] = {};
  for (Index c = 0; c < x.cols(); ++c) {
    for (Index t = 0; t < x.rows(); ++t) {
      int k = 0;
      for (const double cut : cuts) k += cut < x(t, c) ? 1 : 0;
      const int cell = 2 * k + (k < rank_bins && cuts[k] == x(t, c) ? 1 : 0);
      ++counts[c * cells + cell];
      ++totals[cell];
    }
  }
  Eigen::MatrixXd result(rank_bins, x.cols());
  std::fill_n(result.data(), result.size(), 0.0);
  const double bin_size = static_cast<double>(x.size()) / rank_bins;
  double first = 0;
  for (int cell = 0; cell < cells; first += totals[cell++]) {
    for (int k = 0; k < rank_bins; ++k) {
      const double overlap =
          std::fmin(first + totals[cell], (k + 1) * bin_size) - std::fmax(first, k * bin_size);
      const double weight = overlap / totals[cell] * rank_bins / static_cast<double>(x.rows());
      for (Index c = 0; overlap > 0 && c < x.cols(); ++c) {
        result(k, c) += counts[c * cells + cell] * weight;
      }
    }
  }
  return result;
}

inline constexpr Index shown_chains = 4;

/// In order, the chains that would give a failure away: the lowest, the highest, and those whose
/// ranks are the least even.
inline std::vector<Index> telling_chains(const Eigen::MatrixXd& ranks) {
  std::vector<Index> chosen;
  for (Index pick = 0; pick < (std::min)(shown_chains, ranks.cols()); ++pick) {
    Index best = 0;
    double best_score = -infinity;
    for (Index c = 0; c < ranks.cols(); ++c) {
      double score = 0;
      for (int k = 0; k < rank_bins; ++k) {
        score += ranks(k, c) * (pick == 0 ? -k : pick == 1 ? k : ranks(k, c));
      }
      if (score <= best_score || std::binary_search(chosen.begin(), chosen.end(), c)) continue;
      best = c;
      best_score = score;
    }
    chosen.insert(std::lower_bound(chosen.begin(), chosen.end(), best), best);
  }
  return chosen;
}

/// At lags 0, `step`, 2 `step` and so on. It is taken about the mean of all chains, so that it
/// stays high where they disagree.
inline std::vector<double> autocorrelations(const Eigen::MatrixXd& x, const Statistics& row,
                                            Index step, Index count) {
  std::vector<double> sums(count);
  std::vector<double> y(x.rows());
  for (Index c = 0; c < x.cols(); ++c) {
    for (Index t = 0; t < x.rows(); ++t) y[t] = (x(t, c) / 2 - row.mean / 2) / row.sd;
    for (Index k = 0; k < count; ++k) {
      double sum = 0;
      for (Index t = k * step; t < x.rows(); ++t) sum += y[t] * y[t - k * step];
      sums[k] += sum;
    }
  }
  for (Index k = count - 1; k >= 0; --k) sums[k] /= sums[0];
  return sums;
}

}  // namespace hastings::detail
