// Learns the target's shape from a window. It works in coordinates that the last estimate has
// whitened, so any difference of scales or strength of correlation is learned a factor at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "hastings/adaptation/window.hpp"
#include "hastings/math/triangular.hpp"
#include "hastings/proposals/student_jump.hpp"

namespace hastings::detail {

/// Beyond this many coordinates, correlations cost more to learn and to use than they repay.
inline constexpr Index max_dense_dimension = 512;

/// Up to this many, even weak ones repay it, since they let jumps be accepted.
inline constexpr Index max_weakly_dense_dimension = 100;

inline double median(Eigen::VectorXd values) {
  double* const middle = values.data() + values.size() / 2;
  std::nth_element(values.data(), middle, values.data() + values.size());
  return *middle;
}

/// The lower triangle of rows' rows / count, or only its diagonal, for `count` rows from `first`.
inline Eigen::MatrixXd mean_products(const Eigen::MatrixXd& rows, Index first, Index count,
                                     bool dense) {
  const Index d = rows.cols();
  Eigen::MatrixXd products = spans::filled(d, dense ? d : 1, 0);
  for (Index top = first; top < first + count; top += rows_in_cache) {
    const Index height = (std::min)(rows_in_cache, first + count - top);
    const auto column = [&](Index j) { return spans::column(rows, j).part(top, height); };
    for (Index j = 0; j < d; ++j) {
      for (Index i = j; i < (dense ? d : j + 1); ++i) {
        products(i, dense ? j : 0) += spans::dot(column(i), column(j));
      }
    }
  }
  spans::scale(spans::all(products), 1 / static_cast<double>(count));
  return products;
}

inline Eigen::MatrixXd mean_products(const Eigen::MatrixXd& rows, bool dense) {
  return mean_products(rows, 0, rows.rows(), dense);
}

/// The share of the way to its null value that James and Stein move an estimate, given the squared
/// length of the estimate and of its noise. What stands out no more than noise might is dropped.
inline double shrinkage(double estimate, double noise, double terms) {
  return estimate > noise * (1 + 3 / std::sqrt(terms)) ? noise / estimate : 1.0;
}

/// A factor of the covariance of centred rows. Noise would squeeze the proposal in some direction,
/// so the estimate is shrunk towards a sphere by as much as the two halves of the rows disagree.
inline std::optional<Triangular> shrunk_factor(const Eigen::MatrixXd& rows) {
  const Index d = rows.cols();
  const bool dense = d <= max_dense_dimension;
  const Index half = rows.rows() / 2;
  const Eigen::MatrixXd a = mean_products(rows, 0, half, dense);
  const Eigen::MatrixXd b = mean_products(rows, rows.rows() - half, half, dense);

  Eigen::VectorXd sds(d);
  Eigen::VectorXd log_sds(d);
  double noise = 0;
  for (Index i = 0; i < d; ++i) {
    const Index j = dense ? i : 0;
    sds[i] = std::sqrt((a(i, j) + b(i, j)) / 2);
    log_sds[i] = std::log(sds[i]);
    noise += square((a(i, j) - b(i, j)) / (a(i, j) + b(i, j)) / 2);
  }
  const double mean = spans::mean(spans::all(log_sds));
  if (!std::isfinite(mean)) return std::nullopt;
  const auto n = static_cast<double>(d);
  const double kept = 1 - shrinkage(spans::scatter(spans::all(log_sds)), noise, n);
  Eigen::VectorXd scales(d);
  for (Index i = 0; i < d; ++i) scales[i] = std::exp(mean + kept * (log_sds[i] - mean));
  if (!dense || d == 1) return Triangular::from_diagonal(scales);

  Eigen::MatrixXd correlation = spans::filled(d, d, 0);
  noise = 0;
  for (Index j = 0; j < d; ++j) {
    for (Index i = j + 1; i < d; ++i) {
      correlation(i, j) = (a(i, j) + b(i, j)) / 2 / sds[i] / sds[j];
      // What both halves owe to a difference in their scales is not noise in the correlation.
      const double first = a(i, j) / std::sqrt(a(i, i)) / std::sqrt(a(j, j));
      const double second = b(i, j) / std::sqrt(b(i, i)) / std::sqrt(b(j, j));
      noise += square((first - second) / 2);
    }
  }
  const double share = shrinkage(spans::squares(spans::all(correlation)), noise, n * (n - 1) / 2);
  spans::scale(spans::all(correlation), 1 - (std::max)(1e-4, share));
  for (Index i = 0; i < d; ++i) correlation(i, i) = 1;
  const auto lower = cholesky(correlation);
  if (!lower) return std::nullopt;
  return Triangular::from_diagonal(scales) * Triangular::from_lower(*lower);
}

/// The factor's sds alone, if the eigenvalues of its correlations are all so near 1 that a walk
/// would hardly notice. Their mean inverse shows narrow directions, and their mean square long
/// ones.
inline Triangular without_weak_correlations(Triangular factor) {
  if (factor.is_diagonal()) return factor;
  const Index d = factor.size();
  Eigen::VectorXd lengths = spans::filled(d, 0);
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j <= i; ++j) lengths[i] += square(factor(i, j));
    lengths[i] = std::sqrt(lengths[i]);
  }
  Triangular sds = Triangular::from_diagonal(std::move(lengths));
  const Triangular correlated = sds.inverse() * factor;
  const Eigen::MatrixXd products = mean_products(correlated.matrix(), true);
  const auto n = static_cast<double>(d);
  double squares = 2 * spans::squares(spans::all(products));
  for (Index i = 0; i < d; ++i) squares -= square(products(i, i));
  const bool is_weak = correlated.inverse().squared_norm() < 1.5 * n && squares * n < 1.5;
  return is_weak ? sds : factor;
}

struct FittedJump {
  StudentJump proposal;
  /// From 0 where one scale describes the target, to 1 where its tails lie far beyond its bulk.
  double roughness;
};

/// A window's positions, whitened and split into each chain's mean and what is left.
class WhitenedWindow {
 public:
  /// Whitens the window's own positions too, so that its disagreement looks along every axis.
  WhitenedWindow(Window& window, const Triangular& factor)
      : centre_(window.positions.cols()),
        chain_means_(window.chains(), window.positions.cols()),
        spreads_(chain_means_.rows(), chain_means_.cols()) {
    for (Index j = 0; j < centre_.size(); ++j) {
      centre_[j] = spans::centre(spans::column(window.positions, j));
    }
    factor.solve_rows(window.positions);
    residuals_ = Eigen::MatrixXd(window.positions);
    for (Index j = 0; j < centre_.size(); ++j) {
      for (Index c = 0; c < window.chains(); ++c) {
        const spans::Output chain = window.of_chain(c, spans::column(residuals_, j));
        chain_means_(c, j) = spans::centre(chain);
        spreads_(c, j) = std::sqrt(spans::squares(chain));
      }
    }
    restrain_outliers(window);
  }

  /// How the factor should change. Only spread within chains counts, because that between them is
  /// no guide to a step while they are far apart.
  [[nodiscard]] std::optional<Triangular> factor_update() const {
    return shrunk_factor(residuals_);
  }

  /// The logarithm of the volume that a chain roamed, up to a constant.
  [[nodiscard]] double log_volume(Index chain) const {
    double sum = 0;
    for (Index j = 0; j < spreads_.cols(); ++j) sum += std::log(spreads_(chain, j));
    return sum;
  }

  /// A Student-t that covers all chains, given the `update` and the `factor` that it led to.
  /// It uses up the window's positions.
  [[nodiscard]] std::optional<FittedJump> fit_jump(Window& window, const Triangular& update,
                                                   const Triangular& factor,
                                                   bool chains_are_apart) const {
    Eigen::MatrixXd means = chain_means_;
    update.solve_rows(means);
    const bool may_be_dense = !factor.is_diagonal() || factor.size() <= max_weakly_dense_dimension;
    const std::optional<Triangular> widening = widening_by(means, chains_are_apart && may_be_dense);
    if (!widening) return std::nullopt;
    (update * *widening).solve_rows(window.positions);

    Eigen::VectorXd distances = spans::filled(window.positions.rows(), 0);
    for (Index j = 0; j < centre_.size(); ++j) {
      spans::update(spans::all(distances), spans::column(window.positions, j),
                    [](auto sum, auto x) { return sum + x * x; });
    }
    const auto d = static_cast<double>(centre_.size());
    // 1 for a Gaussian, and (degrees - 2) / (degrees - 4) for a Student-t.
    const double kurtosis = spans::squares(spans::all(distances)) /
                            spans::sum(spans::all(distances)) / spans::mean(spans::all(distances)) *
                            d / (d + 2);
    const double roughness = kurtosis > 1.25 ? (std::min)(1.0, std::log2(kurtosis / 1.25)) : 0;
    const int degrees = roughness == 1 ? 2 : degrees_for(kurtosis, d);
    // Matches the median distance, which heavy tails don't upset, and adds a margin.
    const double variance = 1.1 * median(distances) * (1 - 2.0 / 3 / degrees) / (d - 2.0 / 3);
    if (!(variance > 0 && variance < infinity)) return std::nullopt;
    return FittedJump{{centre_, (factor * *widening).scaled(std::sqrt(variance)), degrees},
                      roughness};
  }

 private:
  /// One chain on its way in from afar, or out in a heavy tail, must not set the shape for all.
  void restrain_outliers(const Window& window) {
    Eigen::VectorXd excess = spans::filled(window.chains(), 1);
    for (Index j = 0; j < spreads_.cols(); ++j) {
      const double most = 3 * median(spans::copy_of(spans::column(spreads_, j)));
      for (Index c = 0; c < excess.size() && most > 0; ++c) {
        excess[c] = (std::max)(excess[c], spreads_(c, j) / most);
      }
    }
    for (Index c = 0; c < excess.size(); ++c) {
      for (Index j = 0; j < spreads_.cols() && excess[c] > 1; ++j) {
        spans::scale(window.of_chain(c, spans::column(residuals_, j)), 1 / excess[c]);
      }
    }
  }

  static std::optional<Triangular> widening_by(const Eigen::MatrixXd& means, bool dense) {
    Eigen::MatrixXd between = mean_products(means, dense);
    if (!dense) {
      for (double& variance : spans::all(between)) variance = std::sqrt(1 + variance);
      return Triangular::from_diagonal(spans::copy_of(spans::all(between)));
    }
    for (Index i = 0; i < between.rows(); ++i) between(i, i) += 1;
    const auto lower = cholesky(between);
    return lower ? std::optional(Triangular::from_lower(*lower)) : std::nullopt;
  }

  /// Somewhat heavier tails than the kurtosis of the squared distances asks for.
  static int degrees_for(double kurtosis, double d) {
    const double matching = kurtosis > 1 ? 4 + 2 / (kurtosis - 1) : infinity;
    return 2 * static_cast<int>(std::clamp(matching / 3, 2.0, std::clamp(d, 4.0, 64.0)));
  }

  Eigen::VectorXd centre_;
  Eigen::MatrixXd chain_means_;  // chains x coordinates
  Eigen::MatrixXd spreads_;
  Eigen::MatrixXd residuals_;
};

}  // namespace hastings::detail
