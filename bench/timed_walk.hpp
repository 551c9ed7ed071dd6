// Times a random walk with a fixed step, in ns per transition per chain.
#pragma once

#include <string>

#include "workloads.hpp"

namespace workloads {

struct Walk {
  double sd;
  hs::Index transitions;
};

template <class Target, class Start>
void time_walk(benchmark::State& state, const Target& target, const Start& start, Walk walk,
               hs::Options options) {
  const hs::Index chains = state.range(0);
  const hs::Index draws = walk.transitions / chains;
  options.chains = chains;
  options.warmup = 0;
  options.draws = draws;
  options.seed = 1;
  const auto ns_since = [&](double begin) {
    return 1e9 * (cpu_seconds() - begin) / static_cast<double>(chains * draws);
  };
  for ([[maybe_unused]] auto once : state) {
    const double begin = cpu_seconds();
    const hs::Fit fit = hs::sample(target, start, hs::Metropolis{hs::RandomWalk{walk.sd}}, options);
    state.counters["value"] = ns_since(begin);
    if (options.keep_draws) benchmark::DoNotOptimize(fit.draws());
    state.counters["value_with_draws"] = ns_since(begin);
    state.counters["acceptance"] = fit.acceptance_rate();
  }
}

/// Registers the walk at 16 chains.
template <class Target, class Start>
auto* add_walk(const std::string& name, const Target& target, const Start& start, Walk walk,
               const hs::Options& options = {}) {
  const auto run = [=](benchmark::State& state) { time_walk(state, target, start, walk, options); };
  return benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(1)->Arg(16);
}

}  // namespace workloads
