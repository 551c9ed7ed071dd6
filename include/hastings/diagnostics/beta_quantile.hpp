// Central quantiles of the beta distribution, which the MCSE of a quantile needs.
#pragma once

#include <cmath>
#include <numbers>

#include "hastings/math/normal_quantile.hpp"

namespace hastings::detail {

/// log Gamma(x) less Stirling's formula, for x >= 1. (std::lgamma writes to a global.)
inline double stirling_error(double x) {
  double shifted = 0;
  while (x < 12) {
    shifted += (x + 0.5) * std::log1p(1 / x) - 1;
    x += 1;
  }
  return shifted +
         polynomial_at(1 / (x * x), 1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188) / x;
}

/// The distribution function of Beta(a, b) at x, over x^a (1 - x)^b / B(a, b), by its continued
/// fraction. It converges quickly below the mean.
inline double beta_fraction(double x, double a, double b) {
  // Successive convergents, rescaled so that the latest denominator is 1.
  double value = 1 / (1 - (a + b) * x / (a + 1));
  double previous_numerator = value;
  double previous_denominator = value;
  for (int step = 1; step < 100'000; ++step) {
    const double m = step;
    const double even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
    const double odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1));
    const double numerator = value + even * previous_numerator;
    const double denominator = 1 + even * previous_denominator;
    const double scale = 1 / (denominator + odd);
    const double next = (numerator + odd * value) * scale;
    if (std::abs(next - value) <= 1e-13 * std::abs(next)) return next / a;
    previous_numerator = numerator * scale;
    previous_denominator = denominator * scale;
    value = next;
  }
  return value / a;
}

/// The `p` quantile of Beta(a, b), for a, b >= 1 and p between 0.1 and 0.9.
inline double beta_quantile(double p, double a, double b) {
  if (p > 0.5) return 1 - beta_quantile(1 - p, b, a);
  const double mean = a / (a + b);
  const double log_peak = 0.5 * std::log(mean * b / (2 * std::numbers::pi)) +
                          stirling_error(a + b) - stirling_error(a) - stirling_error(b);
  // Halley's method on the logit scale, where the density is log-concave and nearly normal.
  const double z = normal_quantile(p);
  double logit = std::log(a / b) + z * std::sqrt(1 / a + 1 / b) + (1 / b - 1 / a) * (z * z + 2) / 6;
  for (int iteration = 0; iteration < 50; ++iteration) {
    const double x = 1 / (1 + std::exp(-logit));
    const double density = std::exp(log_peak + a * std::log1p((x - mean) / mean) +
                                    b * std::log1p((mean - x) / (1 - mean)));
    const double newton = beta_fraction(x, a, b) - p / density;
    logit -= newton / (1 - 0.5 * newton * (a - (a + b) * x));
    if (std::abs(newton) * density < 1e-4) break;  // The error left is the cube of this.
  }
  return 1 / (1 + std::exp(-logit));
}

}  // namespace hastings::detail
