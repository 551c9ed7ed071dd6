// Tunes the noise in the log acceptance ratio, by the correlation of the auxiliaries and by the
// number of draws in an estimate.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "hastings/estimators/estimate.hpp"
#include "hastings/math/normal_quantile.hpp"

namespace hastings::detail {

/// What moving only the auxiliaries showed.
struct NoiseProbe {
  /// The sd of the log ratio. If that is Gaussian, the acceptance rate is 2 Phi(-kappa / 2).
  double kappa = not_a_number;
  double acceptance = 0.5;

  NoiseProbe() = default;

  /// Ratios of 0 have no sd, so kappa is at least what the acceptance rate implies.
  explicit NoiseProbe(const Eigen::ArrayXd& log_ratios) {
    double count = 0;
    double sum = 0;
    double squares = 0;
    double accepted = 0.5;
    for (const double ratio : log_ratios) {
      if (!std::isfinite(ratio)) continue;
      const double clipped = std::clamp(ratio, -10.0, 10.0);
      count += 1;
      sum += clipped;
      squares += clipped * clipped;
      accepted += std::exp(std::fmin(ratio, 0));
    }
    acceptance = accepted / (static_cast<double>(log_ratios.size()) + 0.5);
    kappa = std::fmax(std::sqrt((squares - sum * sum / count) / count),
                      2 * std::abs(normal_quantile(acceptance / 2)));
  }
};

/// Plain data, changed only between rounds. kappa^2 is about proportional to (1 - rho) / draws.
class NoiseTuning {
 public:
  NoiseTuning(const Layout& layout, std::optional<double> given_rho)
      : layout_(layout),
        draws_(layout.given_draws.value_or(layout.default_draws)),
        is_rho_given_(given_rho.has_value()),
        rho_(given_rho.value_or(
            std::exp(-0.6 * static_cast<double>(draws_) / static_cast<double>(layout.units)))) {
    if (!is_rho_given_) rho_ = (std::min)(rho_, 1 - least_renewal());
  }

  [[nodiscard]] Index draws() const { return draws_; }
  [[nodiscard]] double rho() const { return rho_; }

  /// Returns whether the noise was already about right, or nothing more can be done about it.
  /// `fits(draws)` says whether there is memory for that many. While the chains are still far from
  /// the posterior, their noise says little about the draws that it will need.
  template <class Fits>
  bool learn(double kappa, bool is_far, const Fits& fits) {
    // With no correlation the best sd of the log estimate is 1.2, and the ratio has two of those.
    const double best = is_rho_given_ && rho_ == 0 ? 1.2 * std::numbers::sqrt2 : 1.4;
    const double excess = std::clamp(kappa * kappa / (best * best), 1.0 / 8, 8.0);
    const double renewal = 1 - rho_;
    const Index draws = draws_;
    if (is_rho_given_) {
      if (excess > 1.25 || excess < 0.7) scale_draws(excess, is_far, fits);
    } else {
      // Where kappa has a floor, a higher rho would only slow the auxiliaries: draws have to do it.
      const double wanted = renewal / excess;
      const double least = least_renewal();
      if (wanted < least / 1.2 && renewal < 1.5 * least) {
        scale_draws(std::clamp(least / wanted, 1.5, 4.0), is_far, fits);
      } else if (wanted > (std::min)(6 * least, 1.5)) {
        scale_draws(0.5, is_far, fits);
      }
      const double gain = static_cast<double>(draws_) / static_cast<double>(draws);
      rho_ = 1 - std::clamp(wanted * gain, least, 1.0);
    }
    return draws_ == draws && std::abs(std::log((1 - rho_) / renewal)) < 0.4;
  }

 private:
  /// The least 1 - rho. It is what a well-behaved model needs with the default number of draws,
  /// over a margin. Fewer draws than that, if given, leave only rho to tune.
  [[nodiscard]] double least_renewal() const {
    if (layout_.normals_per_draw == 0) return 1e-4;
    const double usual = 0.25 / std::sqrt(static_cast<double>(layout_.units));
    if (!layout_.given_draws) return usual;
    const double share = static_cast<double>(draws_) / static_cast<double>(layout_.default_draws);
    return std::fmax(1e-6, std::fmin(0.01, usual / 4) * std::fmin(1, share));
  }

  template <class Fits>
  void scale_draws(double factor, bool is_far, const Fits& fits) {
    if (layout_.given_draws) return;
    // Without correlation the draws must grow like the units, and not like their root.
    const Index usual = (std::max)(
        {layout_.default_draws, Index{lane_count}, is_rho_given_ ? layout_.units / 4 : 0});
    const Index most = (std::min)(layout_.max_draws, (is_far ? 4 : 64) * usual);
    const auto scaled = static_cast<Index>(std::ceil(factor * static_cast<double>(draws_)));
    Index next = std::clamp(scaled > lane_count ? padded(scaled) : scaled,
                            (std::min)(layout_.default_draws, draws_), (std::max)(most, draws_));
    while (next > draws_ && !fits(next)) next = (next + draws_) / 2;
    draws_ = next;
  }

  Layout layout_;
  Index draws_;
  bool is_rho_given_;
  double rho_;
};

}  // namespace hastings::detail
