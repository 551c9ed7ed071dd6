// Whether the evidence estimators' error bars hold, over default runs on models with known answers.
// Usage: evidence [SEEDS [MODEL]]. It fails if an estimator's reliable 95% intervals cover less
// than 90% of the time, or if `evidence` is reliable in less than 95% of runs or has errors more
// than 1.5 times from the observed spread.
#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "evidence/latent.hpp"
#include "evidence/models.hpp"

namespace {

namespace hs = hastings;

struct Tally {
  int reliable = 0;
  int covered = 0;
  double errors = 0;
  std::vector<double> estimates;

  void add(const hs::Evidence& z, double exact, double exact_error = 0) {
    if (!z.reliable()) return;
    ++reliable;
    covered += std::abs(z.log_z() - exact) <= 1.96 * std::hypot(z.std_error(), exact_error) ? 1 : 0;
    errors += z.std_error();
    estimates.push_back(z.log_z());
  }

  [[nodiscard]] double error_over_spread() const {
    return errors / reliable / std::sqrt(hs::detail::variance_of(estimates.data(), reliable));
  }
};

/// The first is that of `evidence`.
using Tallies = std::array<Tally, 5>;

bool report(const std::string& name, const Tallies& tallies, int seeds) {
  const double ratio = tallies[0].reliable > 1 ? tallies[0].error_over_spread() : 0;
  bool passed = 20 * tallies[0].reliable >= 19 * seeds && ratio < 1.5 && ratio > 1 / 1.5;
  std::printf("| %s | %.4f | %.2f |", name.c_str(), tallies[0].errors / tallies[0].reliable, ratio);
  for (const Tally& tally : tallies) {
    std::printf(tally.reliable > 0 ? " %d / %d |" : " none |", tally.covered, tally.reliable);
    passed = passed && 10 * tally.covered >= 9 * tally.reliable;
  }
  std::puts("");
  std::fflush(stdout);
  return passed;
}

bool study(const testing::KnownModel& model, int seeds) {
  Tallies tallies;
  for (int seed = 1; seed <= seeds; ++seed) {
    const hs::Fit fit = model.fit({.seed = seed});
    Tally* tally = tallies.data();
    for (const hs::Evidence& z :
         {hs::evidence(model.target, fit), hs::importance_sampling(model.target, fit),
          hs::truncated_harmonic_mean(model.target, fit),
          hs::learnt_harmonic_mean(model.target, fit), hs::harmonic_mean(model.target, fit)}) {
      (tally++)->add(z, model.log_z, model.log_z_error);
    }
  }
  return report(model.name, tallies, seeds);
}

bool study_estimated(const std::string& name, int seeds) {
  const testing::RandomEffects model(50);
  const auto target = testing::latent_posterior(model);
  Tallies tallies;
  for (int seed = 1; seed <= seeds; ++seed) {
    tallies[0].add(hs::evidence(target, hs::sample(target, 0.0, {.seed = seed})),
                   testing::latent_log_z(model));
  }
  return report(name, tallies, seeds);
}

}  // namespace

int main(int argc, char** argv) {
  const int seeds = argc > 1 ? std::stoi(argv[1]) : 200;
  const std::string only = argc > 2 ? argv[2] : "";
  std::puts(
      "| Model | Error of `evidence` | Error / spread | `evidence` | Importance | Truncated | "
      "Learnt | Harmonic |\n|---|---|---|---|---|---|---|---|");
  std::vector<testing::KnownModel> models = testing::benchmarks();
  models.insert(models.begin(), testing::banana());
  bool passed = true;
  for (const testing::KnownModel& model : models) {
    if (model.name.find(only) != std::string::npos) passed = study(model, seeds) && passed;
  }
  const std::string name = "random effects, estimated likelihood";
  if (name.find(only) != std::string::npos) passed = study_estimated(name, seeds) && passed;
  return passed ? 0 : 1;
}
