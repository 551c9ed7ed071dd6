// Time to an answer with the default kernel: the least bulk ESS per second, warm-up included.
#include "workloads.hpp"

namespace {

using namespace workloads;

/// With `draws` unset, the time includes the diagnostics that the stopping rule needs.
template <class Target, class Start>
void time_answer(benchmark::State& state, const Target& target, const Start& start,
                 hs::Options options) {
  double ess = 0;
  double sampling = 0;
  double expanding = 0;
  options.seed = 0;
  for ([[maybe_unused]] auto run : state) {
    ++*options.seed;
    const double begin = cpu_seconds();
    const hs::Fit fit = hs::sample(target, start, options);
    const double sampled = cpu_seconds();
    benchmark::DoNotOptimize(fit.draws());
    sampling += sampled - begin;
    expanding += cpu_seconds() - sampled;
    double least = hs::infinity;
    for (const hs::SummaryRow& row : fit.summary()) least = std::fmin(least, row.ess_bulk);
    ess += least;
  }
  state.counters["value"] = ess / sampling;
  state.counters["value_with_draws"] = ess / (sampling + expanding);
  state.counters["ess"] = ess / static_cast<double>(state.iterations());
}

void pima(benchmark::State& state, const hs::Options& options) {
  time_answer(state, pima_glm(), PimaVector::Zero(), options);
}

void schools(benchmark::State& state, const hs::Options& options) {
  const Eigen::Matrix<double, 8, 1> y{28, 8, -3, 7, -1, 1, 18, 12};
  const Eigen::Matrix<double, 8, 1> sigma{15, 10, 16, 11, 9, 11, 10, 18};
  const auto target = hs::vectorised([&](const auto& x) {
    const auto z = x.template tail<8>();
    const auto theta = x[0] + x[1] * z.array();
    return hs::normal_lpdf(x[0], 0, 5) + hs::cauchy_lpdf(x[1], 0, 5) + hs::std_normal_lpdf(z) +
           hs::normal_lpdf(y, theta, sigma);
  });
  const hs::Parameters start{
      {"mu", 0.0}, {"tau", 1.0, hs::positive}, {"z", Eigen::VectorXd::Zero(8)}};
  time_answer(state, target, start, options);
}

const bool registered = [] {
  const auto add = [](const char* name, auto* workload, const hs::Options& options) {
    benchmark::RegisterBenchmark(name, workload, options)->Iterations(10)->Arg(16);
  };
  // The fixed lengths give about the ESS that the peers' runs reach.
  add("pima-ess/default", pima, {});
  add("pima-ess/fixed-draws", pima, {.draws = 2000});
  add("schools-ess/default", schools, {});
  add("schools-ess/fixed-draws", schools, {.draws = 4000});
  return true;
}();

}  // namespace
