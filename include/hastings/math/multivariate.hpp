// Log densities of laws whose outcome or parameter is a whole vector.
#pragma once

#include "hastings/math/density_parts.hpp"

namespace hastings {

namespace detail {

/// Where the entries are not probabilities that sum to 1. The tolerance is Stan's.
template <class Values>
auto is_not_simplex(const Values& p) {
  using Real = typename Values::Value;
  Real sum = 0.0;
  MaskOf<Real> negative = false;
  for (Index k = 0; k < p.size(); ++k) {
    sum += p[k];
    negative = negative || p[k] < 0.0;
  }
  return MaskOf<Real>(negative || abs(sum - 1.0) > 1e-8);
}

/// The sum of `log_probability(k)` over outcomes that count from 1, with k counted from 0.
template <RealType Real, class N, class LogProbability>
Real sum_categories(const N& n, Index categories, LogProbability log_probability) {
  static_assert(std::same_as<RealOf<N>, double>, "a category is data, and can't be lanes");
  const auto term = [&](double category) -> Real {
    if (category >= 1 && category <= static_cast<double>(categories) && !is_not_count(category)) {
      return log_probability(static_cast<Index>(category) - 1);
    }
    return validity(category) - infinity;
  };
  return sum_terms("categorical", term, n);
}

}  // namespace detail

/// Dirichlet with concentrations `alpha`, as a density of all but the last entry of `theta`.
template <Sequence Theta, Sequence Alpha>
RealOf<Theta, Alpha> dirichlet_lpdf(const Theta& theta, const Alpha& alpha) {
  const detail::Reader<Theta> p(theta);
  const detail::Reader<Alpha> shapes(alpha);
  if (p.size() != shapes.size()) {
    detail::throw_sizes("dirichlet_lpdf", "the length of theta", p.size(), "that of alpha",
                        shapes.size());
  }
  RealOf<Theta, Alpha> kernel = 0.0;
  RealOf<Alpha> total = 0.0;
  RealOf<Alpha> log_gammas = 0.0;
  for (Index k = 0; k < p.size(); ++k) {
    const auto shape = detail::as_shape(shapes[k]);
    kernel += detail::log_power(log(p[k]), shape.value - 1.0);
    total += shape.value;
    log_gammas += shape.log_gamma;
  }
  return detail::supported(detail::is_not_simplex(p), kernel, lgamma(total) - log_gammas);
}

/// Normal with mean `mu` and covariance L L'. Only the lower triangle of `L` is read.
template <Sequence Y, Sequence Mu, class Factor>
CommonReal<RealOf<Y, Mu>, typename Factor::Scalar> multi_normal_cholesky_lpdf(
    const Y& y, const Mu& mu, const Eigen::DenseBase<Factor>& L) {
  using Real = CommonReal<RealOf<Y, Mu>, typename Factor::Scalar>;
  constexpr const char* name = "multi_normal_cholesky_lpdf";
  const detail::Reader<Y> x(y);
  const detail::Reader<Mu> mean(mu);
  const Index n = x.size();
  if (mean.size() != n) detail::throw_sizes(name, "the length of y", n, "that of mu", mean.size());
  if (L.rows() != n)
    detail::throw_sizes(name, "the length of y", n, "the number of rows of L", L.rows());
  if (L.cols() != n)
    detail::throw_sizes(name, "the length of y", n, "the number of columns of L", L.cols());

  constexpr Index stack_size = 128;
  Real on_stack[stack_size];
  Vector<Real> on_heap(n > stack_size ? n : 0);
  Real* const z = n > stack_size ? on_heap.data() : on_stack;

  const detail::Evaluator<Factor> factor(L.derived());
  Real sum = -detail::log_root_two_pi * static_cast<double>(n);
  for (Index i = 0; i < n; ++i) {
    Real residual = x[i] - mean[i];
    for (Index j = 0; j < i; ++j) residual -= factor.coeff(i, j) * z[j];
    const auto scale = detail::as_positive(CommonReal<typename Factor::Scalar>(factor.coeff(i, i)));
    z[i] = residual * scale.inverse;
    sum -= 0.5 * z[i] * z[i] + scale.log;
  }
  return sum;
}

/// Category `n`, counted from 1 as in Stan, with probabilities `theta`. A vector `n` gives the sum.
template <Numbers N, Sequence Theta>
RealOf<Theta> categorical_lpmf(const N& n, const Theta& theta) {
  const detail::Reader<Theta> p(theta);
  const auto sum =
      detail::sum_categories<RealOf<Theta>>(n, p.size(), [&](Index k) { return log(p[k]); });
  return select(detail::is_not_simplex(p), not_a_number, sum);
}

/// The same with probabilities in proportion to exp(`beta`).
template <Numbers N, Sequence Beta>
RealOf<Beta> categorical_logit_lpmf(const N& n, const Beta& beta) {
  using Real = RealOf<Beta>;
  const detail::Reader<Beta> weights(beta);
  const Real total = detail::log_sum_exp_over<Real>([&](auto visit) {
    for (Index k = 0; k < weights.size(); ++k) visit(weights[k]);
  });
  const Real sum =
      detail::sum_categories<Real>(n, weights.size(), [&](Index k) { return weights[k] - total; });
  return select(isfinite(total), sum, not_a_number);
}

}  // namespace hastings
