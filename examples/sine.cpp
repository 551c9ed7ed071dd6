// Why the harmonic mean looks stable, how it degrades, and what to use instead.
// The prior is uniform on (0, pi) and the likelihood is sin(theta), so Z = 2 / pi.
// Usage: sine [SEEDS]
#include <cstdio>
#include <hastings/hastings.hpp>
#include <iostream>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

namespace hs = hastings;
using std::numbers::pi;

namespace {

void print_row(const std::vector<hs::Evidence>& runs) {
  Eigen::VectorXd errors(runs.size());
  int run = 0;
  int covered = 0;
  int reliable = 0;
  for (const hs::Evidence& z : runs) {
    const double error = z.unchecked_log_z() - std::log(2 / pi);
    if (std::isfinite(error)) errors[run++] = error;
    covered += std::abs(error) <= 1.96 * z.std_error() ? 1 : 0;
    reliable += z.reliable() ? 1 : 0;
  }
  const auto quantile = [&](double p) { return hs::quantile(errors.head(run), p); };
  std::printf("  %-24s %8.4f %8.4f %8.4f %8d %8d\n", runs[0].method().c_str(), quantile(0.05),
              quantile(0.5), quantile(0.95), covered, reliable);
}

}  // namespace

int main(int argc, char** argv) {
  const int seeds = argc > 1 ? std::stoi(argv[1]) : 40;
  const hs::Posterior model{[](double theta) { return hs::uniform_lpdf(theta, 0, pi); },
                            [](double theta) { return std::log(std::sin(theta)); }};
  const auto walk = [&](double step, int draws, int seed) {
    return hs::sample(model, pi / 2, hs::Metropolis{hs::RandomWalk{step}},
                      {.chains = 1, .warmup = 2000, .draws = draws, .seed = seed});
  };

  const auto one = walk(0.5, 20'000, 0);
  std::cout << "The truth is log Z = " << std::log(2 / pi) << ". One run gives\n"
            << hs::harmonic_mean(model, one) << hs::evidence(model, one)
            << "\nErrors in log Z over " << seeds
            << " runs, how many 95% intervals cover the truth, and how many\n"
            << "estimates call themselves reliable:\n";

  const std::pair<double, int> settings[] = {
      {0.5, 2'000}, {0.5, 20'000}, {0.05, 2'000}, {0.05, 20'000}, {0.05, 200'000}};
  for (const auto& [step, draws] : settings) {
    std::vector<hs::Evidence> runs[4];
    for (int seed = 1; seed <= seeds; ++seed) {
      const auto fit = walk(step, draws, seed);
      runs[0].push_back(hs::harmonic_mean(model, fit));
      runs[1].push_back(hs::truncated_harmonic_mean(model, fit));
      runs[2].push_back(hs::learnt_harmonic_mean(model, fit));
      runs[3].push_back(hs::evidence(model, fit));
    }
    std::printf("\nstep %.2f, %6d draws    %8s %8s %8s %8s %8s\n", step, draws, "5%", "median",
                "95%", "cover", "reliable");
    for (const auto& method : runs) print_row(method);
  }

  std::cout
      << "\nThe harmonic mean averages 1 / sin(theta), whose variance is infinite, but only\n"
         "just: it diverges like a logarithm. So with a good step, reruns agree. With a small\n"
         "step most runs miss the ends of the range, which carry the mean: they come out too\n"
         "high, with error bars too narrow. The other estimators average bounded terms, and\n"
         "say so when the chain is too short for them.\n";
}
