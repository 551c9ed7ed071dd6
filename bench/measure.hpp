// Rows whose figure is whatever a function returns.
#pragma once

#include <string>

#include "workloads.hpp"

namespace workloads {

inline void add_measure(const std::string& name, int chains, const auto& measure) {
  const auto run = [=](benchmark::State& state) {
    for ([[maybe_unused]] auto once : state) state.counters["value"] = measure();
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(1)->Arg(chains);
}

/// The CPU time of a call, whose result is not optimised away.
double seconds_for(const auto& call) {
  const double begin = cpu_seconds();
  benchmark::DoNotOptimize(call());
  return cpu_seconds() - begin;
}

}  // namespace workloads
