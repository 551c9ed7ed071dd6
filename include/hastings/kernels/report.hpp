// How a kernel tells the fit what R-hat and ESS alone can't.
#pragma once

#include <string>
#include <vector>

#include "hastings/diagnostics/statistics.hpp"

namespace hastings {

/// A kernel with something to report has a const member `report()` that returns a class derived
/// from this one. The runner calls that object's `add(state)` for each group of chains, in order.
class Report {
 public:
  virtual ~Report() = default;

  /// A sentence or two, printed under the verdict.
  [[nodiscard]] virtual std::string describe() const = 0;

  /// Whether the draws only approximate the posterior, however many there are.
  [[nodiscard]] virtual bool is_approximate() const { return false; }

  /// Corrects one quantity's error bars, given its iterations x chains draws, `thin` steps apart.
  virtual void adjust(Statistics& /*row*/, const Eigen::MatrixXd& /*chains*/,
                      Index /*thin*/) const {}

  /// Reasons why a run of this many steps per chain has not converged.
  [[nodiscard]] virtual std::vector<std::string> complaints(Index /*steps*/) const { return {}; }

  /// How many times longer a run that has complaints should be, which is more than 1.
  [[nodiscard]] virtual double growth_needed(Index /*steps*/) const { return 2; }

  /// Warnings that don't bear on convergence.
  [[nodiscard]] virtual std::vector<std::string> notes() const { return {}; }
};

}  // namespace hastings
