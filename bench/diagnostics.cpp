// R-hat, bulk ESS and tail ESS of ten parameters, each with 4 chains of 100,000 AR(1) draws.
#include <vector>

#include "workloads.hpp"

namespace {

std::vector<Eigen::MatrixXd> autoregressions() {
  hs::Stream<double> stream(1);
  std::vector<Eigen::MatrixXd> all(10, Eigen::MatrixXd(100'000, 4));
  double x = 0;
  for (Eigen::MatrixXd& chains : all) {
    for (double& draw : chains.reshaped()) draw = x = 0.9 * x + std::sqrt(0.19) * stream.normal();
  }
  return all;
}

void time_diagnostics(benchmark::State& state, double (*diagnose)(const Eigen::MatrixXd&)) {
  const std::vector<Eigen::MatrixXd> all = autoregressions();
  for ([[maybe_unused]] auto once : state) {
    const double begin = workloads::cpu_seconds();
    for (const Eigen::MatrixXd& chains : all) benchmark::DoNotOptimize(diagnose(chains));
    state.counters["value"] = workloads::cpu_seconds() - begin;
  }
}

void separate(benchmark::State& state) {
  time_diagnostics(state, [](const Eigen::MatrixXd& x) {
    return hs::rhat(x) + hs::ess_bulk(x) + hs::ess_tail(x);
  });
}

void together(benchmark::State& state) {
  time_diagnostics(state, [](const Eigen::MatrixXd& x) { return hs::statistics(x).rhat; });
}

BENCHMARK(separate)->Name("diagnostics/separate")->Iterations(1)->Arg(4);
BENCHMARK(together)->Name("diagnostics/together")->Iterations(1)->Arg(4);

}  // namespace
