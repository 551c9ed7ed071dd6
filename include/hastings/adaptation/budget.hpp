// How many steps warm-up may take, and how it spends them.
#pragma once

#include <algorithm>
#include <optional>

#include "hastings/math/eigen.hpp"

namespace hastings::detail {

/// Counts warm-up's steps per chain. A length that the caller gave is spent exactly. Otherwise
/// warm-up ends when it is satisfied, or at the cap.
class WarmupBudget {
 public:
  WarmupBudget(std::optional<Index> given, Index cap)
      : total_(given.value_or(cap)), is_given_(given.has_value()) {}

  /// For a run that will load its tuned kernel and its chains from a checkpoint.
  static WarmupBudget skipped() {
    WarmupBudget budget(0, 0);
    budget.is_skipped_ = true;
    return budget;
  }

  [[nodiscard]] bool is_skipped() const { return is_skipped_; }
  [[nodiscard]] bool is_given() const { return is_given_; }
  [[nodiscard]] Index used() const { return used_; }
  [[nodiscard]] Index left() const { return total_ - used_; }

  /// The steps per effective draw in the latest window, or NaN if there was none to tell.
  [[nodiscard]] double autocorrelation_time() const { return autocorrelation_time_; }
  void note_mixing(double steps_per_effective_draw) {
    autocorrelation_time_ = steps_per_effective_draw;
  }

  void spend(Index steps) { used_ += steps; }

  /// The length of the next window. The last one takes all that is left, so it is the longest.
  Index take_window(Index wanted) {
    const Index steps = left() < 2 * wanted ? left() : wanted;
    spend(steps);
    return steps;
  }

 private:
  Index total_;
  bool is_given_;
  bool is_skipped_ = false;
  Index used_ = 0;
  double autocorrelation_time_ = not_a_number;
};

/// Fewer than sixteen chains pool less, so each has to run this many times longer.
inline Index few_chains_factor(Index chains) { return (std::max)(Index{1}, 16 / chains); }

}  // namespace hastings::detail
