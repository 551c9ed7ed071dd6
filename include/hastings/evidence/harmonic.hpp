// Harmonic means: the plain one with its verdict, and two of Gelfand and Dey's (1994) that work.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "hastings/evidence/bridge.hpp"
#include "hastings/evidence/mixture.hpp"

namespace hastings::detail {

/// The target's log density: a function, or else only its values at the draws.
struct Heights {
  Integrand function = {};
  Values known = {};

  template <class Real = Lanes>
  [[nodiscard]] Values at(const FreeDraws<Real>& draws, const std::vector<Index>& rows) const {
    return function ? draws.evaluate(function, rows) : chosen_values(known.data(), rows);
  }
};

/// 1 / Z is the posterior mean of g / target, for any density g within the posterior's support.
/// A fitted g may cross a bound or span a valley, where that ratio is huge and never sampled. So g
/// is cut to where the first halves show the posterior to be, and its remaining mass is measured.
template <class Real = Lanes>
class GelfandDey {
 public:
  GelfandDey(const Heights& target, const FreeDraws<Real>& draws, std::optional<Index> proposals,
             std::uint64_t seed)
      : target_(target), draws_(draws), proposals_(proposals), seed_(seed) {
    const std::vector<Index> rows = draws.first_halves();
    gaussian_ = Gaussian<Real>::fitted_to(chosen_rows(draws.points(), rows));
    std::vector<Index> some;
    for (std::size_t i = 0; i < rows.size(); i += 1 + rows.size() / 6000) some.push_back(rows[i]);
    training_ = chosen_rows(draws.points(), some);
    training_heights_ = target.at(draws, some);

    Values sorted = training_heights_;
    const auto low = sorted.begin() + std::ssize(sorted) / 50;
    std::nth_element(sorted.begin(), low, sorted.end());
    floor_ = *low - 0.5;
    for (Index j = 0; j < draws.dimension() && !target.function; ++j) {
      box_.push_back(spans::range(spans::column(training_, j)));
    }
  }

  /// THAMES (Metodiev et al. 2024): g is uniform on an ellipsoid of squared radius d + 1.
  [[nodiscard]] LogEstimate on_ellipsoid() const {
    if (!gaussian_) return {.doubts = {no_spread}};
    const auto d = static_cast<double>(draws_.dimension());
    const double log_volume =
        gaussian_->log_volume() + d / 2 * std::log((d + 1) * std::numbers::pi) - lgamma(d / 2 + 1);
    return average(
        [&](const Vector<Real>& x, const Mask&) {
          return select(gaussian_->distance(x) < d + 1, -log_volume, -infinity);
        },
        [&](auto& stream, Vector<Real>& x) {
          const Lanes radius = hastings::exp(-stream.exponential() / d);
          const auto z = stream.normals(x.size());
          gaussian_->place(radius * hastings::sqrt((d + 1) / z.squaredNorm()), z, x);
        });
  }

  /// The learnt harmonic mean (McEwen et al. 2021): g is the Gaussian mixture whose terms vary
  /// least on draws that it was not fitted to.
  [[nodiscard]] LogEstimate on_mixture() const {
    if (!gaussian_) return {.doubts = {no_spread}};
    const auto d = static_cast<double>(draws_.dimension());
    const double narrowing = 1 - 0.1 / std::sqrt(d);
    const Index fitted = 2 * training_.rows() / 3;
    std::vector<Index> first(fitted);
    std::iota(first.begin(), first.end(), 0);
    const Eigen::MatrixXd rows = chosen_rows(training_, first);
    Stream<double> stream = stream_for<double>(seed_, Purpose::mixture);

    Mixture<Real> best(gaussian_->scaled(narrowing));
    double least = held_out_error(best, fitted);
    const double affordable = std::fmin(draws_.ess(), static_cast<double>(fitted)) / (10 * d);
    for (Index count = 2; count <= 16 && static_cast<double>(count) <= affordable; count *= 2) {
      Mixture<Real> candidate(rows, count, stream);
      candidate.scale(narrowing);
      const double error = held_out_error(candidate, fitted);
      if (!(error < least)) continue;
      least = error;
      best = std::move(candidate);
    }
    LogEstimate result = average(density_of(best), sampler_of(best));
    if (target_.function && result.doubts.empty()) {
      // The bridge to one Gaussian is too rough to check this estimate on a curved posterior.
      best.scale(1 / narrowing);
      const LogEstimate wary = wary_bridge(ratios_to(best));
      allow_for_stray_draws(result, wary);
      if (!draws_.are_vouched_for() && wary.doubts.empty()) {
        result.error = std::fmax(result.error, wary.error);  // it is known no better than its check
      }
    }
    return result;
  }

 private:
  static Integrand density_of(const Mixture<Real>& mixture) {
    return [&mixture](const Vector<Real>& x, const Mask&) { return mixture.log_density(x); };
  }
  static DrawPoints sampler_of(const Mixture<Real>& mixture) {
    return [&mixture](Stream<Real>& noise, Vector<Real>& x) { mixture.draw(noise, x); };
  }

  [[nodiscard]] LogRatios ratios_to(const Mixture<Real>& mixture) const {
    const auto log_ratio = [&](const Vector<Real>& x, const Mask& /*wanted*/, Lanes height) {
      return height - mixture.log_density(x);
    };
    return log_ratios(target_.function, log_ratio, draws_, sampler_of(mixture), proposals_, seed_);
  }

  /// Without the target's function, the cut is to the box that the draws span.
  [[nodiscard]] Mask is_in_box(const Vector<Real>& x) const {
    Mask inside = true;
    for (Index j = 0; j < std::ssize(box_); ++j) {
      inside = inside && x[j] >= box_[j].least && x[j] <= box_[j].greatest;
    }
    return inside;
  }

  [[nodiscard]] Values log_terms(const Integrand& log_g, const Eigen::MatrixXd& rows,
                                 const Values& heights) const {
    Values logs = at_rows(rows, [&](const Vector<Real>& x, const Mask& wanted) {
      return select(is_in_box(x), log_g(x, wanted), -infinity);
    });
    for (std::size_t i = 0; i < logs.size(); ++i) {
      logs[i] = target_.function && heights[i] < floor_ ? -infinity : logs[i] - heights[i];
    }
    return logs;
  }

  [[nodiscard]] double held_out_error(const Mixture<Real>& mixture, Index first) const {
    Values logs = log_terms(density_of(mixture), training_, training_heights_);
    logs.erase(logs.begin(), logs.begin() + first);
    return relative_error(shifted_exp(logs, largest_of(logs)), independent);
  }

  [[nodiscard]] LogEstimate average(const Integrand& log_g, const DrawPoints& draw) const {
    const std::vector<Index> rows = draws_.second_halves();
    const Values logs =
        log_terms(log_g, chosen_rows(draws_.points(), rows), target_.at(draws_, rows));

    Stream<Real> stream = stream_for<Real>(seed_, Purpose::harmonic);
    Vector<Real> x(draws_.dimension());
    const Index points = proposals_.value_or((std::max)(std::ssize(rows), Index{2000}));
    const Values kept = by_blocks(points, [&](Index /*first*/, int count) {
      draw(stream, x);
      if (!target_.function) return select(is_in_box(x), 1.0, 0.0);
      return select(target_.function(x, first_lanes(count)) >= floor_, 1.0, 0.0);
    });
    if (largest_of(logs) == -infinity || largest_of(kept) == 0) {
      return {.doubts = {"The second halves of the chains never visit where the first were."}};
    }

    const double efficiency = draws_.ess() / static_cast<double>(draws_.points().rows());
    LogEstimate result = log_average(logs, draws_.chains(), efficiency);
    result.error = std::hypot(result.error, relative_error(kept, independent));
    doubt_heavy_tail(result, logs, 0.7, "Take more draws, or use hs::evidence.");
    result.value = std::log(mean_of(kept)) - result.value;
    if (target_.function) {
      // The cut hides the tails, where another model's draws would differ most.
      const auto ratios = ratios_to_gaussian(target_.function, draws_, false, proposals_, seed_);
      allow_for_stray_draws(result, wary_bridge(ratios));
      doubt_imbalance(result, ratios);
    }
    return result;
  }

  const Heights& target_;
  const FreeDraws<Real>& draws_;
  std::optional<Index> proposals_;
  std::uint64_t seed_;
  std::optional<Gaussian<Real>> gaussian_;
  Eigen::MatrixXd training_;  // some of the first halves
  Values training_heights_;
  double floor_;
  std::vector<spans::Range> box_;
};

/// Doubts `result` unless another method's sound estimate agrees with it.
inline void confirm(LogEstimate& result, const LogEstimate& other, const char* method) {
  if (!other.doubts.empty()) {
    result.doubt("The ", method, " can't confirm it.");
    result.share_doubts(other.doubts);
  } else if (!(std::abs(result.value - other.value) <= 3 * std::hypot(result.error, other.error))) {
    result.doubt("It is more than 3 standard errors from the ", method, ", ",
                 with_error_text(other.value, other.error), ".");
  }
}

/// The harmonic mean of the likelihood. Its terms' tail is often too thinly sampled to give itself
/// away, so it must also pass on their spread and their ESS, and agree with `truncated`.
template <class Real = Lanes>
LogEstimate plain_harmonic_mean(Values log_likelihood, Index chains, const LogEstimate& truncated) {
  const double variance = variance_of(log_likelihood.data(), std::ssize(log_likelihood));
  const double ess = effective_size(log_likelihood, chains);
  Values logs = std::move(log_likelihood);
  for (double& value : logs) value = -value;
  LogEstimate result = log_average(logs, chains, ess / static_cast<double>(logs.size()));
  result.value = -result.value;

  if (variance == 0) {
    result.pareto_k = not_a_number;
  } else if (!(result.pareto_k < 0.5)) {
    result.doubt("Pareto k is ", fixed_text(result.pareto_k, 2),
                 ", not below 0.5: 1 / likelihood seems to have no variance.");
  }
  if (variance > 0.1) {
    result.doubt("The variance of the log likelihood is ", significant_text(variance, 3),
                 ", above 0.1: the draws that would carry the mean are too rare to be seen.");
  }
  if (ess < 100) result.doubt("The ESS of the log likelihood is ", ess_text(ess), ", below 100.");
  confirm(result, truncated, "truncated harmonic mean");
  if (!result.doubts.empty()) result.doubts.back() += " Use hs::evidence instead.";
  return result;
}

}  // namespace hastings::detail
