// Random effects that importance sampling integrates out: the plain pseudo-marginal method against
// the correlated one. Usage: random_effects [UNITS]. The gain grows with the units.
#include <ctime>
#include <hastings/hastings.hpp>
#include <iostream>
#include <string>

namespace hs = hastings;

int main(int argc, char** argv) {
  // Each unit has an effect X ~ N(theta, 1), and shows Y ~ N(X, 1).
  const hs::Index units = argc > 1 ? std::stol(argv[1]) : 512;
  const Eigen::ArrayXd y = 0.5 + std::sqrt(2.0) * hs::Stream<double>(1).normals(units).array();
  const auto log_prior = [](double theta) { return hs::normal_lpdf(theta, 0, 100); };
  const auto log_weight = hs::vectorised(
      [&](double theta, hs::Index t, auto u) { return hs::std_normal_lpdf(y[t] - (theta + u)); });
  const hs::Posterior posterior{log_prior, hs::ImportanceSampler{units, log_weight}};

  const auto run = [&](const char* title, const hs::CrankNicolson& move) {
    const std::clock_t begin = std::clock();
    const hs::Fit fit = hs::sample(posterior, 0.0, hs::PseudoMarginal{move});
    const double seconds = static_cast<double>(std::clock() - begin) / CLOCKS_PER_SEC;
    std::cout << title << ", " << seconds << " s\n" << fit << '\n';
    return fit.converged();
  };
  const bool plain = run("Plain", hs::CrankNicolson{0});
  const bool correlated = run("Correlated", hs::CrankNicolson{});
  std::cout << "Exact: mean " << y.mean() << ", sd " << std::sqrt(2.0 / units) << '\n';
  return plain && correlated ? 0 : 1;
}
