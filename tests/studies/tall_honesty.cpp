// Whether the tall-data kernels know when they are wrong, and whether multinomial weights cover.
// Usage: tall_honesty [SEEDS]. It fails if a converged run is off by more than 0.1 sd in a mean or
// 10% in an sd, or if the coverage of multinomial weights is more than 3 standard errors below
// 0.95.
#include <cstdio>
#include <string>

#include "support/regressions.hpp"

namespace hs = hastings;
using testing::Family;
using testing::Regression;

namespace {

struct Verdicts {
  int converged = 0;
  int wrong = 0;

  void add(const hs::Fit& fit, const testing::Moments& exact) {
    if (!fit.converged()) return;
    ++converged;
    wrong += exact.mean_error(fit.mean()) > 0.1 || exact.sd_error(fit.sd()) > 0.1 ? 1 : 0;
  }
};

bool study_rare_predictors(int seeds) {
  std::puts(
      "| Rows with the predictor | Runs | `BootstrapMetropolis` converged | `LittleBootstraps` "
      "converged | Converged but wrong |\n|---|---|---|---|---|");
  int wrong = 0;
  for (const int rows : {10, 100, 1000, 10'000}) {
    Verdicts subsets;
    Verdicts bags;
    for (int seed = rows; seed < rows + seeds; ++seed) {
      Regression data(Family::logistic, 100'000, 3, static_cast<std::uint64_t>(seed));
      data.X.col(2).setZero();
      data.X.col(2).head(rows).setOnes();
      data.truth[2] = 0;
      const testing::Moments exact = data.exact();
      const auto target = data.posterior();
      subsets.add(hs::sample(target, data.start(), hs::BootstrapMetropolis{}, {.seed = seed}),
                  exact);
      bags.add(hs::sample(target, data.start(), hs::LittleBootstraps{}, {.seed = seed}), exact);
    }
    std::printf("| %d | %d | %d | %d | %d |\n", rows, seeds, subsets.converged, bags.converged,
                subsets.wrong + bags.wrong);
    std::fflush(stdout);
    wrong += subsets.wrong + bags.wrong;
  }
  return wrong == 0;
}

/// The model takes the errors' sd for 1, and it is 2 |x|.
bool study_wrong_model(int sets) {
  std::puts("\n| Weights | Data sets | Coverage of the slope |\n|---|---|---|");
  double coverage = 0;
  for (const auto weights : {hs::BagWeights::equal, hs::BagWeights::multinomial}) {
    coverage = 0;
    for (int seed = 1; seed <= sets; ++seed) {
      Regression data(Family::normal, 20'000, 2, static_cast<std::uint64_t>(seed));
      for (hs::Index i = 0; i < data.y.size(); ++i) {
        const double mean = data.X.row(i).dot(data.truth);
        data.y[i] = mean + 2 * std::abs(data.X(i, 1)) * (data.y[i] - mean);
      }
      const hs::LittleBootstraps kernel{.weights = weights};
      const Eigen::MatrixXd slope =
          hs::sample(data.posterior(), data.start(), kernel, {.seed = seed}).chains(1);
      const double truth = data.truth[1];
      if (hs::quantile(slope, 0.025) < truth && truth < hs::quantile(slope, 0.975)) {
        coverage += 1.0 / sets;
      }
    }
    std::printf("| `%s` | %d | %.2f |\n",
                weights == hs::BagWeights::equal ? "equal" : "multinomial", sets, coverage);
  }
  return coverage > 0.95 - 3 * std::sqrt(0.95 * 0.05 / sets);
}

}  // namespace

int main(int argc, char** argv) {
  const int seeds = argc > 1 ? std::stoi(argv[1]) : 5;
  const bool knows_when_wrong = study_rare_predictors(seeds);
  return study_wrong_model(30 * seeds) && knows_when_wrong ? 0 : 1;
}
