// Log-likelihoods of linear, logistic and Poisson regression, with Stan's names.
#pragma once

#include <span>

#include "hastings/math/glm_families.hpp"

namespace hastings {

/// Any Eigen matrix or matrix expression of plain numbers, with one row for each observation.
template <class T>
concept DesignMatrix = detail::EigenDense<T> && detail::Arithmetic<typename T::Scalar>;

/// A vector of observed values, which all chains share.
template <class T>
concept Outcomes = Sequence<T> && std::same_as < RealOf<T>,
double > ;

namespace detail {

/// The lanes up to the first that all the later ones repeat, if they are few. Otherwise all.
template <class Alpha, class B>
int distinct_lanes(const Alpha& alpha, const Reader<B>& b) {
  const auto changes = [](const Lanes& x) { return (x != lane(x, lane_count - 1)).bits(); };
  unsigned changed = 0;
  if constexpr (std::same_as<Alpha, Lanes>) changed = changes(alpha);
  for (Index j = 0; j < b.size(); ++j) {
    changed |= changes(b[j]);
    if (changed >> (lane_count / 2 - 1) != 0) return lane_count;
  }
  return static_cast<int>(std::bit_width(changed)) + 1;
}

inline constexpr Index most_coefficients_by_lane = 128;

/// A group of few chains repeats its last in the spare lanes. Each chain then does better to fill
/// the lanes with rows.
template <class Family, class Y, class Matrix, class Alpha, class B>
[[gnu::noinline]] Lanes sum_rows_by_lane(const Column<Y>& y, const Matrix& X, const Alpha& alpha,
                                         const Reader<B>& b, int lanes) {
  double values[most_coefficients_by_lane];
  const std::span<const double> mine(values, static_cast<std::size_t>(b.size()));
  Lanes result;
  for (int i = 0; i < lanes; ++i) {
    for (Index j = 0; j < b.size(); ++j) values[j] = lane(b[j], i);
    if constexpr (std::same_as<Alpha, Lanes>) {
      lane(result, i) = sum_rows<Family>(y, X, lane(alpha, i), mine);
    } else {
      lane(result, i) = sum_rows<Family>(y, X, alpha, mine);
    }
  }
  for (int i = lanes; i < lane_count; ++i) lane(result, i) = lane(result, lanes - 1);
  return result;
}

/// Checks the shapes, and then sums over the rows.
template <class Family, class Y, class Matrix, class Alpha, class B>
RealOf<Alpha, B> glm(const Column<Y>& y, const Matrix& X, const Alpha& alpha, const B& b) {
  constexpr const char* rows = "the number of rows of X";
  if (y.size() != X.rows()) throw_sizes(Family::name, "the length of y", y.size(), rows, X.rows());
  if (std::ssize(b) != X.cols()) {
    throw_sizes(Family::name, "the number of coefficients", std::ssize(b),
                "the number of columns of X", X.cols());
  }
  if constexpr (Sequence<Alpha>) {
    if (std::ssize(alpha) != X.rows()) {
      throw_sizes(Family::name, "the length of alpha", std::ssize(alpha), rows, X.rows());
    }
  }
  if constexpr (std::same_as<RealOf<Alpha, B>, Lanes> &&
                (Number<Alpha> || std::same_as<RealOf<Alpha>, double>)) {
    if (X.cols() <= most_coefficients_by_lane) {
      const Reader<B> coefficients(b);
      const int lanes = distinct_lanes(alpha, coefficients);
      if (lanes < lane_count && X.rows() >= 8 * Index{lanes}) {  // fewer don't repay the calls
        return sum_rows_by_lane<Family>(y, X, alpha, coefficients, lanes);
      }
    }
  }
  return sum_rows<Family>(y, X, alpha, b);
}

}  // namespace detail

/// Linear regression: y is normal with mean alpha + X b and standard deviation `sigma`.
/// In all these functions `alpha` is one intercept, or a vector with an offset for each row.
template <Outcomes Y, DesignMatrix Matrix, Numbers Alpha, Sequence B, Number Sigma>
RealOf<Alpha, B, Sigma> normal_id_glm_lpdf(const Y& y, const Matrix& X, const Alpha& alpha,
                                           const B& b, const Sigma& sigma) {
  const detail::Column<Y> outcomes(y);
  const auto squares = detail::glm<detail::NormalFamily>(outcomes, X, alpha, b);
  // An outcome that isn't finite leaves no lane finite.
  if (!any(isfinite(squares))) detail::check_each_outcome<detail::NormalFamily>(outcomes);
  const auto scale = detail::positive_parameter(sigma);
  return -0.5 * (squares * scale.inverse) * scale.inverse -
         static_cast<double>(X.rows()) * (scale.log + detail::log_root_two_pi);
}

/// Logistic regression: y is 0 or 1, with log odds alpha + X b.
template <Outcomes Y, DesignMatrix Matrix, Numbers Alpha, Sequence B>
RealOf<Alpha, B> bernoulli_logit_glm_lpmf(const Y& y, const Matrix& X, const Alpha& alpha,
                                          const B& b) {
  const detail::Column<Y> outcomes(y);
  const auto result = detail::glm<detail::BernoulliFamily>(outcomes, X, alpha, b);
  detail::BernoulliFamily::check(outcomes);
  return result;
}

/// Poisson regression: y is a count with mean exp(alpha + X b).
template <Outcomes Y, DesignMatrix Matrix, Numbers Alpha, Sequence B>
RealOf<Alpha, B> poisson_log_glm_lpmf(const Y& y, const Matrix& X, const Alpha& alpha, const B& b) {
  const detail::Column<Y> counts(y);
  const auto kernel = detail::glm<detail::PoissonFamily>(counts, X, alpha, b);
  return kernel - detail::PoissonFamily::checked_log_factorials(counts);
}

/// The same less the sum of log(y!), a constant that large counts make dear. Draws don't depend on
/// it, but the evidence does.
template <Outcomes Y, DesignMatrix Matrix, Numbers Alpha, Sequence B>
RealOf<Alpha, B> poisson_log_glm_lupmf(const Y& y, const Matrix& X, const Alpha& alpha,
                                       const B& b) {
  const detail::Column<Y> counts(y);
  const auto kernel = detail::glm<detail::PoissonFamily>(counts, X, alpha, b);
  detail::PoissonFamily::check(counts, [](detail::packet::Doubles /*n*/) {});
  return kernel;
}

/// The same four, where X holds the intercept's column if there is one.
template <Outcomes Y, DesignMatrix Matrix, Sequence B, Number Sigma>
RealOf<B, Sigma> normal_id_glm_lpdf(const Y& y, const Matrix& X, const B& b, const Sigma& sigma) {
  return normal_id_glm_lpdf(y, X, 0.0, b, sigma);
}

template <Outcomes Y, DesignMatrix Matrix, Sequence B>
RealOf<B> bernoulli_logit_glm_lpmf(const Y& y, const Matrix& X, const B& b) {
  return bernoulli_logit_glm_lpmf(y, X, 0.0, b);
}

template <Outcomes Y, DesignMatrix Matrix, Sequence B>
RealOf<B> poisson_log_glm_lpmf(const Y& y, const Matrix& X, const B& b) {
  return poisson_log_glm_lpmf(y, X, 0.0, b);
}

template <Outcomes Y, DesignMatrix Matrix, Sequence B>
RealOf<B> poisson_log_glm_lupmf(const Y& y, const Matrix& X, const B& b) {
  return poisson_log_glm_lupmf(y, X, 0.0, b);
}

}  // namespace hastings
