// Densities that need lgamma, on eight threads. std::lgamma would write a global.
#include <thread>

#include "hastings/hastings.hpp"
#include "support/catch.hpp"

namespace hs = hastings;

TEST_CASE("threads share a target, and then a fit, without a race") {
  const auto target = hs::vectorised([](const auto& x) {
    return hs::gamma_lpdf(x[0], 2.5, 1) + hs::gamma_lpdf(1.5, x[0], 1) + hs::poisson_lpmf(3, x[0]);
  });
  const hs::Fit fit = hs::sample(target, hs::Parameters{{"rate", 1.0, hs::positive}},
                                 {.chains = 67, .seed = 1, .threads = 8});
  const hs::Fit lazy = fit.with_derived("square", [](double x) { return x * x; });
  bool there = false;
  std::thread other([&] { there = lazy.converged(); });
  const bool here = lazy.converged();
  other.join();
  CHECK(fit.converged());
  CHECK(here == there);
}
