// Default runs of both tall-data kernels against the full posterior of simulated regressions.
// Usage: tall_accuracy [SEEDS [MOST_ROWS [FEWEST_ROWS]]]. It fails if a run has not converged, or
// is off by more than 0.1 sd in a mean, 10% in an sd, or 15% in an sd before recentring.
#include <array>
#include <cstdio>
#include <string>

#include "support/regressions.hpp"

namespace hs = hastings;

namespace {

/// The worst over runs and parameters.
struct Worst {
  int runs = 0;
  int converged = 0;
  double mean = 0;
  double sd = 0;
  double rescaled_mean = 0;
  double rescaled_sd = 0;
  double rows_read = 0;
  hs::Index passes = 0;

  void add(const hs::Fit& fit, const testing::Moments& exact) {
    const auto report = fit.report<hs::BootstrapReport>();
    ++runs;
    converged += fit.converged() ? 1 : 0;
    mean = std::fmax(mean, exact.mean_error(fit.mean()));
    sd = std::fmax(sd, exact.sd_error(fit.sd()));
    rescaled_mean = std::fmax(rescaled_mean, exact.mean_error(report.rescaled_mean));
    rescaled_sd = std::fmax(rescaled_sd, exact.sd_error(report.rescaled_sd));
    rows_read = std::fmax(rows_read, static_cast<double>(report.rows_read));
    passes = std::max(passes, report.check.passes);
  }

  [[nodiscard]] bool passed() const {
    return converged == runs && mean < 0.1 && sd < 0.1 && rescaled_sd < 0.15;
  }

  void print(const char* kernel, hs::Index n, hs::Index d) const {
    std::printf("| `%s` | %.0e | %td | %d of %d | %.3f | %.1f%% | %.1f | %.1f%% | %td | %.1f |\n",
                kernel, static_cast<double>(n), d, converged, runs, mean, 100 * sd, rescaled_mean,
                100 * rescaled_sd, passes, rows_read / static_cast<double>(n));
    std::fflush(stdout);
  }
};

}  // namespace

int main(int argc, char** argv) {
  using testing::Family;
  const int seeds = argc > 1 ? std::stoi(argv[1]) : 1;
  const auto most = static_cast<hs::Index>(argc > 2 ? std::stod(argv[2]) : 1e7);
  const auto fewest = static_cast<hs::Index>(argc > 3 ? std::stod(argv[3]) : 1e5);
  std::puts(
      "| Kernel | Rows | Parameters | Converged | Mean, in sds | sd | Mean before recentring | sd "
      "before | Passes | Rows read / n |\n|---|---|---|---|---|---|---|---|---|---|");
  bool passed = true;
  std::uint64_t seed = 0;
  for (hs::Index n = fewest; n <= most; n *= 10) {
    for (const hs::Index d : {2, 5, 20}) {
      Worst subsets;
      Worst bags;
      for (const Family family : {Family::normal, Family::logistic, Family::poisson}) {
        const testing::Regression data(family, n, d, ++seed);
        const testing::Moments exact = data.exact();
        for (int run = 0; run < seeds; ++run) {
          const hs::Options options{.seed = ++seed};
          const auto target = data.posterior();
          subsets.add(hs::sample(target, data.start(), hs::BootstrapMetropolis{}, options), exact);
          bags.add(hs::sample(target, data.start(), hs::LittleBootstraps{}, options), exact);
        }
      }
      subsets.print("BootstrapMetropolis", n, d);
      bags.print("LittleBootstraps", n, d);
      passed = passed && subsets.passed() && bags.passed();
    }
  }
  return passed ? 0 : 1;
}
