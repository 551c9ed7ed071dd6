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

/// The sd of a Gaussian log ratio at which moves of the auxiliaries alone are accepted this often.
/// The ratios' own sd would mislead: an outlier in the data gives them a long lower tail that costs
/// little, and estimates of 0 make it infinite.
inline double kappa_of(double acceptance) { return 2 * std::abs(normal_quantile(acceptance / 2)); }

/// Plain data, changed only between rounds. kappa^2 is about proportional to (1 - rho) / draws.
class NoiseTuning {
 public:
  /// Memory has room for `max_draws`.
  NoiseTuning(const Layout& layout, std::optional<double> given_rho, Index max_draws)
      : layout_(layout),
        draws_(layout.given_draws.value_or(layout.default_draws)),
        least_draws_(draws_),
        max_draws_(layout.given_draws.value_or(max_draws)),
        is_rho_given_(given_rho.has_value()),
        rho_(given_rho.value_or(
            std::exp(-0.6 * static_cast<double>(draws_) / static_cast<double>(layout.units)))) {
    if (!is_rho_given_) rho_ = (std::min)(rho_, 1 - least_renewal());
  }

  [[nodiscard]] Index draws() const { return draws_; }
  [[nodiscard]] double rho() const { return rho_; }

  struct Evidence {
    double kappa;
    /// Far from the posterior, the noise says little about the draws that it will need.
    bool is_far;
    /// Auxiliaries that have not burnt in are accepted too easily.
    bool has_burnt_in;
  };

  /// Returns whether the noise was already about right, or nothing more can be done about it.
  bool learn(const Evidence& seen) {
    // With no correlation the best sd of the log estimate is 1.2, and the ratio has two of those.
    const double best = is_rho_given_ && rho_ == 0 ? 1.2 * std::numbers::sqrt2 : 1.4;
    const double excess = std::clamp(seen.kappa * seen.kappa / (best * best), 1.0 / 8, 8.0);
    const double renewal = 1 - rho_;
    const Index draws = draws_;
    const Index most = (seen.is_far ? 2 : 64) * usual_draws();
    if (is_rho_given_) {
      if (excess > 1.25 || (excess < 0.7 && seen.has_burnt_in)) scale_draws(excess, most);
      return draws_ == draws;
    }
    // A small excess is partly chance.
    const bool is_near = std::abs(std::log(excess)) < 0.5;
    const double wanted = renewal / (is_near ? std::pow(excess, 0.7) : excess);
    const double least = least_renewal();
    rho_ = 1 - std::clamp(wanted, least, 1.0);
    // Where kappa has a floor, a higher rho would only slow the auxiliaries: draws have to do it.
    if (wanted < least / 1.2 && renewal < 1.5 * least) {
      scale_draws(std::clamp(least / wanted, 1.5, 4.0), most);
    } else if (wanted > (std::min)(8 * least, 1.5) && seen.has_burnt_in) {
      scale_draws(0.5, most);
    }
    return draws_ == draws && std::abs(std::log((1 - rho_) / renewal)) < 0.7;
  }

  /// The parameters mix slowly though kappa is right. What they owe to slow auxiliaries falls with
  /// the square of the draws, so more of those pay. The cause may lie elsewhere, hence the bound.
  void speed_up_auxiliaries() {
    if (is_rho_given_ || rho_ < 0.8 || draws_ >= 4 * usual_draws()) return;
    scale_draws(2, 4 * usual_draws());
    least_draws_ = draws_;
  }

 private:
  /// With a given rho the draws may have to grow like the units, and not like their root.
  [[nodiscard]] Index usual_draws() const {
    return (std::max)(
        {layout_.default_draws, Index{lane_count}, is_rho_given_ ? layout_.units / 2 : 0});
  }

  /// The least 1 - rho: a third of what a well-behaved model needs with the default number of
  /// draws. Where that number can't be raised, rho must be free to go further.
  [[nodiscard]] double least_renewal() const {
    if (layout_.normals_per_draw == 0) return 1e-4;
    const double usual = 0.25 / std::sqrt(static_cast<double>(layout_.units));
    if (!layout_.given_draws) return usual;
    const double share = static_cast<double>(draws_) / static_cast<double>(layout_.default_draws);
    return std::fmax(1e-6, std::fmin(0.01, usual / 4) * std::fmin(1, share));
  }

  void scale_draws(double factor, Index most) {
    const auto scaled = static_cast<Index>(std::ceil(factor * static_cast<double>(draws_)));
    const Index next = std::clamp(scaled > lane_count ? padded(scaled) : scaled, least_draws_,
                                  (std::max)(draws_, (std::min)(most, max_draws_)));
    const double gain = static_cast<double>(next) / static_cast<double>(draws_);
    if (!is_rho_given_) rho_ = 1 - std::clamp((1 - rho_) * gain, least_renewal(), 1.0);
    draws_ = next;
  }

  Layout layout_;
  Index draws_;
  Index least_draws_;
  Index max_draws_;
  bool is_rho_given_;
  double rho_;
};

}  // namespace hastings::detail
