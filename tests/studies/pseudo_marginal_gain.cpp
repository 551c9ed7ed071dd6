// The cost of an effective draw, as draws per unit x autocorrelation time, of the plain and the
// correlated method on the random-effects model. The settings are those of Deligiannidis, Doucet
// and Pitt. Usage: pseudo_marginal_gain [LENGTH], where 1 is the documented length of the runs.
// It fails unless the gain at 8192 units, as they measure it, is over 200.
#include <cstdio>
#include <string>

#include "support/latent_models.hpp"

using namespace testing;

namespace {

struct Setting {
  hs::Index units, plain_draws, draws;
  double rho, kappa;
  /// In posterior sds.
  double step;
};

/// Draws per unit x autocorrelation time, by the usual estimate and by long batches.
struct Cost {
  double usual, long_run;
};

Cost print_cost(const char* method, const Setting& setting, const hs::Fit& fit, double draws,
                Cost plain) {
  const auto row = fit.summary()[0];
  const auto steps = static_cast<double>(fit.draw_count() * fit.chain_count());
  const double usual = steps * hs::square(hs::mcse_mean(fit.chains(0)) / row.sd);
  const double long_run = steps / row.ess_mean;
  const Cost cost{draws * usual, draws * long_run};
  if (plain.usual == 0) plain = cost;
  std::printf("| %td | %.2f | %s | %.0f | %.1f | %.1f | %.0f | %.0f |\n", setting.units,
              setting.step, method, draws, usual, long_run, plain.usual / cost.usual,
              plain.long_run / cost.long_run);
  std::fflush(stdout);
  return cost;
}

/// The exact likelihood times lognormal noise that doesn't depend on the parameter.
hs::Fit with_noise(const RandomEffects& model, double step, double variance, double rho) {
  const auto noisy = [&](double theta, const Eigen::ArrayXd& u) {
    return hs::normal_lpdf(theta, model.mean, model.sd()) + std::sqrt(variance) * u[0];
  };
  return hs::sample(hs::Posterior{flat_prior, hs::Estimator{1, noisy}}, model.mean,
                    hs::PseudoMarginal{hs::RandomWalk{step * model.sd()}, hs::CrankNicolson{rho}},
                    {.draws = 2e6, .seed = 1});
}

/// The plain method as such noise, whose variance is measured.
hs::Fit modelled_plain(const RandomEffects& model, const Setting& setting, double length) {
  const auto likelihood = model.posterior().likelihood;
  hs::FreshEstimates<decltype(model.posterior().likelihood), double> fresh(likelihood, 500, 1);
  Eigen::ArrayXd logs(static_cast<hs::Index>(2000 * length) + 2);
  for (double& value : logs) value = fresh(model.mean);
  const double variance = (logs - logs.mean()).square().mean() * 500 / setting.plain_draws;
  return with_noise(model, setting.step, variance, 0);
}

/// The correlated method as such noise, which leaves out that the auxiliaries hold the parameter
/// back. Any large variance gives the same chain for the parameter.
hs::Fit modelled_correlated(const RandomEffects& model, const Setting& setting) {
  constexpr double variance = 100;
  return with_noise(model, setting.step, variance, 1 - hs::square(setting.kappa) / (2 * variance));
}

double gain_at(const Setting& setting, double length) {
  const RandomEffects model(setting.units);
  const auto run = [&](hs::Index draws, double rho, double steps) {
    const hs::PseudoMarginal kernel{hs::RandomWalk{setting.step * model.sd()},
                                    hs::CrankNicolson{rho}};
    return hs::sample(
        model.posterior(draws), model.mean, kernel,
        {.warmup = rho > 0 ? 4000 : 400, .draws = std::ceil(steps * length), .seed = 1});
  };
  const Cost plain = print_cost("plain, extrapolated", setting,
                                modelled_plain(model, setting, length), setting.plain_draws, {});
  if (setting.units <= 1024) {
    print_cost("plain, measured", setting, run(setting.plain_draws, 0, 20'000), setting.plain_draws,
               plain);
  }
  print_cost("correlated, noise alone", setting, modelled_correlated(model, setting), setting.draws,
             plain);
  const Cost correlated = print_cost("correlated, measured", setting,
                                     run(setting.draws, setting.rho, 50'000), setting.draws, plain);
  const hs::Fit tuned =
      hs::sample(model.posterior(), model.mean, {.draws = std::ceil(16'000 * length), .seed = 1});
  print_cost("default, measured", setting, tuned, tuned.report<hs::PseudoMarginalReport>().draws,
             plain);
  return plain.usual / correlated.usual;
}

}  // namespace

int main(int argc, char** argv) {
  const double length = argc > 1 ? std::stod(argv[1]) : 1;
  std::puts(
      "| T | Step | Method | N | Usual time | Long-run time | Usual gain | Long-run gain |\n"
      "|---|---|---|---|---|---|---|---|");
  // Their step is not known. The first two give an exact likelihood the acceptance rates that they
  // report, and the third gives the plain method the autocorrelation time that they report.
  gain_at({1024, 625, 19, 0.9894, 1.41, 1.0}, length);
  const double gain = gain_at({8192, 5000, 35, 0.9963, 1.6, 0.61}, length);
  gain_at({8192, 5000, 35, 0.9963, 1.6, 1.7}, length);
  return gain > 200 ? 0 : 1;
}
