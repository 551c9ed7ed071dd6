// How often mean +- 1.96 MCSE covers the exact mean, in runs with estimated likelihoods.
// Usage: pseudo_marginal_coverage [RUNS [CASE]]. It fails if, in any case, more than 10% of runs
// claim convergence and don't cover.
#include <cstdio>
#include <string>

#include "support/latent_models.hpp"

using namespace testing;

int main(int argc, char** argv) {
  const int runs = argc > 1 ? std::stoi(argv[1]) : 200;
  const std::string only = argc > 2 ? argv[2] : "";
  bool passed = true;
  std::puts(
      "| Case | Runs | Converged | Covered | Covered by the usual MCSE | Converged, not covered | "
      "Mean steps per chain |\n|---|---|---|---|---|---|---|");

  const auto study = [&](const std::string& name, const auto& target, double exact, int count,
                         hs::Options options = {}) {
    if (name.find(only) == std::string::npos) return;
    int converged = 0;
    int covered = 0;
    int covered_by_usual = 0;
    int wrong = 0;
    double steps = 0;
    for (int seed = 1; seed <= count; ++seed) {
      options.seed = seed;
      const hs::Fit fit = hs::sample(target, 0.0, options);
      const auto row = fit.summary()[0];
      const double error = std::abs(row.mean - exact);
      const bool covers = error < 1.96 * row.mcse_mean;
      converged += fit.converged() ? 1 : 0;
      covered += covers ? 1 : 0;
      covered_by_usual += error < 1.96 * hs::mcse_mean(fit.chains(0)) ? 1 : 0;
      wrong += fit.converged() && !covers ? 1 : 0;
      steps += static_cast<double>(fit.warmup() + fit.draw_count() * fit.thin());
    }
    std::printf("| %s | %d | %d | %d | %d | %d | %.0f |\n", name.c_str(), count, converged, covered,
                covered_by_usual, wrong, steps / count);
    std::fflush(stdout);
    passed = passed && 10 * wrong <= count;
  };

  const RandomEffects model(1024);
  study("random effects, default", model.posterior(), model.mean, runs);
  study("random effects, N = 4", model.posterior(4), model.mean, runs / 8);
  study("random effects, 5000 draws at N = 4", model.posterior(4), model.mean, runs / 4,
        {.draws = 5000});
  const auto y = simulate(Linear1{0.8}.matrix(), 100, 1);
  study("linear Gaussian, 1 dimension",
        hs::Posterior{within_one, hs::ParticleFilter{y, on_lanes<Linear1>}},
        kalman_posterior<Linear1>(y).mean, runs / 4);
  const auto pairs = simulate(Linear2{0.4}.matrix(), 100, 1);
  study("linear Gaussian, 2 dimensions",
        hs::Posterior{within_one, hs::ParticleFilter{pairs, on_lanes<Linear2>}},
        kalman_posterior<Linear2>(pairs).mean, runs / 4);
  return passed ? 0 : 1;
}
