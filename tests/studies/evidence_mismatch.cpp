// How far off a trusted evidence can be when the draws are from a slightly different model.
// Usage: evidence_mismatch [SEEDS]. It fails if over 1% of the trusted estimates are more than 4
// errors off, or if the 95% intervals from the right draws cover less than 90% of the time.
#include <cstdio>
#include <string>

#include "evidence/other_models.hpp"

namespace {

namespace hs = hastings;

struct Tally {
  int trusted = 0;
  int beyond = 0;
  double worst = 0;

  void add(const testing::KnownModel& model, const hs::Evidence& z, double limit) {
    if (!z.reliable()) return;
    ++trusted;
    beyond += std::abs(model.score(z)) > limit ? 1 : 0;
    worst = std::fmax(worst, std::abs(model.score(z)));
  }
};

}  // namespace

int main(int argc, char** argv) {
  const int seeds = argc > 1 ? std::stoi(argv[1]) : 20;
  const hs::EvidenceOptions normalised{.log_prior_integral = 0};
  std::puts(
      "| Target, against the draws | Trusted | Over 4 errors off | Worst | Covered, with no "
      "mismatch |\n|---|--:|--:|--:|--:|");
  std::uint64_t seed = 0;
  Tally all;
  bool covers = true;
  for (const testing::Mismatch& mismatch : testing::mismatches()) {
    Tally stray;
    Tally right;
    for (int i = 0; i < seeds; ++i) {
      for (const hs::Index d : {2, 10}) {
        for (const double by : {0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0}) {
          const testing::KnownModel model = mismatch.target(d, by);
          const hs::ExternalDraws draws{mismatch.draws(8000, d, by, ++seed), 4};
          stray.add(model, hs::evidence(model.target, draws, normalised), 4);
          stray.add(model, hs::truncated_harmonic_mean(model.target, draws, normalised), 4);
          stray.add(model, hs::learnt_harmonic_mean(model.target, draws, normalised), 4);
        }
        const testing::KnownModel model = mismatch.target(d, 0);
        for (int k = 0; k < 10; ++k) {
          const hs::ExternalDraws draws{mismatch.draws(8000, d, 0, ++seed), 4};
          right.add(model, hs::evidence(model.target, draws, normalised), 1.96);
        }
      }
    }
    std::printf("| %s | %d | %d | %.1f | %d / %d |\n", mismatch.name.c_str(), stray.trusted,
                stray.beyond, stray.worst, right.trusted - right.beyond, right.trusted);
    std::fflush(stdout);
    all.trusted += stray.trusted;
    all.beyond += stray.beyond;
    covers = covers && 10 * right.beyond <= right.trusted;
  }
  return covers && 100 * all.beyond <= all.trusted ? 0 : 1;
}
