// How many times sooner two threads finish than one, on the wall clock.
#include "workloads.hpp"

namespace {

using namespace workloads;

template <class Target>
void time_threads(benchmark::State& state, const Target& target) {
  const auto seconds = [&](int threads) {
    const double begin = wall_seconds();
    benchmark::DoNotOptimize(hs::sample(target, PimaVector::Zero(),
                                        {.chains = state.range(0),
                                         .draws = (1 << 20) / state.range(0),
                                         .seed = 1,
                                         .threads = threads}));
    return wall_seconds() - begin;
  };
  for ([[maybe_unused]] auto once : state) state.counters["value"] = seconds(1) / seconds(2);
}

void vectorised(benchmark::State& state) { time_threads(state, pima_glm()); }

void plain(benchmark::State& state) {
  time_threads(state, [target = pima_glm()](const PimaVector& b) { return target(b); });
}

BENCHMARK(vectorised)->Name("threads/vectorised")->Iterations(1)->Arg(64);
BENCHMARK(plain)->Name("threads/plain")->Iterations(1)->Arg(16);

}  // namespace
