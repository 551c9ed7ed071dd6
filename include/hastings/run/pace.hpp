// Cuts a watched run into stretches of a fifth of a second, and estimates its progress.
#pragma once

#include <algorithm>
#include <cmath>

#include "hastings/run/progress.hpp"

namespace hastings::detail {

/// Stretches decide only when the run is looked at, and never what it draws.
class Pace {
 public:
  explicit Pace(Index thin = 1) : thin_(static_cast<double>(thin)) {}

  /// In steps per chain.
  [[nodiscard]] Index stretch() const { return stretch_; }

  void note_stretch(Index steps, double seconds) {
    const auto count = static_cast<double>(steps);
    const double most = std::fmax(16 * count, static_cast<double>(stretch_));
    stretch_ = static_cast<Index>(std::clamp(0.2 * count / std::fmax(seconds, 1e-9), 1.0, most));
    draws_ += count / thin_;
    seconds_ += seconds;
  }

  void note_ess(double ess, Index draws) {
    if (!(ess > 0)) return;
    ess_per_draw_ = ess / static_cast<double>(draws);
    measured_at_ = draws;
  }

  /// Whether the draws have doubled since ESS was last measured, and measuring it again would take
  /// under a five-hundredth of the whole run.
  [[nodiscard]] bool can_afford_ess(const Progress& progress, double stored_values) const {
    constexpr double seconds_per_value = 3e-8;
    const double whole_run = seconds_ + progress.seconds_left;
    return progress.draws >= (std::max)(2 * measured_at_, Index{32}) && whole_run > 1 &&
           seconds_per_value * stored_values < 0.002 * whole_run;
  }

  void estimate(Progress& progress, Index goal) const {
    const auto draws = static_cast<double>(progress.draws);
    progress.fraction = std::fmin(1, draws / static_cast<double>(goal));
    progress.seconds_left = std::fmax(0, static_cast<double>(goal) - draws) * seconds_ / draws_;
    progress.ess = ess_per_draw_ * draws;
  }

 private:
  double thin_;
  Index stretch_ = 1;
  double draws_ = 0;
  double seconds_ = 0;
  double ess_per_draw_ = not_a_number;
  Index measured_at_ = 0;
};

}  // namespace hastings::detail
