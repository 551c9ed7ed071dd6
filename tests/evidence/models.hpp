// Models whose evidence is known. They share one type, so that a program compiles one sampler.
#pragma once

#include <cmath>
#include <functional>
#include <hastings/hastings.hpp>
#include <numbers>
#include <string>
#include <vector>

#include "../../examples/pima_models.hpp"
#include "support/csv.hpp"

namespace testing {

namespace hs = hastings;

/// A generic log density with its type erased.
class AnyDensity {
 public:
  template <class F>
  requires(!std::same_as<F, AnyDensity>) AnyDensity(const F& f) : plain_(f), on_lanes_(f) {}

  double operator()(const Eigen::VectorXd& x) const { return plain_(x); }
  hs::Lanes operator()(const hs::Vector<hs::Lanes>& x) const { return on_lanes_(x); }

 private:
  std::function<double(const Eigen::VectorXd&)> plain_;
  std::function<hs::Lanes(const hs::Vector<hs::Lanes>&)> on_lanes_;
};

struct KnownModel {
  KnownModel(std::string title, const AnyDensity& prior, const AnyDensity& likelihood,
             hs::Parameters parameters, double exact, double exact_error = 0)
      : name(std::move(title)),
        target(hs::vectorised(prior), hs::vectorised(likelihood)),
        start(std::move(parameters)),
        log_z(exact),
        log_z_error(exact_error) {}

  std::string name;
  hs::Posterior<hs::Vectorised<AnyDensity>, hs::Vectorised<AnyDensity>> target;
  hs::Parameters start;
  double log_z;
  double log_z_error;

  [[nodiscard]] hs::Fit fit(const hs::Options& options) const {
    return hs::sample(target, start, options);
  }

  /// How far off an estimate is, in standard errors.
  [[nodiscard]] double score(const hs::Evidence& z) const {
    return (z.unchecked_log_z() - log_z) / std::hypot(z.std_error(), log_z_error);
  }
};

/// The log of a prior's integral, found as from a posterior whose last draw is the start of `at`.
template <class Prior>
hs::detail::LogEstimate prior_integral(const Prior& prior, const hs::Parameters& at, int seed = 1) {
  using namespace hs::detail;
  const Problem<> problem(hs::ExternalDraws{.draws = at.start().transpose(), .parameters = at}, {});
  return PriorIntegrator<>(at, problem.draws().point(0), seed,
                           sample_integrand<Integrand>)(problem.erase<hs::Parameters>(prior));
}

inline AnyDensity flat() {
  return [](const auto& x) { return hs::zero_like(x); };
}

inline KnownModel sine() {
  return {"sine",
          [](const auto& x) { return hs::uniform_lpdf(x[0], 0, std::numbers::pi); },
          [](const auto& x) { return hs::log(hs::sin(x[0])); },
          {{"theta", 1.0}},
          std::log(2 / std::numbers::pi)};
}

/// `d` copies of theta ~ N(0, sd), with one observation y ~ N(theta, 1).
inline KnownModel conjugate(hs::Index d, double sd = 10, double y = 2) {
  return {hs::detail::message("normal, d = ", d, ", prior sd ", sd),
          [=](const auto& x) { return -x.squaredNorm() / (2 * sd * sd); },
          [=](const auto& x) { return hs::normal_lpdf(x, y, 1); },
          {{"theta", Eigen::VectorXd::Zero(d)}},
          static_cast<double>(d) * hs::normal_lpdf(y, 0, std::hypot(1, sd))};
}

inline KnownModel binomial() {
  return {"2 successes in 10",
          flat(),
          [](const auto& p) { return hs::binomial_lpmf(2, 10, p[0]); },
          {{"p", 0.5, hs::between(0, 1)}},
          -std::log(11)};
}

inline KnownModel banana() {
  return {"banana",
          [](const auto& x) { return hs::uniform_lpdf(x, -500, 500); },
          [](const auto& x) {
            return hs::normal_lpdf(x[0], 0, 1) + hs::normal_lpdf(x[1], x[0] * x[0], 0.5);
          },
          {{"x", Eigen::VectorXd::Zero(2)}},
          -2 * std::log(1000)};
}

/// Model 1 or 2 of Friel and Wyse. The reference is from 600,000 importance draws, made in NumPy.
inline KnownModel pima(int model) {
  const PimaData data = read_pima();
  const Eigen::MatrixXd X = pima_design(data, model == 2);
  return {hs::detail::message("Pima ", model),
          [](const auto& b) { return hs::normal_lpdf(b, 0, 10); },
          [X, y = data.y](const auto& b) { return hs::bernoulli_logit_glm_lpmf(y, X, b); },
          {{"b", Eigen::VectorXd::Zero(X.cols())}},
          model == 1 ? -257.2327 : -259.8580,
          0.0002};
}

#ifdef HASTINGS_REFERENCE_DIR
/// Strength on density (model 1) or on resin-adjusted density, under a normal-gamma prior.
inline KnownModel radiata(int model) {
  const Csv table = read_csv(HASTINGS_REFERENCE_DIR "/data/radiata.csv");
  const Eigen::VectorXd y = table.column("y");
  Eigen::MatrixXd X = Eigen::MatrixXd::Ones(y.size(), 2);
  X.col(1) = table.column(model == 1 ? "x" : "z");
  X.col(1).array() -= X.col(1).mean();
  return {
      hs::detail::message("radiata pine ", model),
      [](const auto& p) {
        return hs::normal_lpdf(p[0], 3000, 1 / hs::sqrt(0.06 * p[2])) +
               hs::normal_lpdf(p[1], 185, 1 / hs::sqrt(6 * p[2])) + hs::gamma_lpdf(p[2], 3, 180000);
      },
      [=](const auto& p) { return hs::normal_id_glm_lpdf(y, X, p.head(2), 1 / hs::sqrt(p[2])); },
      {{"alpha", 3000.0}, {"beta", 185.0}, {"tau", 1e-5, hs::positive}},
      model == 1 ? -310.507266 : -301.650158};
}
#endif

/// The field's benchmarks, and conjugate models from 1 to 100 dimensions.
inline std::vector<KnownModel> benchmarks() {
  std::vector<KnownModel> all{sine(), binomial(), pima(1), pima(2)};
#ifdef HASTINGS_REFERENCE_DIR
  for (const int model : {1, 2}) all.push_back(radiata(model));
#endif
  all.push_back(conjugate(1, 0.5, 0.5));
  for (const hs::Index d : {1, 10, 30, 100}) all.push_back(conjugate(d));
  return all;
}

}  // namespace testing
