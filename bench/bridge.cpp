// The evidence of the Pima regression, in seconds.
#include "workloads.hpp"

namespace {

using namespace workloads;

auto pima_posterior() {
  return hs::Posterior{hs::vectorised([](const auto& b) { return hs::normal_lpdf(b, 0, 10); }),
                       hs::vectorised([&data = pima_data()](const auto& b) {
                         return hs::bernoulli_logit_glm_lpmf(data.y, data.X, b);
                       })};
}

template <class Estimate>
void time_evidence(benchmark::State& state, const Estimate& estimate) {
  double seconds = 0;
  double worst = 0;
  std::uint64_t seed = 0;
  for ([[maybe_unused]] auto run : state) {
    const double begin = cpu_seconds();
    const hs::Evidence z = estimate(++seed);
    seconds += cpu_seconds() - begin;
    worst = std::fmax(worst, std::abs(z.log_z() + 267.985));
    state.counters["std_error"] = z.std_error();
  }
  state.counters["value"] = seconds / static_cast<double>(state.iterations());
  state.counters["worst_error"] = worst;
}

/// As the peer does: a normal proposal, from a matrix of 20,000 random-walk draws thinned by 5.
void normal(benchmark::State& state) {
  const auto model = pima_posterior();
  const hs::Fit fit = hs::sample(model, PimaVector::Zero(), hs::Metropolis{hs::RandomWalk{}},
                                 {.chains = 1, .draws = 20'000, .thin = 5, .seed = 1});
  const hs::ExternalDraws draws{fit.draws()};
  time_evidence(state, [&](std::uint64_t seed) {
    return hs::bridge_sampling(model, draws,
                               {.log_prior_integral = 0, .warp = false, .seed = seed});
  });
}

/// Warm-up, sampling, the prior's integral and warp-3, with enough draws that 0.005 is 4 errors.
void model_to_answer(benchmark::State& state) {
  const auto model = pima_posterior();
  time_evidence(state, [&](std::uint64_t seed) {
    return hs::evidence(model,
                        hs::sample(model, PimaVector::Zero(), {.draws = 2000, .seed = seed}));
  });
}

BENCHMARK(normal)->Name("bridge/normal")->Iterations(20)->Arg(1);
BENCHMARK(model_to_answer)->Name("bridge/model-to-answer")->Iterations(10)->Arg(16);

}  // namespace
