// Importance sampling, which stays unbiased when the likelihood is only an unbiased estimate.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "hastings/estimators/estimate.hpp"
#include "hastings/evidence/free_draws.hpp"
#include "hastings/evidence/gaussian.hpp"

namespace hastings::detail {

/// The log of the target's integral, from a Student-t fitted to the draws. Unless `proposals` is
/// given, their number doubles until the error is small or it reaches `most`.
template <class Real = Lanes>
LogEstimate importance_sample(const Integrand& target, const FreeDraws<Real>& draws,
                              std::optional<Index> proposals, Index most, std::uint64_t seed) {
  constexpr double wanted_error = 0.01;
  const auto gaussian = Gaussian<Real>::fitted_to(draws.points());
  if (!gaussian) return {.doubts = {no_spread}};
  // Heavy tails bound the weights, but in many dimensions they would waste most points.
  const double half_d = static_cast<double>(draws.dimension()) / 2;
  const Index exponentials = 2 + draws.dimension() / 4;
  const auto half_degrees = static_cast<double>(exponentials);
  const double log_peak = lgamma(half_degrees + half_d) - lgamma(half_degrees) -
                          half_d * (std::log(half_degrees) + 2 * log_root_two_pi) -
                          gaussian->log_volume();

  Stream<Real> stream = stream_for<Real>(seed, Purpose::importance);
  Vector<Real> x(draws.dimension());
  const auto weigh = [&](Index /*first*/, int count) {
    Lanes gamma = 1e-30;  // an exponential can be exactly 0
    for (Index i = 0; i < exponentials; ++i) gamma += stream.exponential();
    const auto z = stream.normals(x.size());
    gaussian->place(hastings::sqrt(half_degrees / gamma), z, x);
    const Lanes fall = (half_degrees + half_d) * hastings::log1p(z.squaredNorm() / (2 * gamma));
    return target(x, first_lanes(count)) - (log_peak - fall);
  };

  Values logs;
  LogEstimate result;
  do {
    const Values more =
        by_blocks(proposals.value_or((std::max)(Index{2048}, std::ssize(logs))), weigh);
    logs.insert(logs.end(), more.begin(), more.end());
    result = log_average(logs, independent, 1);
  } while (!proposals && std::ssize(logs) < most && !(result.error <= wanted_error));
  doubt_heavy_tail(result, logs, 0.7, "The posterior is far from a Student-t, or too noisy.");
  return result;
}

/// Fresh estimates of a likelihood, at a point on the natural scale.
using NoisyLikelihood = std::function<double(const Eigen::VectorXd&)>;

/// An estimator with enough draws for importance sampling. A correlated chain makes do with far
/// fewer, since only the noise in its ratios matters.
template <class Real = Lanes>
class SteadyLikelihood {
 public:
  /// `make(draws, stream)` makes the estimator, whose noise is measured at `point`.
  SteadyLikelihood(const std::function<NoisyLikelihood(Index, Index)>& make, const Layout& layout,
                   const Eigen::VectorXd& point) {
    const double bytes_per_draw = layout.bytes(1, 1) - layout.bytes(0, 1);
    auto count = static_cast<double>(layout.given_draws.value_or(layout.default_draws));
    const double most = bytes_per_draw == 0 ? count
                                            : std::fmin(static_cast<double>(layout.max_draws),
                                                        std::ceil(max_bytes / bytes_per_draw));
    for (Index stream = first_chain_for(Purpose::noise);; ++stream) {
      estimate_ = make(static_cast<Index>(count), stream);
      normals_ = layout.normals(static_cast<Index>(count));
      Values logs(32);
      for (double& value : logs) value = estimate_(point);
      // Estimates of 0 add little variance unless they are most of them.
      std::erase_if(logs, [](double value) { return !std::isfinite(value); });
      const bool are_mostly_zero = logs.size() < 8;
      variance_ = are_mostly_zero ? 0 : variance_of(logs.data(), std::ssize(logs));
      if ((variance_ < 1 && !are_mostly_zero) || count >= most) return;
      count = std::fmin(most, std::ceil(count * std::clamp(1.5 * variance_, 2.0, 16.0)));
    }
  }

  double operator()(const Eigen::VectorXd& point) const { return estimate_(point); }

  /// The most estimates that take well under a minute.
  [[nodiscard]] Index affordable() const {
    return static_cast<Index>(std::fmin(1e9 / (normals_ + 1), 65536));
  }

  /// The weights' variance grows like exp of the log's, and a sample of them would not show it.
  void doubt_noise(LogEstimate& result) const {
    if (variance_ <= 6) return;
    result.doubt("The log likelihood's estimate has a variance of ", significant_text(variance_, 2),
                 ", above 6. Give hs::evidence a more precise estimator of the same likelihood.");
  }

 private:
  static constexpr double max_bytes = 64e6;

  NoisyLikelihood estimate_;
  double normals_ = 0;
  double variance_ = 0;
};

}  // namespace hastings::detail
