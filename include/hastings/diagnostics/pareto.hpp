// Pareto k: how heavy the upper tail of importance ratios is (Vehtari et al. 2024).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "hastings/diagnostics/diagnostics.hpp"
#include "hastings/math/message.hpp"
#include "hastings/math/spans.hpp"

namespace hastings {
namespace detail {

/// The shape of a generalised Pareto law, fitted to ascending exceedances as by Zhang and Stephens
/// (2009) and then shrunk towards 1/2. Infinite if ties leave it undefined.
inline double pareto_shape(spans::Input excess) {
  const auto n = static_cast<double>(excess.size);
  const auto shape_at = [&](double theta) {
    double sum = 0;
    for (const double x : excess) sum += std::log1p(-theta * x);
    return sum / n;
  };
  const double quartile = excess[(excess.size + 2) / 4 - 1];
  if (!(quartile > 0)) return infinity;

  // The posterior mean of theta on a grid, with weights relative to the largest so far.
  const int grid = 30 + static_cast<int>(std::sqrt(n));
  double highest = -infinity;
  double weights = 0;
  double moment = 0;
  for (int j = 0; j < grid; ++j) {
    const double theta =
        1 / excess[excess.size - 1] + (1 - std::sqrt(grid / (j + 0.5))) / (3 * quartile);
    const double k = shape_at(theta);
    const double height = n * (std::log(-theta / k) - k - 1);
    const double fade = std::exp((std::min)(0.0, highest - height));
    highest = (std::max)(highest, height);
    weights = fade * weights + std::exp(height - highest);
    moment = fade * moment + std::exp(height - highest) * theta;
  }
  const double shape = (n * shape_at(moment / weights) + 5) / (n + 10);
  return std::isnan(shape) ? infinity : shape;
}

template <class Values>
double pareto_k_of(Values logs, double efficiency) {
  if (!(efficiency > 0)) fail("pareto_k: the efficiency is ", efficiency, ", but must be positive");
  if (!std::all_of(logs.begin(), logs.end(), [](double x) { return x < infinity; })) {
    return not_a_number;
  }
  const auto n = static_cast<double>(logs.size());
  const auto length =
      static_cast<std::ptrdiff_t>(std::ceil((std::min)(n / 5, 3 * std::sqrt(n / efficiency))));
  if (length < 5) return infinity;
  const auto tail = logs.end() - length;
  std::nth_element(logs.begin(), tail - 1, logs.end());
  std::sort(tail, logs.end());
  const double largest = logs.back();
  if (!(largest - *tail >= 0x1p-52 / 100)) return infinity;
  const double cutoff = std::exp(*(tail - 1) - largest);
  for (auto x = tail; x != logs.end(); ++x) *x = std::exp(*x - largest) - cutoff;
  return pareto_shape({&*tail, length});
}

}  // namespace detail

/// The tail shape of ratios, given their logs. They have a variance if k < 1/2, and a mean if
/// k < 1. `efficiency` is their ESS divided by their number. Infinite for 20 values or fewer and
/// where the tail is mostly ties; NaN if a value is NaN or +infinity.
template <ChainMatrix Logs>
double pareto_k(const Logs& log_ratios, double efficiency = 1) {
  std::vector<double> logs(log_ratios.size());
  Eigen::MatrixXd::Map(logs.data(), log_ratios.rows(), log_ratios.cols()) = log_ratios;
  return detail::pareto_k_of(std::move(logs), efficiency);
}

}  // namespace hastings
