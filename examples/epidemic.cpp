// An SIR epidemic with binomial steps, fitted to noisy counts of the ill. The model is plain C++.
#include <array>
#include <hastings/hastings.hpp>
#include <iostream>
#include <vector>

namespace hs = hastings;

struct Epidemic {
  static constexpr int normals = 2;
  static constexpr double population = 200;
  using State = std::array<double, 2>;  // susceptible, infected

  double infection_rate, recovery_rate;

  static State initial(const Eigen::Vector2d& /*u*/) { return {population - 5, 5}; }

  [[nodiscard]] State transition(hs::Index /*t*/, const State& x, const Eigen::Vector2d& u) const {
    const auto [susceptible, infected] = x;
    if (infected == 0) return x;
    const double risk = -std::expm1(-infection_rate * infected / population);
    const double infections = hs::to_binomial(u[0], susceptible, risk);
    const double recoveries = hs::to_binomial(u[1], infected, -std::expm1(-recovery_rate));
    return {susceptible - infections, infected + infections - recoveries};
  }

  static double log_observation(hs::Index /*t*/, const State& x, double cases) {
    return hs::poisson_lpmf(cases, x[1]);
  }
};

int main() {
  const Epidemic truth{0.9, 0.3};
  hs::Stream<double> stream(1);
  std::vector<double> cases;
  Epidemic::State x = Epidemic::initial({});
  for (hs::Index day = 0; day < 20; ++day) {
    if (day > 0) x = truth.transition(day, x, stream.normals<2>(2));
    const bool is_sunday = day % 7 == 6;  // nobody counts
    cases.push_back(is_sunday ? hs::not_a_number : hs::to_poisson(stream.normal(), x[1]));
  }

  const auto log_prior = [](const Eigen::VectorXd& p) { return hs::lognormal_lpdf(p, -1, 1); };
  const hs::ParticleFilter filter{cases, [](const Eigen::VectorXd& p) {
                                    return Epidemic{p[0], p[1]};
                                  }};
  const hs::Parameters start{{"infection_rate", 0.5, hs::positive},
                             {"recovery_rate", 0.2, hs::positive}};

  const hs::Fit fit = hs::sample(hs::Posterior{log_prior, filter}, start);
  std::cout << fit << "Simulated with rates of " << truth.infection_rate << " and "
            << truth.recovery_rate << ".\n";
  return fit.converged() ? 0 : 1;
}
