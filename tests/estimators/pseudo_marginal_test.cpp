// The pseudo-marginal kernel: its noise, its tuning, its answers and its error bars.
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/latent_models.hpp"
#include "support/resume.hpp"

namespace {

using namespace testing;
using hs::Index;
using Function = std::function<double(double, const Eigen::ArrayXd&)>;

hs::PseudoMarginalReport report_of(const hs::Fit& fit) {
  return fit.report<hs::PseudoMarginalReport>();
}

void check_posterior(const hs::Fit& fit, const KalmanMoments& exact) {
  INFO(fit);
  const auto row = fit.summary()[0];
  CHECK(fit.converged());
  CHECK(std::abs(row.mean - exact.mean) < 4 * row.mcse_mean);
  CHECK(std::abs(row.sd - exact.sd) < 4 * row.mcse_sd);
}

struct Noise {
  double mean, variance, acceptance;
};

/// Of the log ratio, with the parameter held still.
template <class Likelihood>
Noise noise_of(const Likelihood& likelihood, double theta, double rho, Index steps) {
  const hs::Posterior target{flat_prior, likelihood};
  const hs::Parameters parameters{{"x", theta}};
  hs::detail::Scorer<decltype(target), double, hs::detail::ShapeOf<double>> scorer(target,
                                                                                   parameters);
  auto point = scorer.point_at(parameters.start());
  scorer.start(point, {.seed = 1});
  const hs::PseudoMarginal kernel{hs::detail::Stay{}, hs::CrankNicolson{rho}};
  auto state = kernel.init(scorer, point);
  hs::Stream<double> stream(1);
  for (Index i = 0; i < steps / 7; ++i) kernel.step(scorer, state, stream);
  state.accepted = 0;
  Eigen::ArrayXd ratios(steps);
  for (double& ratio : ratios) ratio = kernel.step(scorer, state, stream).log_ratio;
  return {ratios.mean(), (ratios - ratios.mean()).square().mean(),
          static_cast<double>(state.accepted) / steps};
}

TEST_CASE("the noise of the log ratio is as the theory says") {
  const Noise noise = noise_of(RandomEffects(1024).posterior(19).likelihood, 0.5, 0.9894, 21'000);
  CHECK((noise.variance > 1.4 && noise.variance < 2.1));
  CHECK(std::abs(noise.mean + noise.variance / 2) < 0.15);
  CHECK(std::abs(noise.acceptance - 2 * hs::Phi(-std::sqrt(noise.variance) / 2)) < 0.04);
}

TEST_CASE("rho = 0 is the plain method") {
  const Function noisy = [](double, const Eigen::ArrayXd& u) { return u[0] - 0.5; };
  const Noise noise = noise_of(hs::Estimator{1, noisy}, 0, 0, 200'000);
  CHECK(std::abs(noise.acceptance - 2 * hs::Phi(-1 / std::numbers::sqrt2)) < 0.01);
  CHECK(std::abs(noise.mean + 1) < 0.04);
}

template <class Model>
struct Unsorted : Model {
  static double sort_key(const auto& /*x*/) { return 0; }
};

template <class Model>
const auto unsorted = hs::vectorised([](double a) { return Unsorted<Model>{{a}}; });

TEST_CASE("sorting the particles cuts the noise") {
  const auto y = simulate(Linear1{0.9}.matrix(), 400, 1);
  const auto variance = [](const auto& filter, double a) {
    return noise_of(filter, a, 0.99, 2000).variance;
  };
  const double sorted = variance(hs::ParticleFilter{y, on_lanes<Linear1>, 30}, 0.9);
  CHECK(sorted < 1.6 * 1.6);
  CHECK(3 * sorted < variance(hs::ParticleFilter{y, unsorted<Linear1>, 30}, 0.9));

  // A curve keeps neighbours together less well than a line does.
  const auto pairs = simulate(Linear2{0.4}.matrix(), 200, 1);
  CHECK(variance(hs::ParticleFilter{pairs, on_lanes<Linear2>, 64}, 0.4) <
        0.75 * variance(hs::ParticleFilter{pairs, unsorted<Linear2>, 64}, 0.4));
}

TEST_CASE("long batches see a slow component that the usual error bars miss") {
  // White noise, and 1% of the variance again with an autocorrelation time of 1000.
  hs::Stream<double> stream(1);
  Eigen::MatrixXd draws(20'000, 4);
  const double phi = 999.0 / 1001;
  double slow = stream.normal();
  Eigen::ArrayXXd z(100, 4);
  for (Index run = 0; run < z.rows(); ++run) {
    for (double& x : draws.reshaped()) {
      slow = phi * slow + std::sqrt(1 - phi * phi) * stream.normal();
      x = stream.normal() + 0.1 * slow;
    }
    hs::Statistics row = hs::detail::StatisticsWorkspace{}(draws);
    z(run, 0) = row.mean / row.mcse_mean;
    hs::detail::widen_by_batch_means(row, draws, 3000);
    z(run, 1) = row.mean / row.mcse_mean;
    z(run, 2) = (row.q95 - 1.644854 * std::sqrt(1.01)) / row.mcse_q95;
    z(run, 3) = row.q50 / row.mcse_q50;
  }
  // Each mean square should be 1, with a standard error of about 0.15.
  const Eigen::Array4d squares = z.square().colwise().mean();
  INFO(squares);
  CHECK(squares[0] > 1.6);
  CHECK((squares.tail(3) - 1).abs().maxCoeff() < 0.6);
}

TEST_CASE("a default run finds the random-effects posterior, and reports its tuning") {
  const RandomEffects model(1024);
  const hs::Fit fit = hs::sample(model.posterior(), 25.0, {.seed = 1});
  check_posterior(fit, {model.mean, model.sd()});
  const auto report = report_of(fit);
  CHECK(fit.chain_count() == 4);
  CHECK(report.draws == 32);
  CHECK(report.normals == 32 * 1024);
  CHECK((report.rho > 0.96 && report.rho < 0.99));
  CHECK((report.kappa > 1.1 && report.kappa < 1.7));
  CHECK((report.longest_rejection_run > 5 && report.longest_rejection_run < 200));
  CHECK(fit.draw_count() >= 20 * report.auxiliary_time());
  std::ostringstream text;
  text << fit;
  CHECK_CONTAINS(text.str(), "32 draws, rho 0.9");
}

TEST_CASE("a short run with slow auxiliaries says so") {
  const hs::Fit fit =
      hs::sample(RandomEffects(1024).posterior(1), 0.5,
                 {.chains = 1, .warmup = 2000, .draws = 1000, .min_ess = 1, .seed = 1});
  CHECK(report_of(fit).draws == 1);
  CHECK_FALSE(fit.converged());
  CHECK_CONTAINS(fit.warnings().back(), "auxiliary normals change only");
}

TEST_CASE("a fit's error bars allow for slow auxiliaries") {
  const hs::Fit fit =
      hs::sample(RandomEffects(1024).posterior(4), 0.5, {.warmup = 2000, .draws = 3000, .seed = 1});
  CHECK(fit.summary()[0].mcse_mean > hs::mcse_mean(fit.chains(0)));
  CHECK(fit.summary()[0].ess_bulk < hs::ess_bulk(fit.chains(0)));
}

TEST_CASE("given settings are kept, and the others make up for them") {
  const RandomEffects model(100);
  const hs::Fit plain =
      hs::sample(model.posterior(), 0.0, hs::PseudoMarginal{hs::CrankNicolson{0}}, {.seed = 1});
  check_posterior(plain, {model.mean, model.sd()});
  CHECK(report_of(plain).rho == 0);
  CHECK((report_of(plain).draws >= 48 && report_of(plain).draws <= 112));

  for (const Index warmup : {0, 1, 9, 100, 777}) {
    CHECK(hs::sample(model.posterior(), 0.0, {.warmup = warmup, .draws = 1, .seed = 1}).warmup() ==
          warmup);
  }
}

TEST_CASE("threads change nothing") {
  const auto target = RandomEffects(50).posterior();
  CHECK(hs::sample(target, 0.0, {.draws = 200, .seed = 3}).draws() ==
        hs::sample(target, 0.0, {.draws = 200, .seed = 3, .threads = 3}).draws());
}

TEST_CASE("default runs find the Kalman filter's posterior") {
  const auto y = simulate(Linear1{0.8}.matrix(), 100, 1);
  check_posterior(hs::sample(hs::Posterior{within_one, hs::ParticleFilter{y, on_lanes<Linear1>}},
                             0.0, {.seed = 1}),
                  kalman_posterior<Linear1>(y));
  const auto pairs = simulate(Linear2{0.4}.matrix(), 100, 1);
  check_posterior(
      hs::sample(hs::Posterior{within_one, hs::ParticleFilter{pairs, on_lanes<Linear2>}}, 0.0,
                 {.seed = 1}),
      kalman_posterior<Linear2>(pairs));
}

TEST_CASE("where the noise has a floor, tuning adds particles") {
  const auto y = simulate(Linear1{0.8}.matrix(), 100, 1);
  const auto report =
      report_of(hs::sample(hs::Posterior{within_one, hs::ParticleFilter{y, unsorted<Linear1>}}, 0.0,
                           {.draws = 10, .seed = 1}));
  CHECK(report.draws > hs::detail::draws_for(100, 1));
  CHECK(report.kappa < 1.8);
}

TEST_CASE("latent paths are exact, even from two particles") {
  // The prior pins a to 0.9. Then x[0] and x[2] are Gaussian, with these means given y[2] = 3.
  const auto pinned = +[](double a) { return hs::normal_lpdf(a, 0.9, 1e-4); };
  const Eigen::Vector3d y{hs::not_a_number, hs::not_a_number, 3};
  const double variance = 1 + 0.81 + 0.81 * 0.81;
  const Eigen::Vector3d exact = 3 / (variance + 1) * Eigen::Vector3d{0.81, 0.9 * 1.81, variance};
  const auto filter = hs::ParticleFilter{y, on_lanes<Linear1>, 2}.keeping_paths(1000);
  const hs::Fit fit = hs::sample(hs::Posterior{pinned, filter}, 0.9, {.draws = 40'000, .seed = 1});
  const auto paths = report_of(fit).paths;
  REQUIRE(paths.size() == 4 * 625);
  CHECK(paths[624].theta[0] == fit.chains(0)(39'999, 0));
  for (Index t = 0; t < 3; ++t) {
    Eigen::MatrixXd x(625, 4);
    for (Index i = 0; i < x.size(); ++i) x(i) = paths[static_cast<std::size_t>(i)].states(t);
    CHECK(std::abs(x.mean() - exact[t]) < 4 * hs::mcse_mean(x));
  }
}

TEST_CASE("noise leaves the posterior exact, at one estimate for each proposal") {
  Index calls = 0;
  const Function noisy = [&](double x, const Eigen::ArrayXd& u) {
    ++calls;
    return -x * x / 2 + 1.5 * u[0] - 1.125;
  };
  const hs::Posterior target{flat_prior, hs::Estimator{1, noisy}};
  const hs::PseudoMarginal plain{hs::RandomWalk{2}, hs::CrankNicolson{0}};
  check_posterior(hs::sample(target, 0.0, plain, {.min_ess = 20'000, .seed = 1}), {0, 1});
  calls = 0;
  hs::sample(target, 0.0, plain, {.chains = 1, .warmup = 0, .draws = 500, .seed = 1});
  CHECK(calls == 501);

  const hs::PseudoMarginal mixed{hs::RandomWalk{}, hs::CrankNicolson{0.9}.with_fresh_share(0.2)};
  check_posterior(hs::sample(target, 0.0, mixed, {.min_ess = 20'000, .seed = 1}), {0, 1});
}

TEST_CASE("a chain that sticks where the noise is large is reported") {
  const Function noisy = [](double x, const Eigen::ArrayXd& u) {
    const double sd = 1 + x * x;
    return -x * x / 2 + sd * u[0] - sd * sd / 2;
  };
  const hs::Fit fit = hs::sample(hs::Posterior{flat_prior, hs::Estimator{1, noisy}}, 0.0,
                                 hs::PseudoMarginal{hs::RandomWalk{2}, hs::CrankNicolson{0}},
                                 {.draws = 500'000, .seed = 1});
  CHECK_CONTAINS(fit.warnings().back(), "proposals in a row");
}

TEST_CASE("block refresh is exact, and tunes its blocks") {
  const RandomEffects model(128);
  const hs::Fit fit =
      hs::sample(model.posterior(8), 0.0, hs::PseudoMarginal{hs::RandomWalk{}, hs::BlockRefresh{}},
                 {.seed = 1});
  check_posterior(fit, {model.mean, model.sd()});
  CHECK((report_of(fit).kappa > 1 && report_of(fit).kappa < 1.8));
}

TEST_CASE("ABC with a hard kernel finds the smoothed posterior") {
  const Function shifted = [](double theta, const Eigen::ArrayXd& u) { return theta + u[0]; };
  const hs::Abc likelihood{1.0, 1, shifted, hs::HardKernel{0.1}};
  check_posterior(hs::sample(hs::Posterior{flat_prior, likelihood}, -1.0, {.seed = 1}),
                  {1, std::sqrt(1 + 0.01 / 3)});
}

/// Its observations lie within 1 of the state, and it gives NaN far out.
struct Bounded : Linear1 {
  static double log_observation(Index /*t*/, double x, double y) {
    if (x < -2.5) return hs::not_a_number;
    return hs::uniform_lpdf(y, x - 1, x + 1);
  }
};

using MakeBounded = std::function<Bounded(const Eigen::VectorXd&)>;

Bounded make_bounded(const Eigen::VectorXd& a) { return {{a[0]}}; }

hs::Fit sample_bounded(const hs::ParticleFilter<double, MakeBounded>& filter,
                       const hs::Options& options, double least = 0) {
  const auto prior = [least](const auto& a) { return a[0] > least ? 0 : -hs::infinity; };
  return hs::sample(hs::Posterior{prior, filter}, hs::Parameters{{"a", 0.5, hs::between(0, 1)}},
                    options);
}

TEST_CASE("estimates of 0 are rejected, and at the start are an error that names the time") {
  const auto run = [](const Eigen::Vector3d& y, double least = 0) {
    return sample_bounded({y, make_bounded, 4}, {.seed = 1}, least);
  };
  const hs::Fit fit = run({0.5, -0.3, 2.5});
  CHECK(fit.converged());
  CHECK(report_of(fit).nan_weights > 0);
  CHECK_CONTAINS(fit.warnings().at(0), "log weights of NaN");
  CHECK_ERROR("at time 2", run({0.5, -0.3, 1e6}));
  CHECK_ERROR("log prior is -inf or NaN at the start, a = 0.5", run({0, 0, 0}, 0.7));
}

TEST_CASE("a filter resumes with its tuned particles, its normals, its counts and its paths") {
  Calls calls;
  const MakeBounded counted = [&](const Eigen::VectorXd& a) {
    calls.count();
    return make_bounded(a);
  };
  const Eigen::VectorXd y = Eigen::Vector4d{0.5, -1.8, -0.3, 2.0}.replicate(10, 1);
  const auto filter = hs::ParticleFilter{y, counted}.keeping_paths(6);
  std::vector<hs::PseudoMarginalReport> reports;
  check_resumes(calls, {.warmup = 3000, .draws = 600, .seed = 1}, [&](const hs::Options& options) {
    hs::Fit fit = sample_bounded(filter, options);
    if (fit.draw_count() == 600) reports.push_back(report_of(fit));
    return fit;
  });
  REQUIRE(reports.size() == 2);
  CHECK(reports[0].draws > hs::detail::draws_for(y.size(), 1));
  CHECK(reports[0].nan_weights > 0);
  REQUIRE(reports[0].paths.size() == reports[1].paths.size());
  for (std::size_t i = 0; i < reports[0].paths.size(); ++i) {
    CHECK(reports[0].paths[i].theta == reports[1].paths[i].theta);
    CHECK(reports[0].paths[i].states == reports[1].paths[i].states);
  }
}

TEST_CASE("tuned blocks resume, and a checkpoint of another estimate is refused") {
  const RandomEffects model(64);
  const hs::PseudoMarginal kernel{hs::RandomWalk{}, hs::BlockRefresh{}};
  const TemporaryFolder folder;
  hs::Options options{.draws = 300, .seed = 1};
  const hs::Fit unbroken = hs::sample(model.posterior(8), 0.0, kernel, options);
  options.checkpoint = folder / "run";
  options.draws = 100;
  hs::sample(model.posterior(8), 0.0, kernel, options);
  options.draws = 300;

  RandomEffects changed = model;
  changed.y[3] += 0.01;
  CHECK_ERROR("data have changed", hs::sample(changed.posterior(8), 0.0, kernel, options));
  CHECK_ERROR("draws of 8, but this call has 9",
              hs::sample(model.posterior(9), 0.0, kernel, options));
  CHECK_ERROR("auxiliary normals of 512",
              hs::sample(RandomEffects(65).posterior(8), 0.0, kernel, options));
  CHECK_ERROR("another kernel", hs::sample(model.posterior(8), 0.0, options));
  check_same_fit(hs::sample(model.posterior(8), 0.0, kernel, options), unbroken);
}

TEST_CASE("a size that can't fit is refused with its bytes") {
  CHECK_ERROR("need 3.2096e+13 bytes", hs::sample(RandomEffects(1000).posterior(1e9), 0.0));
}

}  // namespace
