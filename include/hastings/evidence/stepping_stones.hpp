// The evidence that a tempering run finds on its way from the prior to the posterior.
#pragma once

#include <cmath>
#include <optional>

#include "hastings/evidence/result.hpp"
#include "hastings/kernels/tempering_report.hpp"

namespace hastings::detail {

/// Stepping stones normalise the prior by themselves, but only if the first rung explored all of
/// it, which their error can't show. So they yield to a sound `bridge` that contradicts them.
inline std::optional<LogEstimate> stepping_stones(const TemperingReport& report,
                                                  const LogEstimate& bridge) {
  const bool is_contradicted =
      bridge.doubts.empty() &&
      std::abs(report.log_z - bridge.value) > 3 * std::hypot(report.log_z_error, bridge.error);
  if (is_contradicted || !report.doubts_on_evidence().empty() ||
      !(report.log_z_error <= largest_trusted_error)) {
    return std::nullopt;
  }
  return LogEstimate{report.log_z, report.log_z_error};
}

}  // namespace hastings::detail
