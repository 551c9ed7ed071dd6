// A small run of the study in tests/studies/honesty.cpp.
#include "support/catch.hpp"
#include "support/hard_targets.hpp"

namespace {

template <class Target>
void check_honest(const Target& target, int least_converged) {
  const auto exact = target.exact();
  int converged = 0;
  int wrong = 0;
  for (int seed = 1; seed <= 20; ++seed) {
    const hastings::Fit fit = target.fit({.seed = seed, .max_draws = 100'000});
    converged += fit.converged() ? 1 : 0;
    wrong += fit.converged() && testing::worst_error(fit, exact) > 4 ? 1 : 0;
  }
  CHECK(wrong <= 2);  // at a rate of 1%, three of twenty have a chance of 0.001
  CHECK(converged >= least_converged);
}

}  // namespace

TEST_CASE("converged() is honest on heavy tails, a banana and funnels") {
  check_honest(testing::StudentT3{}, 20);
  check_honest(testing::Banana{1, 2}, 18);
  check_honest(testing::Funnel{2}, 10);
  check_honest(testing::CentredSchools{}, 0);
}
