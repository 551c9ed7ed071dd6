// Random walks with a fixed step, in ns per transition per chain, with every draw kept.
#include "workloads.hpp"

namespace {

using namespace workloads;

struct Walk {
  double sd;
  hs::Index transitions;
};

template <class Target, class Start>
void time_walk(benchmark::State& state, const Target& target, const Start& start, Walk walk) {
  const hs::Index chains = state.range(0);
  const hs::Options options{
      .chains = chains, .warmup = 0, .draws = walk.transitions / chains, .seed = 1};
  for ([[maybe_unused]] auto once : state) {
    const double begin = cpu_seconds();
    const hs::Fit fit = hs::sample(target, start, hs::Metropolis{hs::RandomWalk{walk.sd}}, options);
    const double sampled = cpu_seconds();
    const Eigen::MatrixXd draws = fit.draws();
    const double expanded = cpu_seconds();
    state.counters["value"] = 1e9 * (sampled - begin) / static_cast<double>(draws.rows());
    state.counters["value_with_draws"] =
        1e9 * (expanded - begin) / static_cast<double>(draws.rows());
    state.counters["acceptance"] = fit.acceptance_rate();
  }
}

template <class Target, class Start>
auto* add(const std::string& name, Target target, Start start, Walk walk) {
  const auto run = [=](benchmark::State& state) { time_walk(state, target, start, walk); };
  return benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(1)->Arg(16);
}

template <class Density, class Start>
void add_both(const std::string& name, Density density, Start start, Walk walk) {
  add(name + "/vectorised", hs::vectorised(density), start, walk)->Arg(1)->Arg(256);
  add(name + "/plain", density, start, walk)->Arg(1)->Arg(256);
}

const bool registered = [] {
  const auto normal = [](const auto& x) { return -x * x / 2; };
  const auto iid = [](const auto& x) { return -x.squaredNorm() / 2; };
  const auto ar = [](const auto& x) {
    return -x[0] * x[0] / 2 -
           (x.template tail<9>() - 0.9 * x.template head<9>()).squaredNorm() * (0.5 / 0.19);
  };
  add_both("normal1", normal, 0.0, {2.4, 1 << 22});
  add_both("ar10", ar, Eigen::Matrix<double, 10, 1>::Zero().eval(), {0.25, 1 << 20});
  add_both("iid100", iid, Eigen::Matrix<double, 100, 1>::Zero().eval(), {0.238, 1 << 17});
  add("pima/glm", pima_glm(), PimaVector::Zero().eval(), {0.09, 1 << 17})->Arg(1);
  add("pima/rows", pima_rows(), PimaVector::Zero().eval(), {0.09, 1 << 17});
  return true;
}();

}  // namespace
