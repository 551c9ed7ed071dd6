// Stochastic volatility with leverage on daily DAX returns, by a particle filter.
// Usage: stochastic_volatility [full]. Without "full" it takes a short look at the last 150 days.
#include <hastings/hastings.hpp>
#include <iostream>
#include <string_view>

#include "dax_data.hpp"

namespace hs = hastings;

/// The state is the log variance. With leverage r < 0, a fall in the price raises the next one.
struct Volatility {
  double mu, phi, sigma, r;

  auto initial(auto u) const { return mu + sigma / std::sqrt(1 - phi * phi) * u; }
  auto transition(hs::Index /*t*/, auto x, auto u, double previous_y) const {
    const auto shock = r * previous_y * hs::exp(-0.5 * x) + std::sqrt(1 - r * r) * u;
    return mu + phi * (x - mu) + sigma * shock;
  }
  auto log_observation(hs::Index /*t*/, auto x, double y) const {
    return hs::std_normal_lpdf(y * hs::exp(-0.5 * x)) - 0.5 * x;
  }
};

int main(int argc, char** argv) {
  const bool full = argc > 1 && std::string_view(argv[1]) == "full";
  std::vector<double> returns = read_dax();
  if (!full) returns.erase(returns.begin(), returns.end() - 150);

  const auto log_prior = [](const Eigen::VectorXd& p) {
    return hs::normal_lpdf(p[0], 0, 2) + hs::normal_lpdf(p[1], 0.9, 0.05) +
           hs::gamma_lpdf(p[2], 2, 10) + hs::normal_lpdf(p[3], -0.5, 0.2);
  };
  const hs::ParticleFilter filter{returns, hs::vectorised([](const Eigen::VectorXd& p) {
                                    return Volatility{p[0], p[1], p[2], p[3]};
                                  })};
  const hs::Parameters start{{"mu", 0.0},
                             {"phi", 0.9, hs::between(-1, 1)},
                             {"sigma", 0.2, hs::positive},
                             {"r", -0.3, hs::between(-1, 1)}};

  const hs::Fit fit = hs::sample(hs::Posterior{log_prior, filter.keeping_paths(100)}, start,
                                 {.min_ess = full ? 1000 : 200, .threads = hs::all_cores});
  std::cout << fit;

  const auto paths = fit.report<hs::PseudoMarginalReport>().paths;
  Eigen::ArrayXd volatility = Eigen::ArrayXd::Zero(std::ssize(returns));
  for (const hs::LatentPath& path : paths) volatility += (path.states.array() / 2).exp();
  hs::Index day = 0;
  const double peak = volatility.maxCoeff(&day) / static_cast<double>(paths.size());
  std::cout << "The daily volatility peaked at " << peak << "%, on day " << day + 1 << " of "
            << returns.size() << ".\n";
  return fit.converged() ? 0 : 1;
}
