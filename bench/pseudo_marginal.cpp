// One correlated pseudo-marginal iteration, in microseconds: every auxiliary normal is refreshed,
// the likelihood is estimated, and the move is accepted or rejected.
#include <hastings/pseudo_marginal.hpp>
#include <string>

#include "../examples/dax_data.hpp"
#include "workloads.hpp"

namespace {

using namespace workloads;

/// The peers keep their parameters fixed.
struct FixedParameters {
  static constexpr bool symmetric = true;
  void propose(const auto& from, auto& to, auto& /*stream*/) const { to = from; }
};

/// The time counts the whole call, with its allocation and its first estimate.
template <class Likelihood>
void time_iterations(benchmark::State& state, const Likelihood& likelihood, double theta,
                     int iterations) {
  const hs::Posterior target{[](double) { return 0.0; }, likelihood};
  const hs::PseudoMarginal kernel{FixedParameters{}, hs::CrankNicolson{0.9962}};
  for ([[maybe_unused]] auto once : state) {
    const double begin = cpu_seconds();
    const hs::Fit fit =
        hs::sample(target, theta, kernel,
                   {.chains = state.range(0), .warmup = 0, .draws = iterations, .seed = 1});
    state.counters["value"] = 1e6 * (cpu_seconds() - begin) / iterations;
    state.counters["acceptance"] = fit.acceptance_rate();
  }
}

template <bool OnLanes>
auto on_lanes_if(auto function) {
  if constexpr (OnLanes) {
    return hs::vectorised(function);
  } else {
    return function;
  }
}

template <bool OnLanes>
void random_effects(benchmark::State& state, int more_units, int more_draws) {
  const hs::Index units = 8192 * more_units;
  const Eigen::ArrayXd y = 0.5 + std::sqrt(2.0) * hs::Stream<double>(2).normals(units).array();
  const auto log_weight = on_lanes_if<OnLanes>(
      [&](double theta, hs::Index t, auto u) { return hs::std_normal_lpdf(y[t] - theta - u); });
  time_iterations(state, hs::ImportanceSampler{units, log_weight, 56 * more_draws}, 0.5,
                  more_units * more_draws > 1 ? 50 : 100);
}

/// The density is written as the peers write it.
struct Volatility {
  double mu, phi, sigma;
  auto initial(auto u) const { return mu + sigma / std::sqrt(1 - phi * phi) * u; }
  auto transition(hs::Index /*t*/, auto x, auto u) const { return mu + phi * (x - mu) + sigma * u; }
  auto log_observation(hs::Index /*t*/, auto x, double y) const {
    return -0.5 * (x + y * y * hs::exp(-x)) - 0.5 * std::log(2 * std::numbers::pi);
  }
};

/// The same through the library's density, which takes a division and a logarithm more.
struct VolatilityByDensity : Volatility {
  auto log_observation(hs::Index /*t*/, auto x, double y) const {
    return hs::normal_lpdf(y, 0.0, hs::exp(x / 2));
  }
};

template <class Model, bool OnLanes>
void volatility(benchmark::State& state, int more_times, int more_particles) {
  const std::vector<double> once = read_dax();
  std::vector<double> y;
  for (int i = 0; i < more_times; ++i) y.insert(y.end(), once.begin(), once.end());
  const auto make_model = on_lanes_if<OnLanes>([](double mu) {
    Model model{};
    static_cast<Volatility&>(model) = {mu, 0.96, 0.2};
    return model;
  });
  time_iterations(state, hs::ParticleFilter{y, make_model, 128 * more_particles}, -0.2, 50);
}

const bool registered = [] {
  const auto add = [](const std::string& name, auto run, int more_data, int more_draws) {
    benchmark::RegisterBenchmark(name.c_str(), run, more_data, more_draws)->Iterations(1)->Arg(1);
  };
  const auto add_sizes = [&](const std::string& workload, const std::string& variant, auto run) {
    add(workload + "/" + variant, run, 1, 1);
    add(workload + "-10T/" + variant, run, 10, 1);
    add(workload + "-10N/" + variant, run, 1, 10);
  };
  add_sizes("re", "vectorised", random_effects<true>);
  add_sizes("re", "plain", random_effects<false>);
  add_sizes("sv", "vectorised", volatility<Volatility, true>);
  add_sizes("sv", "plain", volatility<Volatility, false>);
  add("sv/normal_lpdf", volatility<VolatilityByDensity, true>, 1, 1);
  return true;
}();

}  // namespace
