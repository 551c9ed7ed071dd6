// Every estimate and diagnostic of one quantity, computed with shared work.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "hastings/diagnostics/beta_quantile.hpp"
#include "hastings/diagnostics/indicator_chains.hpp"
#include "hastings/diagnostics/sorted_draws.hpp"
#include "hastings/diagnostics/split_chains.hpp"
#include "hastings/diagnostics/stuck_chains.hpp"
#include "hastings/math/eigen.hpp"

namespace hastings {

/// Why a quantity's diagnostics are undefined.
enum class Defect {
  none,
  too_short,  ///< Fewer than 12 draws per chain: no ESS or MCSE, and below 4 no R-hat.
  constant,   ///< All draws are equal: no R-hat, ESS or MCSE.
  not_finite  ///< A draw is NaN or infinite: nothing is defined.
};

/// Estimates, their Monte Carlo standard errors, and convergence diagnostics. NaN is undefined.
struct Statistics {
  double mean = not_a_number;
  double sd = not_a_number;
  double q05 = not_a_number;
  double q50 = not_a_number;
  double q95 = not_a_number;
  double mcse_mean = not_a_number;
  double mcse_sd = not_a_number;
  double mcse_q05 = not_a_number;
  double mcse_q50 = not_a_number;
  double mcse_q95 = not_a_number;
  double rhat = not_a_number;
  double ess_bulk = not_a_number;
  double ess_tail = not_a_number;
  double ess_mean = not_a_number;
  Defect defect = Defect::none;
  /// Chains, counted from 0, that never move while others do, beyond plausible chance.
  std::vector<Index> stuck_chains = {};
  /// The two tails' ESS. `ess_tail` is the smaller, and undefined if ties leave either so.
  double ess_q05 = not_a_number;
  double ess_q95 = not_a_number;
};

namespace detail {

/// The diagnostics of one quantity's draws, in any order and on buffers that are lent to it.
class Diagnosis {
 public:
  Diagnosis(const DrawsView& x, SortedDraws& sorted, SplitChains& chains,
            IndicatorChains& indicators)
      : x_(x),
        sorted_(sorted),
        chains_(chains),
        indicators_(indicators),
        finite_(sorted.assign(x)) {}

  double quantile(double p) const { return finite_ ? sorted_.quantile(p) : not_a_number; }

  double rhat() {
    if (!varies(min_rhat_length)) return not_a_number;
    sorted_.score_values();
    load_scores();
    return with_folded_rhat(chains_.rhat());
  }

  double ess_bulk() {
    if (!varies(min_ess_length)) return not_a_number;
    sorted_.score_values();
    load_scores();
    return chains_.ess();
  }

  double ess_tail() { return smaller(ess_quantile(0.05), ess_quantile(0.95)); }

  double ess_quantile(double p) {
    if (!varies(min_ess_length)) return not_a_number;
    const auto size = static_cast<double>(x_.size());
    const double cut = quantile(p < 1 ? p : (size - 0.5) / size);
    indicators_.assign(x_, cut);
    const double ess = indicators_.ess();
    if (!std::isnan(ess) || indicators_.constant()) return ess;
    return ess_of([cut](auto draw) {
      const decltype(draw) zero{};
      return draw <= cut ? zero + 1 : zero;
    });
  }

  /// Half the range of the draws whose ranks are within one standard error of the quantile's.
  double mcse_quantile(double p, double ess) const {
    if (std::isnan(ess)) return not_a_number;
    const auto rank = [&](double level) {
      return static_cast<double>(x_.size()) * beta_quantile(level, ess * p + 1, ess * (1 - p) + 1);
    };
    const auto draw = [&](double whole_rank) {
      return sorted_.order_statistic(
          std::clamp(static_cast<Index>(whole_rank), Index{1}, x_.size()) - 1);
    };
    return draw(std::ceil(rank(0.8413447))) / 2 - draw(std::floor(rank(0.1586553))) / 2;
  }

  /// Only `mean`, `sd`, their MCSEs and `ess_mean`.
  Statistics moments() {
    Statistics s;
    if (!finite_) return s;
    const ScaledMoments m = sorted_.moments(x_);
    const auto size = static_cast<double>(x_.size());
    s.mean = m.mean / m.scale;
    if (size > 1) s.sd = std::sqrt(m.second * size / (size - 1)) / m.scale;
    if (!varies(min_ess_length)) return s;
    s.ess_mean = ess_of([m](auto draw) { return m.scale * draw; });
    s.mcse_mean = s.sd / std::sqrt(s.ess_mean);
    const double ess_square = ess_of([m](auto draw) {
      const auto distance = m.scale * draw - m.mean;
      return distance * distance;
    });
    const double spread = (std::max)(m.fourth - m.second * m.second, 0.0);
    s.mcse_sd = std::sqrt(spread / (4 * m.second * ess_square)) / m.scale;
    return s;
  }

  Statistics all() {
    Statistics s = moments();
    s.defect = defect();
    s.q05 = quantile(0.05);
    s.q50 = quantile(0.5);
    s.q95 = quantile(0.95);
    if (s.defect != Defect::none) {
      s.rhat = rhat();
      return s;
    }
    s.ess_bulk = ess_bulk();
    s.rhat = with_folded_rhat(chains_.rhat());  // The bulk's scores are still loaded.
    s.ess_q05 = ess_quantile(0.05);
    s.ess_q95 = ess_quantile(0.95);
    s.ess_tail = smaller(s.ess_q05, s.ess_q95);
    s.mcse_q05 = mcse_quantile(0.05, s.ess_q05);
    s.mcse_q50 = mcse_quantile(0.5, ess_quantile(0.5));
    s.mcse_q95 = mcse_quantile(0.95, s.ess_q95);
    s.stuck_chains = find_stuck_chains(x_);
    return s;
  }

 private:
  static double smaller(double a, double b) { return std::isnan(a) || a < b ? a : b; }

  bool varies(Index min_length) const {
    return finite_ && x_.rows() >= min_length && !sorted_.constant();
  }

  Defect defect() const {
    if (x_.size() == 0) return Defect::too_short;
    if (!finite_) return Defect::not_finite;
    if (x_.rows() < min_ess_length) return Defect::too_short;
    return sorted_.constant() ? Defect::constant : Defect::none;
  }

  void load_scores() {
    chains_.assign(x_.rows() / 2, 2 * x_.cols(),
                   [this](Index half, double* out) { sorted_.copy_scores(half, out); });
  }

  /// A balanced two-valued quantity folds to a constant, and then the bulk decides alone.
  double with_folded_rhat(double bulk) {
    sorted_.score_distances();
    load_scores();
    return std::fmax(bulk, chains_.rhat());
  }

  template <class Function>
  double ess_of(Function function) {
    const Index length = x_.rows() / 2;
    chains_.assign(length, 2 * x_.cols(), [&](Index half, double* out) {
      spans::transform({out, length}, {half_chain(x_, half), length}, function);
    });
    return chains_.ess();
  }

  DrawsView x_;
  SortedDraws& sorted_;
  SplitChains& chains_;
  IndicatorChains& indicators_;
  bool finite_;
};

/// Computes `Statistics` for one quantity after another, keeping its buffers. One per thread.
class StatisticsWorkspace {
 public:
  Statistics operator()(const DrawsView& x) { return diagnose(x).all(); }

  /// Valid while the draws live, and until this workspace is used again.
  Diagnosis diagnose(const DrawsView& x) { return {x, sorted_, chains_, indicators_}; }

 private:
  SortedDraws sorted_;
  SplitChains chains_;
  IndicatorChains indicators_;
};

}  // namespace detail
}  // namespace hastings
