// Bridge sampling (Meng and Wong 1996) to a Gaussian, with warp-3 (Meng and Schilling 2002).
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "hastings/evidence/free_draws.hpp"
#include "hastings/evidence/gaussian.hpp"
#include "hastings/evidence/mismatch.hpp"

namespace hastings::detail {

/// Meng and Wong's iteration, in which the draws have this share of the weight.
template <class Real = Lanes>
LogEstimate solve_bridge(const LogRatios& ratios, double share) {
  const auto& [at_draws, chains, at_proposals] = ratios;
  const double shift = median(as_vector(at_draws));
  const Values a = shifted_exp(at_draws, shift);
  const Values b = shifted_exp(at_proposals, shift);

  Values f(b.size());
  Values h(a.size());
  double z = 1;
  // Written so that a ratio of 0 or infinity gives the term's limit.
  const auto term = [&](double ratio) { return 1 / (share + (1 - share) * z / ratio); };
  bool has_settled = false;
  for (int round = 0; round < 1000 && !has_settled && z > 0 && z < infinity; ++round) {
    for (std::size_t j = 0; j < f.size(); ++j) f[j] = term(b[j]);
    for (std::size_t i = 0; i < h.size(); ++i) h[i] = 1 / (share * a[i] + (1 - share) * z);
    const double next = mean_of(f) / mean_of(h);
    has_settled = std::abs(next - z) < 1e-10 * z;
    z = next;
  }

  // New points seldom reach where the ratio is high, and then underrate the variance of f. The
  // draws do, so that part of it is also found from them.
  const double mean = mean_of(f);
  const auto points = static_cast<double>(b.size());
  double variance = 0;
  for (std::size_t j = 0; j < b.size(); ++j) {
    if (b[j] <= z) variance += square(f[j] - mean) / points;
  }
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] > z) variance += z / a[i] * square(term(a[i]) - mean) / static_cast<double>(a.size());
  }
  const double of_points =
      std::fmax(relative_error(f, independent), std::sqrt(variance / points) / mean);

  LogEstimate result{shift + std::log(z), std::hypot(of_points, relative_error(h, chains))};
  if (!has_settled) {
    result.doubt("The bridge iteration did not converge.");
  } else if (!(result.error <= largest_trusted_error)) {
    result.doubt(
        "The posterior and the Gaussian fitted to it barely overlap. Take more draws, or "
        "find a parameterisation in which it is nearer to a Gaussian.");
  }
  return result;
}

/// Fills a point in each lane with a draw from some density.
using DrawPoints = std::function<void(Stream<Lanes>&, Vector<Lanes>&)>;

/// `log_ratio(x, wanted, target(x))` at the second halves, and at new points: one for each draw,
/// unless `proposals` is given.
template <class Real, class LogRatio>
LogRatios log_ratios(const Integrand& target, const LogRatio& log_ratio,
                     const FreeDraws<Real>& draws, const DrawPoints& draw,
                     std::optional<Index> proposals, std::uint64_t seed) {
  Values at_draws = draws.evaluate(
      [&](const Vector<Real>& x, const Mask& wanted) {
        const Lanes height = target(x, wanted);  // a draw must be possible, whatever its image is
        return select(height > -infinity, log_ratio(x, wanted, height), height);
      },
      draws.second_halves());

  Stream<Real> stream = stream_for<Real>(seed, Purpose::bridge);
  Vector<Real> x(draws.dimension());
  Values at_proposals =
      by_blocks(proposals.value_or(std::ssize(at_draws)), [&](Index /*first*/, int count) {
        draw(stream, x);
        const Mask wanted = first_lanes(count);
        return log_ratio(x, wanted, target(x, wanted));
      });
  return {std::move(at_draws), draws.chains(), std::move(at_proposals)};
}

/// Against a Gaussian fitted to the first halves; empty if they have no spread.
template <class Real = Lanes>
LogRatios ratios_to_gaussian(const Integrand& target, const FreeDraws<Real>& draws, bool warp,
                             std::optional<Index> proposals, std::uint64_t seed) {
  const auto gaussian =
      Gaussian<Real>::fitted_to(chosen_rows(draws.points(), draws.first_halves()));
  if (!gaussian) return {};

  Vector<Real> image(draws.dimension());
  const auto log_ratio = [&](const Vector<Real>& x, const Mask& wanted, Lanes height) {
    if (warp) {
      gaussian->reflect(x, image);
      height = log_sum_exp(height, target(image, wanted)) - std::numbers::ln2;
    }
    return height - gaussian->log_density(x);
  };
  const auto draw = [&](Stream<Real>& stream, Vector<Real>& x) {
    gaussian->place(1.0, stream.normals(x.size()), x);
  };
  return log_ratios(target, log_ratio, draws, draw, proposals, seed);
}

/// The draws' share of the bridge that has the least error.
template <class Real = Lanes>
double best_share(const LogRatios& ratios) {
  const double ess = effective_size(ratios.at_draws, ratios.chains);
  return ess / (ess + static_cast<double>(ratios.at_proposals.size()));
}

/// Draws that stray from the target too little for any check to see can still bias a bridge by
/// many errors. The bias goes with their share, so this bridge gives them little.
template <class Real = Lanes>
LogEstimate wary_bridge(const LogRatios& ratios) {
  return solve_bridge(ratios, 0.02 * best_share(ratios));
}

/// If an average over the draws is far from a sound wary bridge, the gap joins its error.
inline void allow_for_stray_draws(LogEstimate& result, const LogEstimate& wary) {
  const double gap = result.value - wary.value;
  if (!wary.doubts.empty() || !(std::abs(gap) > 2.5 * std::fmax(result.error, wary.error))) return;
  result.error = std::hypot(result.error, gap);
  if (result.error > largest_trusted_error) {
    result.doubt("New points give another answer than the draws, ", fixed_text(std::abs(gap), 2),
                 " away: the draws are from another model, or the chains have not mixed.");
  }
}

/// The log of the target's integral.
template <class Real = Lanes>
LogEstimate bridge(const Integrand& target, const FreeDraws<Real>& draws, bool warp,
                   std::optional<Index> proposals, std::uint64_t seed) {
  const LogRatios ratios = ratios_to_gaussian(target, draws, warp, proposals, seed);
  if (ratios.at_draws.empty()) return {.doubts = {no_spread}};
  const LogEstimate wary = wary_bridge(ratios);
  const bool is_wary = !draws.are_vouched_for() && wary.doubts.empty();
  LogEstimate result = is_wary ? wary : solve_bridge(ratios, best_share(ratios));
  allow_for_stray_draws(result, wary);
  doubt_imbalance(result, ratios);
  return result;
}

}  // namespace hastings::detail
