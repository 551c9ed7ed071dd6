// Turns a standard normal into a variate of another law, by the inverse of that law's distribution
// function. Each is increasing in the normal, so correlated normals give correlated variates.
// Invalid parameters give NaN. On lanes they work lane by lane.
#pragma once

#include <algorithm>
#include <cmath>

#include "hastings/math/elementary.hpp"
#include "hastings/math/tails.hpp"

namespace hastings {
namespace detail {

template <class Function, Number... Values>
CommonReal<Values...> for_each_lane(const Function& function, const Values&... values) {
  if constexpr (std::same_as<CommonReal<Values...>, Lanes>) {
    return by_lane(function, Lanes(values)...);
  } else {
    return function(static_cast<double>(values)...);
  }
}

/// Beyond this, a normal's tail is below the smallest double.
inline constexpr double largest_normal = 37;

/// The log of the mass below exp(y), or above it, of a gamma law of rate 1; and its slope in y.
struct GammaTail {
  double log, slope;
};

inline GammaTail gamma_tail(double y, double shape, bool upper) {
  const double x = std::exp(y);
  const double log_density = shape * y - x - hastings::lgamma(shape);
  const bool has_upper = x > shape + 1;
  double factor = 0;
  if (has_upper) {  // Legendre's continued fraction, by Lentz's method
    double b = x + 1 - shape;
    double c = infinity;
    double d = factor = 1 / b;
    for (int i = 1; i == 1 || std::abs(c * d - 1) > 1e-15; ++i) {
      b += 2;
      c = b + i * (shape - i) / c;
      d = 1 / (b + i * (shape - i) * d);
      factor *= c * d;
    }
  } else {
    double term = 1 / shape;
    for (int i = 1; term > 1e-17 * factor; ++i) {
      factor += term;
      term *= x / (shape + i);
    }
  }
  const double known = std::fmin(log_density + std::log(factor), -1e-300);
  const double log_tail = has_upper == upper ? known : log1m_exp(known);
  return {log_tail, (upper ? -1 : 1) * std::exp(log_density - log_tail)};
}

inline double gamma_of_normal(double u, double shape) {
  if (!(shape > 0 && shape < infinity) || std::isnan(u)) return not_a_number;
  u = std::clamp(u, -largest_normal, largest_normal);
  // Wilson and Hilferty's cube, which for a huge shape is closer than rounding lets Newton come.
  const double root = 1 - 1 / (9 * shape) + u / (3 * std::sqrt(shape));
  if (shape > 1e7) return shape * root * root * root;

  // Either tail is log-concave in log x, so Newton's method converges from anywhere within bounds.
  const double wanted = log_normal_cdf(-std::abs(u));
  const double lowest = (log_normal_cdf(u) + hastings::lgamma(shape + 1)) / shape;
  const double highest = std::log(shape + std::sqrt(-2 * shape * wanted) - wanted);
  double y = root > 0 ? std::log(shape) + 3 * std::log(root) : lowest;
  y = std::fmin(std::fmax(y, lowest), highest);
  for (int i = 0; i < 100; ++i) {
    const GammaTail tail = gamma_tail(y, shape, u > 0);
    const double step = (wanted - tail.log) / tail.slope;
    y = std::fmin(std::fmax(y + step, lowest), highest);
    if (std::abs(step) < 1e-8 / std::sqrt(1 + shape)) break;
  }
  return std::exp(y);
}

struct CountMoments {
  double mean, variance;
  /// The third central moment over the variance.
  double skew;
};

/// For a law with one mode, where `ratio(k)` is the mass of k + 1 over that of k.
template <class LogMass, class Ratio>
double count_of_normal(double u, const CountMoments& law, const LogMass& log_mass,
                       const Ratio& ratio) {
  if (std::isnan(u)) return u;
  u = std::clamp(u, -largest_normal, largest_normal);
  if (law.variance > 1e6) {  // Cornish and Fisher's expansion gets each mass to about 1 / variance
    return std::round(law.mean + std::sqrt(law.variance) * u + law.skew * (u * u - 1) / 6);
  }
  if (law.mean < 50 && u < 4) {
    double k = 0;
    double mass = std::exp(log_mass(k));
    for (double left = Phi(u) - mass; left > 0; left -= mass) mass *= ratio(k++);
    return k;
  }
  // Walks out from the middle until what is left is negligible, and then sums the tail inwards.
  const double tail = Phi(-std::abs(u));
  const double way = u > 0 ? 1 : -1;
  const auto factor = [&](double k, double step) {
    if (step > 0) return ratio(k);
    return k > 0 ? 1 / ratio(k - 1) : 0;
  };
  double k = std::floor(law.mean);
  double mass = std::exp(log_mass(k));
  for (double next = mass * factor(k, way); next > 1e-14 * tail; next *= factor(k, way)) {
    mass = next;
    k += way;
  }
  for (double left = tail - mass; left > 0; left -= mass) {
    mass *= factor(k, -way);
    k -= way;
  }
  return k;
}

inline double poisson_of_normal(double u, double mean) {
  if (!(mean >= 0 && mean < infinity)) return not_a_number;
  return count_of_normal(
      u, {mean, mean, 1},
      [&](double k) { return k > 0 ? k * std::log(mean) - mean - hastings::lgamma(k + 1) : -mean; },
      [&](double k) { return mean / (k + 1); });
}

inline double binomial_of_normal(double u, double trials, double p) {
  if (!(p >= 0 && p <= 1) || std::isnan(trials) || is_not_count(trials)) return not_a_number;
  const bool counts_failures = p > 0.5;
  if (counts_failures) p = 1 - p;
  const double odds = p / (1 - p);
  const auto log_mass = [&](double k) {
    return trials * std::log1p(-p) + (k > 0 ? lchoose(trials, k) + k * std::log(odds) : 0);
  };
  const double count =
      count_of_normal(counts_failures ? -u : u, {trials * p, trials * p * (1 - p), 1 - 2 * p},
                      log_mass, [&](double k) { return odds * (trials - k) / (k + 1); });
  return counts_failures ? trials - count : count;
}

}  // namespace detail

/// Uniform between 0 and 1, and never either.
template <Number U>
CommonReal<U> to_uniform(const U& u) {
  const CommonReal<U> p = Phi(u);
  return select(p < 1e-300, 1e-300, select(p > 1 - 0x1p-53, 1 - 0x1p-53, p));
}

/// Exponential with this rate.
template <Number U, Number Rate>
CommonReal<U, Rate> to_exponential(const U& u, const Rate& rate) {
  return -detail::log_normal_cdf(-static_cast<CommonReal<U>>(u)) /
         detail::if_positive(static_cast<CommonReal<Rate>>(rate));
}

/// Gamma with this shape and rate.
template <Number U, Number Shape, Number Rate>
CommonReal<U, Shape, Rate> to_gamma(const U& u, const Shape& shape, const Rate& rate) {
  return detail::for_each_lane(detail::gamma_of_normal, u, shape) /
         detail::if_positive(static_cast<CommonReal<Rate>>(rate));
}

/// Poisson with this mean.
template <Number U, Number Mean>
CommonReal<U, Mean> to_poisson(const U& u, const Mean& mean) {
  return detail::for_each_lane(detail::poisson_of_normal, u, mean);
}

/// The successes in this many trials, each with probability `p`.
template <Number U, Number Trials, Number P>
CommonReal<U, Trials, P> to_binomial(const U& u, const Trials& trials, const P& p) {
  return detail::for_each_lane(detail::binomial_of_normal, u, trials, p);
}

}  // namespace hastings
