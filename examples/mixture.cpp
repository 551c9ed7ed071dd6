// A mixture of two exponentials. Its labels can be exchanged, so it has two mirror-image modes.
#include <hastings/hastings.hpp>
#include <iostream>
#include <vector>

namespace hs = hastings;

int main() {
  std::vector<double> y;  // a hundred quantiles of each of Exp(1) and Exp(10)
  for (const double rate : {1.0, 10.0}) {
    for (int i = 0; i < 100; ++i) y.push_back(-std::log1p(-(i + 0.5) / 100) / rate);
  }

  const hs::Parameters start{{"weight", Eigen::Vector2d{0.5, 0.5}, hs::simplex},
                             {"rate", Eigen::Vector2d{1, 2}, hs::positive}};
  const auto log_prior =
      hs::vectorised([](const auto& p) { return hs::lognormal_lpdf(p.tail(2), 0, 2); });
  const auto likelihood = hs::vectorised([&](const auto& p) {
    const auto first = hs::log(p[0] * p[2]);
    const auto second = hs::log(p[1] * p[3]);
    auto lp = hs::zero_like(p);
    for (const double v : y) lp += hs::log_sum_exp(first - p[2] * v, second - p[3] * v);
    return lp;
  });
  const hs::Posterior posterior{log_prior, likelihood};

  // A classic mistake. A step from U(0, 1) only goes up, so it is not symmetric.
  const hs::Symmetric upwards{[](double x, auto& stream) { return x + stream.uniform(); }};
  try {
    hs::sample(posterior, start,
               hs::Cycle{hs::Block{"weight"}, hs::Block{"rate", hs::Metropolis{upwards}}});
    return 1;
  } catch (const std::invalid_argument& error) {
    std::cout << error.what() << "\n\n";
  }

  // Tempering visits both modes, so the two rates have one mean. Sorting each draw parts them.
  const hs::Fit fit =
      hs::sample(posterior, start, hs::Tempering{},
                 {.derived = {{"sorted rate", hs::relabelled(start, "rate", "rate")},
                              {"its weight", hs::relabelled(start, "weight", "rate")}}});
  std::cout << fit << hs::evidence(posterior, fit);
  return fit.converged() ? 0 : 1;
}
