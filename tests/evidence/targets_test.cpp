// The evidence of each kind of target and fit.
#include <hastings/hastings.hpp>
#include <numbers>

#include "evidence/latent.hpp"
#include "support/catch.hpp"

namespace hs = hastings;

namespace {

void check_right(const hs::Evidence& z, double exact) {
  INFO("exactly " << exact << ": " << z);
  CHECK(z.reliable());
  CHECK(std::abs(z.unchecked_log_z() - exact) < 4 * z.std_error());
}

/// Independent draws from N(mean, sd), in place of a fit that would take seconds to compile.
hs::ExternalDraws draws_around(double mean, double sd) {
  hs::Stream<double> stream(1);
  return {mean + sd * stream.normals(4000).array()};
}

}  // namespace

TEST_CASE("a generic target gets a number if it was sampled from one", "[evidence]") {
  const auto target = hs::vectorised([](auto x) { return -x * x / 2; });
  const auto fit = hs::sample(target, 0.0, {.seed = 1});
  check_right(hs::evidence(target, fit), std::log(2 * std::numbers::pi) / 2);
  check_right(hs::evidence([](double x) { return hs::std_normal_lpdf(x); }, hs::Fit(fit)), 0);
}

TEST_CASE("rows are summed, and approximate fits are refused", "[evidence]") {
  const testing::RandomEffects model(50);
  const hs::Posterior target{testing::unit_prior, hs::Rows{50, [&](double theta, hs::Index i) {
                                                             return hs::normal_lpdf(
                                                                 model.y[i], theta,
                                                                 std::numbers::sqrt2);
                                                           }}};
  const hs::ExternalDraws draws = draws_around(12.5 / 26, 1 / std::sqrt(26));
  check_right(hs::evidence(target, draws), testing::latent_log_z(model));
  CHECK_FALSE(hs::harmonic_mean(target, draws).reliable());

  const hs::Fit fit =
      hs::sample(target, 0.0, hs::BootstrapMetropolis{.subsets = 2, .subset_size = 20},
                 {.chains = 2, .warmup = 200, .draws = 100, .seed = 1});
  CHECK_ERROR("only approximates", hs::evidence(target, fit));
  CHECK_ERROR("only approximates", hs::truncated_harmonic_mean(target, fit));
  CHECK_ERROR("only approximates", hs::harmonic_mean(target, fit));
}

TEST_CASE("an estimated likelihood gets importance sampling, with enough draws", "[evidence]") {
  const testing::RandomEffects model(100);
  const auto target = testing::latent_posterior(model);
  const auto fit = hs::sample(target, 0.0, {.min_ess = 200, .seed = 1});
  const hs::Evidence z = hs::evidence(target, fit);
  check_right(z, testing::latent_log_z(model));
  CHECK(z.method() == "importance sampling");
  CHECK(z.std_error() < 0.02);

  // The chains' log densities are noisy, so they can't be held against the exact likelihood.
  const hs::Posterior exact{testing::unit_prior, [&](double x) { return model.log_likelihood(x); }};
  check_right(hs::evidence(exact, fit), testing::latent_log_z(model));
  // Draws from elsewhere only make a poor proposal.
  check_right(hs::evidence(target, draws_around(0.3, 0.2), {.proposals = 4000}),
              testing::latent_log_z(model));
  CHECK_FALSE(hs::evidence(target, draws_around(5, 0.1), {.proposals = 4000}).reliable());
}

TEST_CASE("a particle filter's evidence is the Kalman filter's", "[evidence]") {
  const Eigen::VectorXd y = testing::simulate<1>(testing::Linear1{0.6}.matrix(), 30, 1);
  Eigen::VectorXd heights(400);
  for (hs::Index i = 0; i < heights.size(); ++i) {
    const testing::Linear1 model{(static_cast<double>(i) + 0.5) / 200 - 1};
    heights[i] = testing::kalman<1>(model.matrix(), y).log_likelihood;
  }
  const hs::Posterior target{testing::within_one,
                             hs::ParticleFilter{y, testing::on_lanes<testing::Linear1>}};
  check_right(hs::evidence(target, draws_around(0.4, 0.3)),
              hs::log_sum_exp(heights) - std::log(400));
}

TEST_CASE("an estimator that is too noisy is not trusted", "[evidence]") {
  const auto with_noise = [](double sd) {
    const hs::Estimator likelihood{1, [=](double theta, const Eigen::ArrayXd& u) {
                                     return hs::std_normal_lpdf(theta) + sd * (u[0] - sd / 2);
                                   }};
    return hs::evidence(hs::Posterior{testing::unit_prior, likelihood},
                        draws_around(0, std::sqrt(0.5)));
  };
  check_right(with_noise(1), hs::normal_lpdf(0, 0, std::numbers::sqrt2));
  CHECK_ERROR("more precise estimator", with_noise(5).log_z());
}
