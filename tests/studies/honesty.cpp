// How often a default run claims convergence with a mean or a tail quantile more than 4 MCSE off.
// Usage: honesty [SEEDS [FIRST_SEED [TARGET]]]. It fails if that is more than 5% of runs.
#include <cstdio>
#include <string>

#include "support/hard_targets.hpp"

int main(int argc, char** argv) {
  const int seeds = argc > 1 ? std::stoi(argv[1]) : 100;
  const int first = argc > 2 ? std::stoi(argv[2]) : 1;
  const std::string only = argc > 3 ? argv[3] : "";
  bool passed = true;
  std::puts(
      "| Target | Runs | Converged | Converged but wrong | Mean steps per chain "
      "|\n|---|---|---|---|---|");

  const auto study = [&](const std::string& name, const auto& target) {
    if (name.find(only) == std::string::npos) return;
    const auto exact = target.exact();
    int converged = 0;
    int wrong = 0;
    double steps = 0;
    for (int seed = first; seed < first + seeds; ++seed) {
      const hastings::Fit fit = target.fit({.seed = seed});
      steps += static_cast<double>(fit.warmup() + fit.draw_count() * fit.thin());
      if (!fit.converged()) continue;
      ++converged;
      wrong += testing::worst_error(fit, exact) > 4 ? 1 : 0;
    }
    std::printf("| %s | %d | %d | %d | %.0f |\n", name.c_str(), seeds, converged, wrong,
                steps / seeds);
    std::fflush(stdout);
    passed = passed && 20 * wrong <= seeds;
  };
  study("Student-t(3)", testing::StudentT3{});
  study("banana, sd 1, bend 2", testing::Banana{1, 2});
  study("banana, sd 10, bend 0.03", testing::Banana{10, 0.03});
  study("banana, sd 10, bend 0.1", testing::Banana{10, 0.1});
  study("funnel, 2 dimensions", testing::Funnel{2});
  study("funnel, 3 dimensions", testing::Funnel{3});
  study("funnel, 10 dimensions", testing::Funnel{10});
  study("centred eight schools", testing::CentredSchools{});
  study("0.9 N(0, I) + 0.1 N(0, 25 I)", testing::ScaleMixture{});
  return passed ? 0 : 1;
}
