// Bridge sampling (Meng and Wong 1996) to a Gaussian, with warp-3 (Meng and Schilling 2002).
#pragma once

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "hastings/evidence/free_draws.hpp"
#include "hastings/evidence/gaussian.hpp"
#include "hastings/evidence/mismatch.hpp"

namespace hastings::detail {

/// Meng and Wong's iteration, on log(target / Gaussian) at the draws and at the Gaussian's points.
template <class Real = Lanes>
LogEstimate solve_bridge(const Values& at_draws, Index chains, const Values& at_proposals) {
  const double shift = median(as_vector(at_draws));
  const Values a = shifted_exp(at_draws, shift);
  const Values b = shifted_exp(at_proposals, shift);
  const double ess = effective_size(at_draws, chains);
  const double share = ess / (ess + static_cast<double>(b.size()));

  Values f(b.size());
  Values h(a.size());
  double z = 1;
  bool has_settled = false;
  for (int round = 0; round < 1000 && !has_settled && z > 0 && z < infinity; ++round) {
    // Written so that a ratio of 0 or infinity gives the term's limit.
    for (std::size_t j = 0; j < f.size(); ++j) f[j] = 1 / (share + (1 - share) * z / b[j]);
    for (std::size_t i = 0; i < h.size(); ++i) h[i] = 1 / (share * a[i] + (1 - share) * z);
    const double next = mean_of(f) / mean_of(h);
    has_settled = std::abs(next - z) < 1e-10 * z;
    z = next;
  }

  LogEstimate result{shift + std::log(z),
                     std::hypot(relative_error(f, independent), relative_error(h, chains))};
  if (!has_settled) {
    result.doubt("The bridge iteration did not converge.");
  } else if (!(result.error <= largest_trusted_error)) {
    result.doubt(
        "The posterior and the Gaussian fitted to it barely overlap. Take more draws, or "
        "find a parameterisation in which it is nearer to a Gaussian.");
  }
  return result;
}

/// Against a Gaussian fitted to the first halves; empty if they have no spread. Unless `proposals`
/// is given, there is one for each draw.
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
        gaussian->place(1.0, stream.normals(x.size()), x);
        const Mask wanted = first_lanes(count);
        return log_ratio(x, wanted, target(x, wanted));
      });
  return {std::move(at_draws), draws.chains(), std::move(at_proposals)};
}

/// The log of the target's integral.
template <class Real = Lanes>
LogEstimate bridge(const Integrand& target, const FreeDraws<Real>& draws, bool warp,
                   std::optional<Index> proposals, std::uint64_t seed) {
  const LogRatios ratios = ratios_to_gaussian(target, draws, warp, proposals, seed);
  if (ratios.at_draws.empty()) return {.doubts = {no_spread}};
  LogEstimate result = solve_bridge(ratios.at_draws, ratios.chains, ratios.at_proposals);
  doubt_imbalance(result, ratios);
  return result;
}

}  // namespace hastings::detail
