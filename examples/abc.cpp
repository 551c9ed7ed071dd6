// Approximate Bayesian computation for a queue with one server. Only the times between departures
// are seen, which are easy to simulate and have no simple density.
#include <algorithm>
#include <hastings/hastings.hpp>
#include <iostream>

namespace hs = hastings;

constexpr hs::Index customers = 50;

/// The logs of the mean gap and of the shortest one. Arrivals are Poisson, and a service takes from
/// one to two times the least that it can.
Eigen::Vector2d simulate(const Eigen::VectorXd& theta, const Eigen::ArrayXd& u) {
  double arrival = 0;
  double departure = 0;
  double shortest = hs::infinity;
  for (hs::Index i = 0; i < customers; ++i) {
    arrival += hs::to_exponential(u[2 * i], theta[0]);
    const double service = theta[1] * (1 + hs::to_uniform(u[2 * i + 1]));
    const double gap = std::max(arrival - departure, 0.0) + service;
    departure += gap;
    shortest = std::min(shortest, gap);
  }
  return {std::log(departure / customers), std::log(shortest)};
}

int main() {
  const Eigen::Vector2d truth{0.2, 1.5};
  const Eigen::Vector2d observed = simulate(truth, hs::Stream<double>(1).normals(2 * customers));

  const auto log_prior = [](const Eigen::VectorXd& p) { return hs::lognormal_lpdf(p, 0, 2); };
  const hs::Abc likelihood{observed, 2 * customers, simulate, hs::GaussianKernel{0.03}};
  const hs::Parameters start{{"arrival_rate", 0.5, hs::positive},
                             {"least_service", 1.0, hs::positive}};

  const hs::Fit fit = hs::sample(hs::Posterior{log_prior, likelihood}, start);
  std::cout << fit << "Simulated with " << truth[0] << " and " << truth[1] << ".\n";
  return fit.converged() ? 0 : 1;
}
