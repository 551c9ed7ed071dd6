// Log-likelihoods of linear, logistic and Poisson regression, with Stan's names.
#pragma once

#include <cstdio>

#include "hastings/math/density_parts.hpp"
#include "hastings/math/linear_predictor.hpp"

namespace hastings {

/// Any Eigen matrix or matrix expression of plain numbers, with one row for each observation.
template <class T>
concept DesignMatrix = detail::EigenDense<T> && detail::Arithmetic<typename T::Scalar>;

/// A vector of observed values, which all chains share.
template <class T>
concept Outcomes = Sequence<T> && std::same_as < RealOf<T>,
double > ;

namespace detail {

HASTINGS_INLINE packet::Doubles packet_of(double y, int /*p*/) { return simd::broadcast(y); }
HASTINGS_INLINE packet::Doubles packet_of(const Lanes& y, int p) { return y.packets[p]; }

/// The sum of squared residuals.
struct NormalFamily {
  static constexpr const char* name = "normal_id_glm_lpdf";
  static constexpr const char* outcomes = "finite";
  static constexpr double neutral_eta = 0;
  Lanes squares = 0.0;

  template <RealType Y>
  HASTINGS_INLINE static MaskOf<Y> allows(const Y& y) {
    return isfinite(y);
  }

  template <RealType Y>
  void add(const Y* y, const Lanes* eta, Index steps) {
    Lanes sum = 0.0;
    for (Index s = 0; s < steps; ++s) sum += square(y[s] - eta[s]);
    squares += sum;
  }

  [[nodiscard]] Lanes total() const { return squares; }
};

/// A row adds min(t, 0) - log(1 + exp(-|t|)), where t is the log odds of what was seen. The logs
/// are the costly part, so their arguments are multiplied, and one log serves many rows.
struct BernoulliFamily {
  static constexpr const char* name = "bernoulli_logit_glm_lpmf";
  static constexpr const char* outcomes = "0 or 1";
  static constexpr double neutral_eta = -infinity;
  Lanes linear = 0.0;
  Lanes product = 1.0;

  template <RealType Y>
  HASTINGS_INLINE static MaskOf<Y> allows(const Y& y) {
    return y == 0.0 || y == 1.0;
  }

  template <RealType Y>
  void add(const Y* y, const Lanes* eta, Index steps) {
    using packet::Doubles;
    for (int first = 0; first < Lanes::packet_count; first += 2) {
      Doubles sums[2]{};
      Doubles products[2]{product.packets[first], product.packets[first + 1]};
      for (Index s = 0; s < steps; ++s) {
        HASTINGS_UNROLL
        for (int k = 0; k < 2; ++k) {
          const Doubles x = eta[s].packets[first + k];
          const Doubles half_t = (packet_of(y[s], first + k) - 0.5) * x;
          sums[k] += simd::at_most(Doubles{}, half_t);
          const Doubles odds = packet::exp_beside_one(packet::negative_abs(x));
          products[k] = simd::multiply_add(products[k], odds, products[k]);
        }
      }
      for (int k = 0; k < 2; ++k) {
        linear.packets[first + k] += 2.0 * sums[k];
        product.packets[first + k] = products[k];
      }
    }
  }

  [[nodiscard]] Lanes total() const { return linear - log(product); }
};

/// The sum of y eta - exp(eta).
struct PoissonFamily {
  static constexpr const char* name = "poisson_log_glm_lpmf";
  static constexpr const char* outcomes = "a count (0, 1, 2, ...)";
  static constexpr double neutral_eta = -infinity;
  Lanes kernel = 0.0;

  template <RealType Y>
  HASTINGS_INLINE static MaskOf<Y> allows(const Y& y) {
    return y >= 0.0 && !is_not_count(y);
  }

  template <RealType Y>
  void add(const Y* y, const Lanes* eta, Index steps) {
    using packet::Doubles;
    for (int p = 0; p < Lanes::packet_count; ++p) {
      Doubles sum{};
      for (Index s = 0; s < steps; ++s) {
        const Doubles x = eta[s].packets[p];
        const Doubles count = packet_of(y[s], p);
        // The bound and the choice keep an infinite eta from giving NaN.
        const Doubles bounded = simd::at_most(simd::broadcast(1000.0), x);
        sum += packet::where(count == 0.0, Doubles{}, count * bounded) - packet::exp_of_sum(x);
      }
      kernel.packets[p] += sum;
    }
  }

  [[nodiscard]] Lanes total() const { return kernel; }
};

/// Hands `visit` the outcomes sixteen at a time, each once, and zeros in the lanes left over.
template <class Y, class Visit>
HASTINGS_INLINE void for_each_step(const Column<Y>& y, Visit visit) {
  for (Index i = 0; i < y.size(); i += lane_count) {
    if (i + lane_count <= y.size()) {
      visit(y.template step<lane_count>(i));
    } else {
      const LastStep last(y.size());
      visit(select(last.is_new, y.template step<lane_count>(last.first), 0.0));
    }
  }
}

template <class Y>
double sum_log_factorials(const Column<Y>& counts) {
  Lanes sum = 0.0;
  for_each_step(counts, [&](const Lanes& n) {
    const auto look_up = [&](Index i) { return log_factorials[static_cast<int>(n.array()[i])]; };
    sum += all(n < small_counts) ? gather_rows(0, look_up) : log_factorial(n);
  });
  return sum.array().sum();
}

template <class Family, class Y>
[[noreturn, gnu::cold, gnu::noinline]] void throw_outcome(const Column<Y>& y) {
  Index i = 0;
  while (i + 1 < y.size() && Family::allows(y[i])) ++i;
  char message[160];
  std::snprintf(message, sizeof message, "%s: y[%td] is %.15g, but must be %s", Family::name, i,
                y[i], Family::outcomes);
  throw std::invalid_argument(message);
}

/// Checks the shapes and the outcomes, and then sums over the rows.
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
  Mask allowed = true;
  for_each_step(y, [&](const Lanes& outcomes) { allowed = allowed && Family::allows(outcomes); });
  if (!all(allowed)) throw_outcome<Family>(y);
  return sum_rows<Family>(y, X, alpha, b);
}

}  // namespace detail

/// Linear regression: y is normal with mean alpha + X b and standard deviation `sigma`.
/// In all these functions `alpha` is one intercept, or a vector with an offset for each row.
template <Outcomes Y, DesignMatrix Matrix, Numbers Alpha, Sequence B, Number Sigma>
RealOf<Alpha, B, Sigma> normal_id_glm_lpdf(const Y& y, const Matrix& X, const Alpha& alpha,
                                           const B& b, const Sigma& sigma) {
  const auto squares = detail::glm<detail::NormalFamily>(detail::Column<Y>(y), X, alpha, b);
  const auto scale = detail::positive_parameter(sigma);
  return -0.5 * (squares * scale.inverse) * scale.inverse -
         static_cast<double>(X.rows()) * (scale.log + detail::log_root_two_pi);
}

/// Logistic regression: y is 0 or 1, with log odds alpha + X b.
template <Outcomes Y, DesignMatrix Matrix, Numbers Alpha, Sequence B>
RealOf<Alpha, B> bernoulli_logit_glm_lpmf(const Y& y, const Matrix& X, const Alpha& alpha,
                                          const B& b) {
  return detail::glm<detail::BernoulliFamily>(detail::Column<Y>(y), X, alpha, b);
}

/// Poisson regression: y is a count with mean exp(alpha + X b).
template <Outcomes Y, DesignMatrix Matrix, Numbers Alpha, Sequence B>
RealOf<Alpha, B> poisson_log_glm_lpmf(const Y& y, const Matrix& X, const Alpha& alpha, const B& b) {
  const detail::Column<Y> counts(y);
  const auto kernel = detail::glm<detail::PoissonFamily>(counts, X, alpha, b);
  return kernel - detail::sum_log_factorials(counts);
}

/// The same three, where X holds the intercept's column if there is one.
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

}  // namespace hastings
