// Integer and categorical parameters.
#include "compose/toolbox.hpp"

namespace hs = hastings;
using testing::check_mean;
using testing::check_moments;
using testing::Density;
using testing::Noise;
using testing::Values;

TEST_CASE("the default kernel finds the masses of integers and of labels") {
  // Only the first and last labels are possible, so no walk between neighbours could cross.
  const hs::Parameters start{{"label", 0, hs::categorical(40)},
                             {"n", 0, hs::integer(0)},
                             {"bit", Values::Zero(3), hs::integer(0, 1)},
                             {"x", 0.0}};
  const Density target = [](const Values& p) {
    if (p[0] != 0 && p[0] != 39) return -hs::infinity;
    return std::log(p[0] == 0 ? 0.2 : 0.8) + p[1] * std::log(300) - std::lgamma(p[1] + 1) +
           std::log(3) * p.segment(2, 3).sum() + hs::normal_lpdf(p[5], p[1], 10);
  };
  const hs::Fit fit = hs::sample(target, start, {.seed = 1});
  check_mean(fit.chains("label").array() == 39, 0.8, 0.015);
  check_moments(fit, 1, 300, std::sqrt(300));
  check_mean(fit.chains("bit[2]"), 0.75, 0.01);
  check_moments(fit, 5, 300, 20);
  CHECK((fit.chains("n").array() == fit.chains("n").array().round()).all());
}

TEST_CASE("hops leave a discrete target invariant") {
  const hs::Parameters start{{"n", 1, hs::integer(1)}, {"label", 0, hs::categorical(3)}};
  const Density target = [](const Values& p) { return -p[0] * (1 + p[1]) / 4; };
  const std::function<Values(Noise&)> draw = [](Noise& stream) {
    const auto mass = [](double label) { return 1 / std::expm1((1 + label) / 4); };
    const double u = stream.uniform() * (mass(0) + mass(1) + mass(2));
    const double label = u < mass(0) ? 0 : u < mass(0) + mass(1) ? 1 : 2;
    return Eigen::Vector2d{std::ceil(4 * stream.exponential() / (1 + label)), label};
  };
  const hs::Invariance verdict = hs::check_invariance(target, start, hs::Metropolis{}, draw);
  CAPTURE(verdict);
  CHECK(verdict.passed());
}

TEST_CASE("a constant discrete parameter converges only if the chains went to its value") {
  const hs::Options options{.seed = 1, .max_draws = 5000};
  const Density certain = [](const Values& p) { return -100 * hs::square(p[0] - 3) - p[1] * p[1]; };
  const hs::Parameters elsewhere{{"k", 0, hs::integer(0, 9)}, {"x", 0.0}};
  CHECK(hs::sample(certain, elsewhere, options).converged());

  // All bits are 0 or all are 1, so no hop of one is ever accepted.
  const Density tied = [](const Values& p) {
    return p.head(20).isConstant(p[0]) ? -p[20] * p[20] : -hs::infinity;
  };
  const hs::Parameters bits{{"bit", Values::Zero(20), hs::integer(0, 1)}, {"x", 0.0}};
  const hs::Fit fit = hs::sample(tied, bits, options);
  CHECK_FALSE(fit.converged());
  CHECK_CONTAINS(testing::all_warnings(fit), "If bit[1] is certain, start it at another value");
}
