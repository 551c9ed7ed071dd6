// Targets on which samplers tend to stop too soon, with exact means and tail quantiles.
#pragma once

#include <cmath>
#include <cstddef>
#include <hastings/hastings.hpp>
#include <vector>

namespace testing {

namespace hs = hastings;

struct Marginal {
  double mean, q05, q95;
};

struct Component {
  double log_weight, mean, sd;
};

/// The marginal of a continuous mixture of normals, `component(t)` for t from `low` to `high`.
template <class MakeComponent>
Marginal normal_mixture(double low, double high, MakeComponent component) {
  constexpr int points = 4000;
  std::vector<Component> parts;
  parts.reserve(points);
  double total = 0;
  double mean = 0;
  for (int i = 0; i < points; ++i) {
    const Component& part = parts.emplace_back(component(low + (high - low) * (i + 0.5) / points));
    total += std::exp(part.log_weight);
    mean += std::exp(part.log_weight) * part.mean;
  }
  const auto quantile = [&](double p) {
    double x = 0;
    for (int bit = 12; bit > -30; --bit) {
      double below = 0;
      for (const Component& part : parts) {
        below += std::exp(part.log_weight) * hs::Phi((x - part.mean) / part.sd);
      }
      x += std::ldexp(below < p * total ? 1 : -1, bit);
    }
    return x;
  };
  return {mean / total, quantile(0.05), quantile(0.95)};
}

inline Marginal normal_marginal(double sd) {
  return {0, sd * hs::normal_quantile(0.05), sd * hs::normal_quantile(0.95)};
}

/// The largest error of a mean, a 5% quantile or a 95% quantile, in the fit's own MCSE.
inline double worst_error(const hs::Fit& fit, const std::vector<Marginal>& exact) {
  const hs::Summary summary = fit.summary();
  double worst = 0;
  for (std::size_t j = 0; j < exact.size(); ++j) {
    const hs::SummaryRow& row = summary[j];
    for (const double error :
         {(row.mean - exact[j].mean) / row.mcse_mean, (row.q05 - exact[j].q05) / row.mcse_q05,
          (row.q95 - exact[j].q95) / row.mcse_q95}) {
      worst = std::isnan(error) ? hs::infinity : std::fmax(worst, std::abs(error));
    }
  }
  return worst;
}

struct StudentT3 {
  static hs::Fit fit(const hs::Options& options) {
    return hs::sample([](double x) { return -2 * std::log(3 + x * x); }, 0.0, options);
  }
  static std::vector<Marginal> exact() {  // a normal whose precision is Gamma(3/2, 3/2)
    return {normal_mixture(-20, 5, [](double t) {
      return Component{1.5 * (t - std::exp(t)), 0, std::exp(-t / 2)};
    })};
  }
};

/// x ~ N(0, sd), y ~ N(bend (x^2 - sd^2), 1).
struct Banana {
  double sd, bend;

  [[nodiscard]] hs::Fit fit(const hs::Options& options) const {
    const auto density = [&](const auto& x) {
      return -hs::square(x[0] / sd) / 2 - hs::square(x[1] - bend * (x[0] * x[0] - sd * sd)) / 2;
    };
    return hs::sample(hs::vectorised(density), Eigen::VectorXd::Zero(2), options);
  }
  [[nodiscard]] std::vector<Marginal> exact() const {
    return {normal_marginal(sd), normal_mixture(-8, 8, [&](double z) {
              return Component{-z * z / 2, bend * sd * sd * (z * z - 1), 1};
            })};
  }
};

/// Neal's funnel: v ~ N(0, 3), and every other coordinate ~ N(0, exp(v / 2)).
struct Funnel {
  hs::Index dimension;

  [[nodiscard]] hs::Fit fit(const hs::Options& options) const {
    const auto density = [n = dimension - 1](const auto& x) {
      return -x[0] * x[0] / 18 - (n * x[0] + x.tail(n).squaredNorm() * hs::exp(-x[0])) / 2;
    };
    return hs::sample(hs::vectorised(density), Eigen::VectorXd::Zero(dimension), options);
  }
  [[nodiscard]] std::vector<Marginal> exact() const {
    std::vector<Marginal> all(static_cast<std::size_t>(dimension),
                              normal_mixture(-8, 8, [](double z) {
                                return Component{-z * z / 2, 0, std::exp(1.5 * z)};
                              }));
    all[0] = normal_marginal(3);
    return all;
  }
};

/// Eight schools (Rubin 1981), with parameters mu, tau and the eight effects themselves.
struct CentredSchools {
  Eigen::Array<double, 8, 1> y{28, 8, -3, 7, -1, 1, 18, 12};
  Eigen::Array<double, 8, 1> sigma{15, 10, 16, 11, 9, 11, 10, 18};

  [[nodiscard]] hs::Fit fit(const hs::Options& options) const {
    const auto density = [&](const auto& x) {
      return hs::normal_lpdf(x[0], 0, 5) + hs::cauchy_lpdf(x[1], 0, 5) +
             hs::normal_lpdf(x.tail(8), x[0], x[1]) + hs::normal_lpdf(y, x.tail(8), sigma);
    };
    const hs::Parameters start{
        {"mu", 0.0}, {"tau", 1.0, hs::positive}, {"theta", Eigen::VectorXd::Zero(8)}};
    return hs::sample(hs::vectorised(density), start, options);
  }

  [[nodiscard]] std::vector<Marginal> exact() const {
    const auto over_tau = [](auto component) { return normal_mixture(0, 16, component); };
    std::vector<Marginal> all{
        over_tau([&](double root) { return mu_given(root); }), over_tau([&](double root) {
          return Component{mu_given(root).log_weight, root * root, root / 200};
        })};
    for (int j = 0; j < 8; ++j) {
      all.push_back(over_tau([&](double root) {
        const Component mu = mu_given(root);
        const double pooled = 1 / (1 + hs::square(root * root / sigma[j]));
        return Component{mu.log_weight, y[j] + pooled * (mu.mean - y[j]),
                         std::hypot(std::sqrt(pooled) * root * root, pooled * mu.sd)};
      }));
    }
    return all;
  }

  /// The posterior of mu given the square root of tau, weighted by the posterior of that root.
  [[nodiscard]] Component mu_given(double root) const {
    const double tau = root * root;
    const Eigen::Array<double, 8, 1> variance = sigma.square() + tau * tau;
    const double sd = 1 / std::sqrt(variance.inverse().sum() + 1.0 / 25);
    const double mean = sd * sd * (y / variance).sum();
    return {std::log(root * sd) + hs::cauchy_lpdf(tau, 0, 5) + hs::normal_lpdf(mean, 0, 5) +
                hs::normal_lpdf(y, mean, variance.sqrt().eval()),
            mean, sd};
  }
};

/// 0.9 N(0, I) + 0.1 N(0, 25 I) in ten dimensions.
struct ScaleMixture {
  static hs::Fit fit(const hs::Options& options) {
    const auto density = [](const auto& x) {
      return hs::log_mix(0.9, hs::normal_lpdf(x, 0, 1), hs::normal_lpdf(x, 0, 5));
    };
    return hs::sample(hs::vectorised(density), Eigen::VectorXd::Zero(10), options);
  }
  static std::vector<Marginal> exact() {
    const Marginal each = normal_mixture(0, 1, [](double u) {
      return Component{0, 0, u < 0.9 ? 1.0 : 5.0};
    });
    return {10, each};
  }
};

}  // namespace testing
