// The effects of coaching in eight schools (Rubin 1981), with a constraint and derived quantities.
#include <Eigen/Core>
#include <hastings/hastings.hpp>
#include <iostream>

namespace hs = hastings;

int main() {
  const Eigen::Vector<double, 8> y{28, 8, -3, 7, -1, 1, 18, 12};
  const Eigen::Vector<double, 8> sigma{15, 10, 16, 11, 9, 11, 10, 18};

  // Sampling the standardised effects z, and not the effects themselves, avoids a funnel.
  const hs::Parameters start{
      {"mu", 0.0}, {"tau", 1.0, hs::positive}, {"z", Eigen::VectorXd::Zero(8)}};
  const auto effects = [](const auto& p) { return p[0] + p[1] * p.tail(8).array(); };

  const auto log_prior = hs::vectorised([](const auto& p) {
    return hs::normal_lpdf(p[0], 0, 5) + hs::cauchy_lpdf(p[1], 0, 5) +
           hs::std_normal_lpdf(p.tail(8));
  });
  const auto likelihood =
      hs::vectorised([&](const auto& p) { return hs::normal_lpdf(y, effects(p), sigma); });
  const auto first_beats_third = [&](const auto& p) { return effects(p)[0] > effects(p)[2]; };

  const hs::Fit fit =
      hs::sample(hs::Posterior{log_prior, likelihood}, start,
                 {.derived = {{"theta", effects}, {"1 beats 3", first_beats_third}}});
  std::cout << fit;
  return fit.converged() ? 0 : 1;
}
